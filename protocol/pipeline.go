package protocol

import (
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// A pipeline collects consecutive calls that touch data, so that they go to the node together.
type pipeline struct {
	session  *nodeSession
	broker   *broker
	cache    *clientCache
	recorder *recorder
	auditor  *auditor
	socket   *clientio.Socket
	out      *clientio.Output

	pending pendingCalls
}

// pendingCalls is the content of a pipeline.
type pendingCalls struct {
	calls     []command.Call
	held      []heldReply
	receivers receiverCounts
}

// A heldReply is one that the connection has made itself, such as QUEUED. It waits for its turn.
type heldReply struct {
	after int // the number of calls whose replies come first
	value reply.Value
}

// reserve allocates room for all the calls of a chunk at once.
func (p *pipeline) reserve(calls int) { p.pending.calls = make([]command.Call, 0, calls) }

// release frees that room, which would keep the chunk alive while the connection is idle.
func (p *pipeline) release() { p.pending = pendingCalls{} }

func (p *pipeline) add(call command.Call) {
	p.pending.calls = append(p.pending.calls, call)
	p.pending.receivers = p.broker.countReceivers(p.pending.receivers, call)
	p.cache.note(call)
}

// answer gives a reply that does not depend on the pending calls, without flushing them.
func (p *pipeline) answer(value reply.Value) {
	if len(p.pending.calls) == 0 {
		p.out.Answer(value)
		return
	}
	p.pending.held = append(p.pending.held, heldReply{len(p.pending.calls), value})
}

// flush runs the pending calls and writes their replies. It reports whether the connection may
// run further commands.
func (p *pipeline) flush() bool {
	pending, ctx := p.pending, p.session.ctx
	// The node may keep the calls that it is given, so the next ones must not overwrite them.
	p.pending = pendingCalls{calls: pending.calls[len(pending.calls):]}
	p.out.Pace()
	p.broker.pace(pending.receivers)
	p.cache.beforeCalls()
	for done := 0; done < len(pending.calls) && p.out.Err() == nil; {
		if ctx.Err() != nil || p.socket.Killed() {
			p.out.End()
			break
		}
		done = p.roundTrip(&pending, done)
		if done < len(pending.calls) {
			p.out.Pace()
		}
	}
	p.cache.afterCalls()
	if p.socket.Killed() {
		p.out.End()
	}
	return p.out.Usable()
}

// roundTrip gives the node the calls after the first done, and writes the replies that it gets.
// It returns how many calls are done then.
func (p *pipeline) roundTrip(pending *pendingCalls, done int) int {
	calls, began := slices.Clip(pending.calls[done:]), time.Now()
	replies := p.session.do(p.session.ctx, calls)
	p.recorder.recordRoundTrip(calls[:len(replies)], replies, time.Since(began))
	p.auditor.record(calls, replies)

	p.out.BeginReplies(replies)
	for i, value := range replies {
		if len(pending.receivers) > 0 {
			value = pending.receivers.fillIn(calls[i], value)
		}
		p.out.Reply(value)
		done++
		for len(pending.held) > 0 && pending.held[0].after == done {
			p.out.Answer(pending.held[0].value)
			pending.held = pending.held[1:]
		}
	}
	p.out.EndReplies()
	return done
}
