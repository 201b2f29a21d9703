// Package policy holds the expiry policies: rules that give the keys with a prefix a default TTL,
// a longest TTL, an idle timeout, a lifetime, a feed that records each expiry, or protection from eviction.
// Package store enforces them.
package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// The bounds of policies.
const (
	MaxPolicies = 256  // of one database
	MaxName     = 1024 // bytes in a prefix, or in the name of a feed
)

// A Policy governs the keys that begin with its prefix. The zero Policy does nothing.
type Policy struct {
	Prefix string
	// These are in milliseconds, and 0 for none. The first two act on a key's stated deadline. The others
	// give it [keyspace.Timers].
	DefaultTTL, MaxTTL int64
	Idle, Lifetime     int64

	NoEvict bool

	HasFeed    bool
	Feed       string // the key of the stream
	WithValues bool
	MaxLen     int64 // of the feed; 0 for none
}

// none is the policy of a key that has no other. It is never changed.
var none = &Policy{}

// Check returns what is wrong with the policy, or nil.
func (p *Policy) Check() error {
	switch {
	case len(p.Prefix) > MaxName || len(p.Feed) > MaxName:
		return fmt.Errorf("a prefix, and the name of a feed, may have at most %d bytes", MaxName)
	case p.MaxTTL > 0 && p.DefaultTTL > p.MaxTTL:
		return fmt.Errorf("DEFAULT, %d ms, is longer than MAX, %d ms", p.DefaultTTL, p.MaxTTL)
	}
	return nil
}

// Default returns the deadline that DEFAULT gives at now, or Never.
func (p *Policy) Default(now int64) keyspace.Deadline { return after(now, p.DefaultTTL) }

// Clamp returns d, or the latest deadline that MAX allows at now if that is earlier.
func (p *Policy) Clamp(d keyspace.Deadline, now int64) keyspace.Deadline {
	return min(d, after(now, p.MaxTTL))
}

// HasTimers reports whether the policy has IDLE or LIFETIME.
func (p *Policy) HasTimers() bool { return p.Idle > 0 || p.Lifetime > 0 }

// Stated returns the stated deadline of a key. A key may have timers that an earlier policy gave it. If this one
// has none, they count as one stated deadline.
func (p *Policy) Stated(t keyspace.Timers) keyspace.Deadline {
	if p.HasTimers() {
		return t.Stated
	}
	return t.Deadline()
}

// Use returns the timers of a key after a use at now. The lifetime of a key that has none begins then.
func (p *Policy) Use(t keyspace.Timers, now int64) keyspace.Timers {
	t.Idle, t.Lifetime = after(now, p.Idle), min(t.Lifetime, after(now, p.Lifetime))
	return t
}

// isWorthRenewing reports whether two deadlines are at least 1% of IDLE apart.
func (p *Policy) isWorthRenewing(from, to keyspace.Deadline) bool {
	return max(from, to)-min(from, to) >= keyspace.Deadline((p.Idle-1)/100+1)
}

func after(now, ttl int64) keyspace.Deadline {
	if ttl == 0 {
		return keyspace.Never
	}
	return keyspace.At(now + min(ttl, math.MaxInt64-now))
}

// A Set is the policies of one database. It is never changed.
type Set struct {
	List  []Policy // in the order of their prefixes
	Feeds []string // the keys of their feeds, in order
	// HasIdle is set if any of them has IDLE.
	HasIdle bool
	// SparesAny is set if [Set.Spares] is true of any key.
	SparesAny bool
	// parents has, for each policy, the index of the longest other prefix that its own begins
	// with, or -1.
	parents []int
}

func newSet(list []Policy) Set {
	s := Set{List: list}
	for i, p := range list {
		s.parents = append(s.parents, s.covering(i-1, p.Prefix))
		s.HasIdle = s.HasIdle || p.Idle > 0
		s.SparesAny = s.SparesAny || p.NoEvict || p.HasFeed
		if p.HasFeed {
			s.Feeds = append(s.Feeds, p.Feed)
		}
	}
	slices.Sort(s.Feeds)
	s.Feeds = slices.Compact(s.Feeds)
	return s
}

// Search returns the index in List that a prefix has, or would have.
func (s *Set) Search(prefix string) (i int, found bool) {
	return slices.BinarySearchFunc(s.List, prefix, func(p Policy, prefix string) int { return strings.Compare(p.Prefix, prefix) })
}

// covering returns the index of the longest prefix of key, or -1. It starts from i, the last
// policy that does not sort after key. Whatever sorts between a prefix of key and key itself
// begins with that prefix too, so the prefix is among the parents of i.
func (s *Set) covering(i int, key string) int {
	for i >= 0 && !strings.HasPrefix(key, s.List[i].Prefix) {
		i = s.parents[i]
	}
	return i
}

// Of returns the policy with the longest prefix of key, or else one that does nothing. No policy
// governs a feed.
func (s *Set) Of(key string) *Policy {
	p, _ := s.Governing(key)
	return p
}

// Governing is Of, and also reports whether there is a policy.
func (s *Set) Governing(key string) (*Policy, bool) {
	i, found := s.Search(key)
	if !found {
		i = s.covering(i-1, key)
	}
	if i < 0 || s.IsFeed(key) {
		return none, false
	}
	return &s.List[i], true
}

// Renewal returns the timers that a use gives a key of the set's database, and reports whether they are worth
// a write. If tx does not write, it changes nothing.
func (s *Set) Renewal(tx *keyspace.Tx, key string) (renewed keyspace.Timers, due bool) {
	p := s.Of(key)
	if p.Idle == 0 {
		return renewed, false
	}
	timers, kind := tx.Timers(key)
	if kind == 0 || kind.IsProtected() {
		return renewed, false
	}
	renewed = p.Use(timers, tx.Now())
	return renewed, p.isWorthRenewing(timers.Deadline(), renewed.Deadline())
}

// Spares reports whether a key must not be evicted. That goes for a feed, and for a key whose end a feed is to record.
func (s *Set) Spares(key string) bool {
	if !s.SparesAny {
		return false
	}
	p := s.Of(key)
	return p.NoEvict || p.HasFeed || s.IsFeed(key)
}

// IsFeed reports whether a policy names key as its feed.
func (s *Set) IsFeed(key string) bool {
	_, found := slices.BinarySearch(s.Feeds, key)
	return found
}
