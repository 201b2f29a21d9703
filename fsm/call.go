package fsm

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/reply"
)

// appendCalls encodes each call as its arguments. EXEC's are followed by its queued
// calls. A script that has run has no arguments, but its outcome.
func appendCalls(b []byte, calls []command.Call) []byte {
	b = wire.AppendSize(b, len(calls))
	for _, call := range calls {
		if call.Ran() {
			outcome := call.Body.Reply
			if call.IsStandIn() {
				outcome = deferralMarker(call.Deferral())
			}
			b = wire.AppendBool(wire.AppendSize(b, 0), call.Body.Caches)
			b = reply.Append(wire.AppendString(b, call.Body.Source), []reply.Value{outcome})
			b = appendCalls(b, call.Body.Calls)
			continue
		}
		b = wire.AppendSize(b, len(call.Args))
		for _, arg := range call.Args {
			b = wire.AppendString(b, arg)
		}
		if call.Spec.Is(command.RunsTransaction) {
			b = appendCalls(b, call.Body.Calls)
		}
	}
	return b
}

// Where a call stands decides what it may be. A pipeline may hold transactions and scripts, and a
// transaction may hold scripts. Nothing else nests.
const (
	inPipeline = iota
	inTransaction
	inScript
)

// A callReader lets the arguments of many calls share one allocation.
type callReader struct {
	*wire.Reader
	slab []string
	used int
}

func (r *callReader) calls(within int) []command.Call {
	calls := make([]command.Call, r.Count())
	for i := 0; i < len(calls) && r.Err() == nil; i++ {
		if args := r.args(); len(args) > 0 {
			calls[i] = r.call(args, within)
		} else {
			calls[i] = r.outcome(within)
		}
	}
	return calls
}

func (r *callReader) args() []string {
	n := r.Count()
	if n > len(r.slab) {
		r.slab = make([]string, max(n, min(r.used, 1024)))
	}
	args := r.slab[:n:n]
	r.slab, r.used = r.slab[n:], r.used+n
	for i := range args {
		args[i] = r.Text()
	}
	return args
}

func (r *callReader) call(args []string, within int) command.Call {
	call, err := command.Parse(args)
	switch {
	case err != nil || !call.Spec.HasHandler():
		r.Fail(fmt.Errorf("command %.32q with %d arguments: %w", args[0], len(args)-1, ErrNewerRelease))
	case call.Spec.Is(command.RunsTransaction) && within == inPipeline:
		call.Body = &command.Body{Calls: r.calls(inTransaction)}
	case call.Spec.Is(command.Scripted) && within != inScript:
		call.Body = new(command.Body)
	case call.Spec.Is(command.RunsTransaction) || call.Spec.Is(command.Scripted):
		r.Fail(fmt.Errorf("%s is nested", call.Spec.Name))
	}
	return call
}

func (r *callReader) outcome(within int) command.Call {
	body := &command.Body{Caches: r.Bool(), Source: r.Text()}
	replies := reply.Read(r.Reader)
	if within == inScript || len(replies) != 1 {
		r.Fail(errors.New("a script's outcome is malformed"))
		return command.Call{}
	}
	body.Reply, body.Calls = replies[0], r.calls(inScript)
	if deferral := parseDeferralMarker(body.Reply); deferral != command.NotDeferred && within == inPipeline {
		body.Reply, body.Deferred = reply.Null(), deferral
	}
	return command.Outcome(body)
}
