package command

import "github.com/tenuredb/tenure/fsm/reply"

// The leader may put another call into the log in the place of a client's. That call has the
// form of a script that has run, because every release can apply that form.

// Outcome returns the call that stands in the log for a script, or for any other call whose
// reply and writes the leader has decided.
func Outcome(body *Body) Call {
	body.Ran = true
	return Call{Spec: Lookup("eval"), Body: body}
}

// Renewal returns the call that renews the keys of some reads, without running them. It has the form of a
// script that made those reads.
func Renewal(reads []Call) Call { return Outcome(&Body{Calls: reads}) }

// Aborted stands for a transaction that is refused whole. Like any EXEC, it ends the watches.
func Aborted(why string) Call {
	return Outcome(&Body{Reply: reply.Errorf("EXECABORT Transaction discarded because %s", why), Calls: []Call{Unwatch()}})
}

// A Deferral says why the leader left a call out of a log entry. The call's node sends it again.
type Deferral uint8

// The deferrals.
const (
	NotDeferred Deferral = iota
	// UntilNextEntry is for a call that would have made the entry take too long.
	UntilNextEntry
	// UntilDeletes is for a call that would have had to delete too many overdue items itself.
	UntilDeletes
	// UntilMoved is for a call on a slot that is changing its owner. Apply defers such a call too.
	UntilMoved
)

// StandIn returns what the log holds in the place of a deferred call.
func StandIn(why Deferral) Call { return Outcome(&Body{Deferred: why}) }

// Deferral returns why the call that c stands in for was deferred, or NotDeferred.
func (c Call) Deferral() Deferral {
	if c.Body == nil {
		return NotDeferred
	}
	return c.Body.Deferred
}

// IsStandIn reports whether the call stands in the log for one that was deferred.
func (c Call) IsStandIn() bool { return c.Deferral() != NotDeferred }
