package executor

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// RunTransaction implements [command.Executor].
func (x *Executor) RunTransaction(queued []command.Call, unchanged bool, seed uint64) reply.Value {
	bare, governed := command.SplitBareGuards(queued)
	if len(bare) == 0 {
		return x.runQueued(queued, unchanged, seed)
	}
	// The watches are judged within the guards, as a repeat of ONCE has broken its own watches.
	return x.runGoverned(bare, governed, func() reply.Value { return x.runQueued(governed, unchanged, seed) })
}

func (x *Executor) runQueued(queued []command.Call, unchanged bool, seed uint64) reply.Value {
	if !unchanged {
		x.tally.refusals++
		return reply.NullArray()
	}
	if command.IsFromSource(queued) {
		return x.runFromSource(queued, seed)
	}
	if err := x.checkTransaction(queued); err != nil {
		return x.refuse(err)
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
		if call.IsBareGuard() {
			return errors.New("EXECABORT Transaction discarded because ONCE or FENCED without a command must come first")
		}
		if call.Any(command.Write) && !x.takesWrites() {
			return fmt.Errorf("EXECABORT Transaction discarded because of: %w", command.ErrReadOnly)
		}
		// A script has been measured by the leader, and takes another form in the log.
		if !call.Spec.Is(command.Scripted) {
			size += call.Size()
		}
		grows = grows || call.Any(command.DenyOOM)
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
	x.ReplyTooLarge = true
	return refusal
}

// runWrites runs the calls of a transaction or a script, from number first on. It skips the reads, and
// drops the replies.
func (x *Executor) runWrites(calls []command.Call, seed uint64, first int) {
	skipReads := x.SkipReads
	x.SkipReads = true
	defer func() { x.SkipReads = skipReads }()
	for i := first; i < len(calls); i++ {
		x.run(calls[i], command.InnerSeed(seed, i))
	}
}
