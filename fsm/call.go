package fsm

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/reply"
)

func appendCalls(b []byte, calls []command.Call) []byte {
	b = wire.AppendSize(b, len(calls))
	for _, call := range calls {
		b = appendCall(b, call)
	}
	return b
}

// appendCall encodes a call as its arguments, after its guards. EXEC's are followed by its queued
// calls. A script that has run has no arguments, but its outcome.
func appendCall(b []byte, call command.Call) []byte {
	for g := call.Guard; g != nil; g = g.Next {
		wraps := g.Next != nil || !call.IsBareGuard()
		b = wire.AppendBool(wire.AppendString(appendArgs(b, g.Args), g.Digest), wraps)
	}
	switch {
	case call.IsBareGuard():
		return b
	case call.Ran():
		outcome := call.Body.Reply
		if call.IsStandIn() {
			outcome = deferralMarker(call.Deferral())
		}
		b = wire.AppendSize(wire.AppendSize(b, 0), outcomeFlags(call.Body))
		b = reply.Append(wire.AppendString(b, call.Body.Source), []reply.Value{outcome})
		if call.Body.Libraries != nil {
			b = call.Body.Libraries.Append(b)
		}
		return appendCalls(b, call.Body.Calls)
	case call.Spec.Is(command.RunsTransaction):
		return appendCalls(appendArgs(b, call.Args), call.Body.Calls)
	}
	return appendArgs(b, call.Args)
}

// The flags of a script's outcome.
const (
	cachesFlag = 1 << iota
	refusedFlag
	librariesFlag
	allowsOOMFlag
)

func outcomeFlags(body *command.Body) (flags int) {
	if body.Caches {
		flags |= cachesFlag
	}
	if body.Refused {
		flags |= refusedFlag
	}
	if body.Libraries != nil {
		flags |= librariesFlag
	}
	if body.AllowsOOM {
		flags |= allowsOOMFlag
	}
	return flags
}

func appendArgs(b []byte, args []string) []byte {
	b = wire.AppendSize(b, len(args))
	for _, arg := range args {
		b = wire.AppendString(b, arg)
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
		calls[i] = r.next(within, 0)
	}
	return calls
}

// next reads a call that so many guards wrap.
func (r *callReader) next(within, guards int) command.Call {
	args := r.args()
	if len(args) == 0 {
		return r.outcome(within)
	}
	call := r.call(args, within)
	if call.Guard == nil {
		return call
	}
	return r.guarded(call, within, guards)
}

// guarded reads what follows the arguments of a guard.
func (r *callReader) guarded(bare command.Call, within, guards int) command.Call {
	g := bare.Guard
	g.Digest = r.Text()
	if g.Next != nil || !bare.IsBareGuard() || guards == command.MaxGuards {
		r.Fail(fmt.Errorf("a call of %s is malformed", g.Spec.Name))
	}
	if wraps := r.Bool(); !wraps || r.Err() != nil {
		return bare
	}
	call := r.next(within, guards+1)
	if r.Err() == nil && !call.IsBareGuard() {
		if err := call.CheckGuardable(); err != nil {
			r.Fail(err)
		}
	}
	g.Next, call.Guard = call.Guard, g
	return call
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
	flags := r.Size(cachesFlag | refusedFlag | librariesFlag | allowsOOMFlag)
	body := &command.Body{Caches: flags&cachesFlag != 0, Refused: flags&refusedFlag != 0, AllowsOOM: flags&allowsOOMFlag != 0, Source: r.Text()}
	replies := reply.Read(r.Reader)
	if within == inScript || len(replies) != 1 {
		r.Fail(errors.New("a script's outcome is malformed"))
		return command.Call{}
	}
	if flags&librariesFlag != 0 {
		body.Libraries = settings.ReadLibraryChange(r.Reader)
	}
	body.Reply, body.Calls = replies[0], r.calls(inScript)
	if deferral := parseDeferralMarker(body.Reply); deferral != command.NotDeferred && within == inPipeline {
		body.Reply, body.Deferred = reply.Null(), deferral
	}
	return command.Outcome(body)
}
