package executor

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// RunTransaction implements [command.Executor].
func (x *Executor) RunTransaction(queued []command.Call, seed uint64) reply.Value {
	if err := x.checkTransaction(queued); err != nil {
		return reply.Err(err)
	}
	defer x.Select(x.Selected())
	if x.SkipReads {
		x.runWrites(queued, seed, 0)
		return reply.Null()
	}
	replies, size := make([]reply.Value, 0, len(queued)), 0
	memory := replyMeter{copiedBefore: x.Meter.Copied}
	for i, call := range queued {
		x.ReplyTooLarge = false
		value := x.run(call, command.InnerSeed(seed, i))
		replies, size = append(replies, value), size+value.Size()
		memory.Add(value)
		if size > command.MaxReply || x.ReplyTooLarge {
			return x.abandonReplies(x.RefuseLargeReply(), queued, seed, i+1)
		}
		if !x.fits(&memory) {
			return x.abandonReplies(reply.Err(x.ErrReplyMemory("its reply takes")), queued, seed, i+1)
		}
	}
	return reply.Array(replies...)
}

func (x *Executor) checkTransaction(queued []command.Call) error {
	size, grows := 0, false
	for _, call := range queued {
		// A script has been measured by the leader, and takes another form in the log.
		if !call.Spec.Is(command.Scripted) {
			size += call.Size()
		}
		grows = grows || call.Spec.Is(command.DenyOOM)
	}
	if size > x.Limits.Command {
		return fmt.Errorf("EXECABORT the transaction is larger than the leader's limit of %d bytes", x.Limits.Command)
	}
	if grows && x.MaxMemory > 0 && x.isFull() {
		return fmt.Errorf("EXECABORT Transaction discarded because of: %w", errOOM)
	}
	return nil
}

// abandonReplies ends a transaction whose replies have passed a limit before call number next. A
// rehearsal stops, so that the leader can refuse the transaction. Anywhere else the remaining
// writes must still run, and the whole reply is the refusal.
func (x *Executor) abandonReplies(refusal reply.Value, queued []command.Call, seed uint64, next int) reply.Value {
	if x.Rehearsal != nil {
		x.stop(ErrReplies)
	}
	x.runWrites(queued, seed, next)
	return refusal
}

// runWrites runs the logged calls of a transaction, from number first on, and drops their replies.
func (x *Executor) runWrites(queued []command.Call, seed uint64, first int) {
	for i := first; i < len(queued); i++ {
		if queued[i].Spec.IsLogged() {
			x.run(queued[i], command.InnerSeed(seed, i))
		}
	}
}
