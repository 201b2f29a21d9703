package executor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A tally counts what the calls so far have done.
type tally struct {
	// effects are the calls that changed a key or sent a message. refusals are the calls that did not pass
	// their checks, and the scripts that were refused. While reads are not skipped, both grow alike on every node.
	effects, refusals int
	renewals          int
	scripts           int // that have run to their end, in a rehearsal
}

// refuse answers a call that does not run.
func (x *Executor) refuse(why error) reply.Value {
	x.tally.refusals++
	return reply.Err(why)
}

// guarded implements [command.Guarded].
type guarded struct {
	x      *Executor
	guards []*command.Guard // outermost first
	inner  func() reply.Value
}

// Run runs the first guard, which may go on to the others.
func (g guarded) Run() reply.Value {
	x := g.x
	// The enclosing guard may have found its key overdue. That expiry must reach its feed before a read turns
	// writes off, and the guard needs them on again to store its record.
	x.EnforcePolicies()
	defer x.AllowWrites(true)
	if len(g.guards) == 0 {
		return g.inner()
	}
	if err := x.check(g.guards[0].Call()); err != nil {
		return x.refuse(err)
	}
	x.AllowWrites(true)
	value, err := x.HandleGuard(g.guards[0], guarded{x, g.guards[1:], g.inner})
	x.EnforcePolicies()
	if err != nil {
		return x.refuse(err)
	}
	return value
}

func (g guarded) RunForReply() (value reply.Value, refused bool) {
	x := g.x
	before, skipReads, storesReply := x.tally, x.SkipReads, x.StoresReply
	x.SkipReads, x.ReplyTooLarge, x.StoresReply = false, false, true
	value = g.Run()
	x.SkipReads, x.StoresReply = skipReads, storesReply
	return value, x.tally.refusals > before.refusals && x.tally.effects == before.effects
}

// runGuarded runs a command within its guards.
func (x *Executor) runGuarded(call command.Call, seed uint64) reply.Value {
	guards, inner := slices.Collect(call.Guard.All()), call
	inner.Guard = nil
	if err := x.checkGuarded(guards, inner); err != nil {
		return x.refuse(err)
	}
	return guarded{x, guards, func() reply.Value { return x.run(inner, seed) }}.Run()
}

// runGoverned runs a transaction within the bare guards at its head. Each of those calls is answered OK.
func (x *Executor) runGoverned(bare, governed []command.Call, run func() reply.Value) reply.Value {
	var guards []*command.Guard
	for _, call := range bare {
		guards = slices.AppendSeq(guards, call.Guard.All())
	}
	if len(guards) > command.MaxGuards {
		return reply.Errorf("EXECABORT Transaction discarded because it begins with more than %d of ONCE and FENCED", command.MaxGuards)
	}
	if err := x.checkGuarded(guards, governed...); err != nil {
		return reply.Err(err)
	}
	value := guarded{x, guards, run}.Run()
	if value.Kind != reply.KindArray {
		return value
	}
	return reply.Array(append(slices.Repeat([]reply.Value{reply.OK()}, len(bare)), value.Items...)...)
}

var errOwnKey = errors.New("ERR the key of ONCE must not be a key of the command that it wraps")

// checkGuarded returns why some guards must not even look at their keys, or nil. The user must be allowed
// each call that they wrap, because a stored reply tells as much as the command would. The commands within a
// script are checked only if it runs.
func (x *Executor) checkGuarded(guards []*command.Guard, calls ...command.Call) error {
	var records []string
	for _, g := range guards {
		if err := x.authorize(g.Call()); err != nil {
			return err
		}
		if slices.Contains(records, g.Key()) {
			return errOwnKey
		}
		if g.IsOnce() {
			records = append(records, g.Key())
		}
	}
	isRecord := func(key string) bool { return slices.Contains(records, key) }
	for _, call := range calls {
		if err := x.authorize(call); err != nil {
			return err
		}
		if call.Spec.Is(command.Admin) {
			return fmt.Errorf("ERR ONCE and FENCED cannot govern a transaction that has '%s'", call.Spec.Name)
		}
		if slices.ContainsFunc(call.Keys(), isRecord) {
			return errOwnKey
		}
	}
	return nil
}
