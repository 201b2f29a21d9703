package store

import (
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
)

// A policyHook is the keyspace's [keyspace.PolicyHook]. It only takes notes while a command runs.
// [Tx.EnforcePolicies] acts on them afterwards, so no handler finds a key changed behind its back.
type policyHook struct {
	policies  *policy.Table
	writes    []governedWrite
	persisted bool // the command has asked for its key to have no deadline
	expiries  []feedEntry
}

// A governedWrite is a write to a key whose policy may have to give it a deadline.
type governedWrite struct {
	db     int
	key    string
	fresh  bool // the key is new, or was overwritten along with its deadline
	policy *policy.Policy
	// dropped are the timers that the write took from the key. Its lifetime outlasts an overwrite.
	dropped keyspace.Timers
}

// latest returns the latest of the writes if it is to that key, and otherwise nil.
func (h *policyHook) latest(db int, key string) *governedWrite {
	last := len(h.writes) - 1
	if last >= 0 && h.writes[last].db == db && h.writes[last].key == key {
		return &h.writes[last]
	}
	return nil
}

func (h *policyHook) Written(db int, key string, fresh bool) {
	if w := h.latest(db, key); w != nil {
		w.fresh = w.fresh || fresh
		return
	}
	p := h.policies[db].Of(key)
	if p.MaxTTL > 0 || p.DefaultTTL > 0 && fresh || p.HasTimers() {
		h.writes = append(h.writes, governedWrite{db, key, fresh, p, keyspace.NoTimers})
	}
}

func (h *policyHook) TimersDropped(db int, key string, was keyspace.Timers) {
	if w := h.latest(db, key); w != nil {
		w.dropped = was
	}
}

func (h *policyHook) Follows(db int, key string) bool { return h.policies[db].Of(key).HasFeed }

func (h *policyHook) Record(e keyspace.Expiry) (bytes int) {
	p := h.policies[e.DB].Of(e.Key)
	expiry := feed.NewExpiry(e, p)
	fields, bytes := expiry.Fields()
	h.expiries = append(h.expiries, feedEntry{expiry, p.Feed, fields})
	return bytes
}

// installHook must follow every change of the policies. While there are none, it spares the
// keyspace the calls to the hook.
func (tx *Tx) installHook() {
	tx.hook.policies = tx.Shared.ActivePolicies()
	if tx.hook.policies.IsEmpty() {
		tx.SetPolicyHook(nil)
	} else {
		tx.SetPolicyHook(&tx.hook)
	}
}

// Policies returns the policies of the selected database.
func (tx *Tx) Policies() *policy.Set { return &tx.Shared.Policies[tx.Selected()] }

// ActivePolicies returns those of the selected database that change keys; see [Shared.ActivePolicies].
func (tx *Tx) ActivePolicies() *policy.Set { return &tx.hook.policies[tx.Selected()] }

// SetPolicies gives the selected database another list of policies. What is overdue expires first,
// so the policy that held at an item's deadline decides whether a feed hears of it.
func (tx *Tx) SetPolicies(list []policy.Policy) {
	tx.Spend(keyspace.StepWork.Times(len(list)) + 10*keyspace.EditWork)
	changed := tx.Shared.Policies.With(tx.Selected(), list)
	if len(tx.Policies().Feeds)+len(changed[tx.Selected()].Feeds) > 0 {
		tx.DeleteOverdueInDB()
	}
	tx.Shared.Policies = changed
	tx.installHook()
}

// SetKeyDeadline states a deadline for a key that exists, as far as its policy allows, and announces
// the change. It reports false if d is Never and the policy has a MAX.
func (tx *Tx) SetKeyDeadline(key string, d keyspace.Deadline) bool {
	p := tx.ActivePolicies().Of(key)
	if d == keyspace.Never && p.MaxTTL > 0 {
		return false
	}
	tx.hook.persisted = d == keyspace.Never
	d = p.Clamp(d, tx.Now())
	if tx.StatedDeadline(key) != keyspace.Never || d != keyspace.Never {
		tx.SetDeadline(key, d)
		tx.NotifyDeadline(key, d)
	}
	return true
}

// EnforcePolicies must follow each command. It gives the keys that were written the deadlines
// that their policies ask for, and appends what has expired to the feeds.
func (tx *Tx) EnforcePolicies() {
	h := &tx.hook
	if len(h.writes) > 0 || len(h.expiries) > 0 {
		selected := tx.Selected()
		for _, write := range h.writes { // but not the writes that this loop itself adds
			tx.Select(write.db)
			tx.enforceDeadline(write)
		}
		tx.appendToFeeds(h.expiries)
		tx.Select(selected)
		clear(h.expiries) // or they would keep what has expired in memory
		h.writes, h.expiries = h.writes[:0], h.expiries[:0]
	}
	h.persisted = false
}

func (tx *Tx) enforceDeadline(w governedWrite) {
	timers, kind := tx.Timers(w.key)
	if kind == 0 || kind.IsProtected() {
		return
	}
	timers.Stated = tx.enforceStated(w, w.policy.Stated(timers))
	if !w.policy.HasTimers() {
		return
	}
	timers.Lifetime = min(timers.Lifetime, w.dropped.Lifetime)
	used := w.policy.Use(timers, tx.Now())
	if tx.TouchMode == TouchNone && w.policy.Idle > 0 {
		used.Idle = min(used.Idle, timers.Idle, w.dropped.Idle)
	}
	tx.SetTimers(w.key, used)
}

// enforceStated applies DEFAULT and MAX to the stated deadline of a key, and returns the result.
func (tx *Tx) enforceStated(w governedWrite, stated keyspace.Deadline) keyspace.Deadline {
	deadline := stated
	if w.fresh && deadline == keyspace.Never && !tx.hook.persisted {
		deadline = w.policy.Default(tx.Now())
	}
	deadline = w.policy.Clamp(deadline, tx.Now())
	if deadline == stated {
		return stated
	}
	tx.SetDeadline(w.key, deadline)
	// A fresh key that came with a deadline has had its "expire" event already.
	if !w.fresh || stated == keyspace.Never {
		tx.NotifyDeadline(w.key, deadline)
	}
	return deadline
}
