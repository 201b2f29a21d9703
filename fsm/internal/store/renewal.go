package store

import "github.com/tenuredb/tenure/fsm/internal/keyspace"

// A renewal moves the deadline of a key that a command has used, but not changed, to IDLE from now. A write
// needs none, as [Tx.EnforcePolicies] does the same for the keys that it changes.

// A Touch says which of a client's commands renew the keys that they use.
type Touch uint8

// The settings. Their numbers are part of the format of an entry.
const (
	TouchAll    Touch = iota
	TouchWrites       // after READONLY
	TouchNone         // after CLIENT NO-TOUCH ON
)

// MayRenew reports whether any policy of the selected database has IDLE.
func (tx *Tx) MayRenew() bool { return tx.ActivePolicies().HasIdle }

// Renewal is [policy.Set.Renewal] in the selected database.
func (tx *Tx) Renewal(key string) (renewed keyspace.Timers, due bool) {
	return tx.Policies().Renewal(tx.Tx, key)
}

// StatedDeadline returns the deadline that commands have given a key, or DEFAULT or MAX. That is the one which
// they compare, change and clear, although IDLE or LIFETIME may end the key earlier.
func (tx *Tx) StatedDeadline(key string) keyspace.Deadline {
	timers, _ := tx.Timers(key)
	return tx.Policies().Of(key).Stated(timers)
}
