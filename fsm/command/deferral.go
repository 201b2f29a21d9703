package command

import "github.com/tenuredb/tenure/fsm/reply"

// The leader may put something else in the place of a call. It has the form of a script that
// has run, which every release can apply.

func outcome(answer reply.Value, writes ...Call) Call {
	return Call{Spec: Lookup("eval"), Body: &Body{Ran: true, Reply: answer, Calls: writes}}
}

// Deferred stands for a call that is to be sent again, for a later entry.
func Deferred() Call { return outcome(reply.Push()) }

// DeferredForDeletes stands for one that is to be sent again once delete entries have caught up.
func DeferredForDeletes() Call { return outcome(reply.Push(reply.Null())) }

// IsDeferred reports whether v is the reply of either. No command or script can answer with a push.
func IsDeferred(v reply.Value) bool { return v.Kind == reply.KindPush }

// AwaitsDeletes reports whether v is the reply of the second.
func AwaitsDeletes(v reply.Value) bool { return IsDeferred(v) && len(v.Items) > 0 }

// Aborted stands for a transaction that is refused whole. Like any EXEC, it ends the watches.
func Aborted(why string) Call {
	return outcome(reply.Errorf("EXECABORT Transaction discarded because %s", why), Call{Spec: Lookup("unwatch"), Args: []string{"UNWATCH"}})
}

// A Deferral says why the leader left a call out of a log entry.
type Deferral uint8

// The deferrals.
const (
	NotDeferred Deferral = iota
	// UntilNextEntry is for a call that would have made the entry take too long.
	UntilNextEntry
	// UntilDeletes is for a call that would have had to delete too many overdue items itself.
	UntilDeletes
)

// Marker returns what stands for d, in the place of a reply, in the log and between nodes.
func (d Deferral) Marker() reply.Value {
	if d == UntilDeletes {
		return reply.Push(reply.Null())
	}
	return reply.Push()
}

// ParseDeferral reverses Marker.
func ParseDeferral(v reply.Value) Deferral {
	switch {
	case v.Kind != reply.KindPush:
		return NotDeferred
	case len(v.Items) > 0:
		return UntilDeletes
	}
	return UntilNextEntry
}

// IsStandIn reports whether the call stands in the log for one that was deferred.
func (c Call) IsStandIn() bool { return c.Ran() && ParseDeferral(c.Body.Reply) != NotDeferred }
