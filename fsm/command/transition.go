package command

import (
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

// Older names, until their last users have switched.
type (
	Audience   = SubscriberIndex
	Place      = events.WaitKey
	WaitKey    = events.WaitKey
	Notices    = events.Notices
	Message    = events.Message
	Changes    = events.Changes
	Change     = events.Change
	Restore    = events.Restore
	BackupInfo = backup.Info
	Manner     = WaitMode
)

// Waits describes the wait of a call of a Blocking command in database db.
func (c Call) Waits(db int) Wait {
	w := c.wait(db)
	w.Places, w.Manner = w.Keys, w.Mode
	return w
}

// Older names, until their last users have switched.
var (
	ErrLong      = keyspace.ErrLong
	ErrUnsettled = keyspace.ErrUnsettled
	VerifyBackup = backup.Verify
	FormatDouble = number.FormatDouble
)

// SwitchChannel is that of package events.
const SwitchChannel = events.SwitchChannel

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

// ErrArity is ArityError.
func ErrArity(name string) error { return ArityError(name) }
