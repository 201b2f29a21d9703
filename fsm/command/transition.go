package command

import "github.com/tenuredb/tenure/fsm/reply"

// Older names, until their last users have switched.
type (
	Audience = SubscriberIndex
	Place    = WaitKey
	Manner   = WaitMode
)

// Waits describes the wait of a call of a Blocking command in database db.
func (c Call) Waits(db int) Wait {
	w := c.wait(db)
	w.Places, w.Manner = w.Keys, w.Mode
	return w
}

func (r *Rehearsal) cancelled() func() error {
	if r.Cancelled != nil {
		return r.Cancelled
	}
	return r.Interrupted
}

// IsFree is Is(EndsWatches).
func (s *Spec) IsFree() bool { return s.Is(EndsWatches) }

// Deferred is StandIn(UntilNextEntry).
func Deferred() Call { return StandIn(UntilNextEntry) }

// DeferredForDeletes is StandIn(UntilDeletes).
func DeferredForDeletes() Call { return StandIn(UntilDeletes) }

// IsDeferred gives way to Answer.Deferred.
func IsDeferred(v reply.Value) bool { return v.Kind == reply.KindPush }

// AwaitsDeletes gives way to Answer.Deferred.
func AwaitsDeletes(v reply.Value) bool { return IsDeferred(v) && len(v.Items) > 0 }
