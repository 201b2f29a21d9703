package executor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// takesWrites reports whether the running call may change keys. While the cluster follows a source, a client's call may
// not, and so it does not delete what it finds overdue either.
func (x *Executor) takesWrites() bool { return x.fromSource || !x.Shared.Following.IsOn() }

// runFromSource runs a transaction that begins with IMPORT APPLY. Nobody wants the replies to its writes.
func (x *Executor) runFromSource(queued []command.Call, seed uint64) reply.Value {
	head, writes := queued[0], queued[1:]
	if err := x.check(head); err != nil {
		return x.refuse(err)
	}
	step, err := head.ImportStep()
	if err != nil {
		return x.refuse(err)
	}
	state := &x.Shared.Following
	isNew, err := state.Admit(step)
	switch {
	case err != nil:
		return x.refuse(err)
	case !isNew:
		return reply.OK()
	}

	x.fromSource = true
	x.KeepOverdue(true)
	defer func(db int) {
		x.fromSource = false
		x.KeepOverdue(false)
		x.Select(db)
	}(x.Selected())
	if err := x.checkFromSource(writes); err != nil {
		return x.refuse(err)
	}
	for i, call := range writes {
		if failure := x.runSourceWrite(call, command.InnerSeed(seed, i)); failure != "" {
			return reply.Err(state.Fail(step, failure))
		}
	}
	state.Advance(step, x.Now())
	return reply.OK()
}

// checkFromSource finds what it can of the reasons why a write would be refused, before any has run.
func (x *Executor) checkFromSource(writes []command.Call) error {
	for _, call := range writes {
		spec := call.Spec
		// FUNCTION LOAD is a write, and takes the form of a script that has run.
		isScript := call.AwaitsScript() && !spec.Is(command.Write)
		if isScript || call.Guard != nil || spec.Is(command.Admin) {
			return fmt.Errorf("ERR a source's transaction cannot have scripts, ONCE, FENCED or commands for operators, and this one has '%s'", spec.Name)
		}
		if err := x.authorize(call); err != nil {
			return err
		}
		if x.Shared.Shard == nil {
			continue
		}
		if err := cmp.Or(x.route(call), call.CheckOnShard()); err != nil {
			return err
		}
	}
	return x.checkTransaction(writes)
}

// runSourceWrite describes the failure of a write, or returns "". Redis passes on only the writes that succeeded, so any
// error means that the keys now differ from the source's.
func (x *Executor) runSourceWrite(call command.Call, seed uint64) (failure string) {
	if !call.IsLogged() {
		return ""
	}
	x.ReplyTooLarge = false
	value := x.run(call, seed)
	if !value.IsError() || x.ReplyTooLarge {
		return ""
	}
	what := strings.ToUpper(strings.ReplaceAll(call.Spec.Name, "|", " "))
	if call.Spec.Is(command.Scripted) {
		what = "loading a library"
	} else if keys := call.Keys(); len(keys) > 0 {
		what += fmt.Sprintf(" on the key %+.200q in db %d", keys[0], x.Selected())
	}
	return what + " failed: " + value.Text
}
