package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Call is a known command with a valid number of arguments.
type Call struct {
	Spec *Spec
	Args []string // as sent, beginning with the name
	Body *Body    // of a transaction or a script
	// Guard is the outermost ONCE or FENCED that wraps the command, or nil. The other fields are those of
	// the innermost command.
	Guard *Guard
}

// IsLogged reports whether the call goes through the log.
func (c Call) IsLogged() bool { return c.Spec.IsLogged() || c.Guard != nil }

// Keys returns the keys that the call names, with those of its guards.
func (c Call) Keys() []string {
	var guards, own []string
	for g := c.Guard; g != nil; g = g.Next {
		guards = append(guards, g.Key())
	}
	if !c.IsBareGuard() && !c.Ran() { // the log does not keep the arguments of a script
		own = c.Spec.KeysIn(c.Args)
	}
	if guards == nil {
		return own
	}
	return append(guards, own...)
}

// Renews reports whether the call renews the keys that it names, for a client with that setting.
func (c Call) Renews(touch Touch) bool {
	switch {
	case c.Spec.Is(Inspects) || c.Spec.Is(Scripted): // a script's calls renew the keys that they use
		return false
	case c.Spec.Is(IgnoresNoTouch):
		return touch != TouchWrites
	}
	return touch == TouchAll || touch == TouchWrites && c.Spec.IsLogged()
}

// WithOwnMemory returns a copy of a client's call that shares no memory with the input.
func (c Call) WithOwnMemory() Call {
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		c.Args[i] = strings.Clone(arg)
	}
	if g := c.Guard; g != nil {
		own := Call{Args: g.Args, Guard: g.Next}.WithOwnMemory()
		c.Guard = &Guard{Spec: g.Spec, Args: own.Args, Digest: g.Digest, Next: own.Guard}
	}
	return c
}

// A Body holds the calls within a transaction or a script.
type Body struct {
	// Calls are those that MULTI queued, or else the writes of a script, with its reads that renewed keys.
	Calls []Call

	// Ran is set once the leader has run the script. Calls and the fields below are then its
	// outcome.
	Ran   bool
	Reply reply.Value
	// Caches says whether Source joins the script cache.
	Caches bool
	Source string
	// Libraries is what FUNCTION LOAD or FUNCTION RESTORE changes, or nil. It needs [versions.Functions].
	Libraries *settings.LibraryChange
	// AllowsOOM is set if Calls may run past maxmemory. It needs [versions.Functions].
	AllowsOOM bool

	// Refused is set if the script's reply is an error that it did not choose: it did not start, was stopped,
	// or failed after one of its calls was refused. It needs [versions.LeaseTypes].
	Refused bool

	// Deferred is set in a [StandIn], which has no reply.
	Deferred Deferral
}

// Transaction returns the EXEC of queued calls, all of which have a handler.
func Transaction(queued []Call) Call {
	return Call{Spec: Lookup("exec"), Args: []string{"EXEC"}, Body: &Body{Calls: withDigest(queued)}}
}

// Unwatch returns a call of UNWATCH.
func Unwatch() Call { return Call{Spec: Lookup("unwatch"), Args: []string{"UNWATCH"}} }

// TypeOf returns a call of TYPE.
func TypeOf(key string) Call { return Call{Spec: Lookup("type"), Args: []string{"TYPE", key}} }

// IsTransaction reports whether the call is an EXEC with its queued calls.
func (c Call) IsTransaction() bool { return c.Body != nil && c.Spec.Is(RunsTransaction) }

// Clone returns a copy that a rehearsal may fill in. The two share their arguments.
func (c Call) Clone() Call {
	switch {
	case c.IsTransaction():
		queued := make([]Call, len(c.Body.Calls))
		for i, call := range c.Body.Calls {
			queued[i] = call.Clone()
		}
		c.Body = &Body{Calls: queued}
	case c.AwaitsScript():
		c.Body = new(Body)
	}
	return c
}

// Ran reports whether the call is a script that the leader has run.
func (c Call) Ran() bool { return c.Body != nil && c.Body.Ran }

// AwaitsScript reports whether the call is, or holds, a script that has yet to run.
func (c Call) AwaitsScript() bool {
	if c.Spec.Is(Scripted) || c.Body == nil {
		return c.Spec.Is(Scripted) && !c.Ran()
	}
	for _, queued := range c.Body.Calls {
		if queued.AwaitsScript() {
			return true
		}
	}
	return false
}

// Size is the total length of the call's arguments, with those of its guards and of the calls in its body.
func (c Call) Size() int {
	n := Args(c.Args).Size()
	for g := c.Guard; g != nil; g = g.Next {
		n += Args(g.Args).Size()
	}
	if c.Body != nil {
		for _, inner := range c.Body.Calls {
			n += inner.Size()
		}
	}
	return n
}

// CheckVersion fails if the call, or a call within it, is newer than a cluster version. Such a call
// must stay out of the log, as an older node would stop at it. The error is the reply.
func (c Call) CheckVersion(version versions.Version) error {
	for g := c.Guard; g != nil; g = g.Next {
		if err := g.Call().CheckVersion(version); err != nil {
			return err
		}
	}
	if c.Spec.Since > version {
		return fmt.Errorf("ERR '%s' needs cluster version %d: upgrade every node first", c.Spec.Name, c.Spec.Since)
	}
	if c.Body != nil {
		for _, inner := range c.Body.Calls {
			if err := inner.CheckVersion(version); err != nil {
				return err
			}
		}
	}
	return nil
}

// Any reports whether the command or one of its guards has all of the flags f.
func (c Call) Any(f Flags) bool {
	for g := c.Guard; g != nil; g = g.Next {
		if g.Spec.Is(f) {
			return true
		}
	}
	return c.Spec.Is(f)
}

// AddsNothing reports whether a DenyOOM call is known not to grow the data.
func (c Call) AddsNothing(tx *Tx) bool {
	return c.Spec.existing != 0 && tx.PeekType(c.Args[c.Spec.Keys.First]) == c.Spec.existing
}
