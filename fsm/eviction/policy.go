// Package eviction has the rules by which keys are evicted at maxmemory: Redis's policies, the settings
// that go with them, and the record of each key's use.
//
// The record of use is no part of the replicated state, because reads do not go through the log. So only
// the leader chooses by it, and its log entries name the keys that it chose.
package eviction

import (
	"errors"
	"slices"
	"strings"
)

// A Policy is a value of maxmemory-policy. The numbers are part of the formats of entries and snapshots.
type Policy uint8

// The policies.
const (
	NoEviction Policy = iota
	VolatileLRU
	VolatileLFU
	VolatileRandom
	VolatileTTL
	VolatileLRM
	AllKeysLRU
	AllKeysLFU
	AllKeysRandom
	AllKeysLRM

	LastPolicy = AllKeysLRM
)

// An Order says which keys a policy evicts first.
type Order uint8

// The orders.
const (
	AnyOrder Order = iota
	LeastRecentlyUsed
	LeastFrequentlyUsed
	LeastRecentlyModified
	EarliestDeadline
)

type policyRow struct {
	name     string
	order    Order
	volatile bool
}

var policies = [...]policyRow{
	NoEviction:     {"noeviction", AnyOrder, false},
	VolatileLRU:    {"volatile-lru", LeastRecentlyUsed, true},
	VolatileLFU:    {"volatile-lfu", LeastFrequentlyUsed, true},
	VolatileRandom: {"volatile-random", AnyOrder, true},
	VolatileTTL:    {"volatile-ttl", EarliestDeadline, true},
	VolatileLRM:    {"volatile-lrm", LeastRecentlyModified, true},
	AllKeysLRU:     {"allkeys-lru", LeastRecentlyUsed, false},
	AllKeysLFU:     {"allkeys-lfu", LeastFrequentlyUsed, false},
	AllKeysRandom:  {"allkeys-random", AnyOrder, false},
	AllKeysLRM:     {"allkeys-lrm", LeastRecentlyModified, false},
}

func (p Policy) String() string { return policies[p].name }

// Order returns which keys the policy evicts first.
func (p Policy) Order() Order { return policies[p].order }

// IsVolatile reports whether the policy evicts only keys that have a deadline.
func (p Policy) IsVolatile() bool { return policies[p].volatile }

// GoesByReads reports whether reads bear on which keys the policy evicts.
func (p Policy) GoesByReads() bool {
	return p.Order() == LeastRecentlyUsed || p.Order() == LeastFrequentlyUsed
}

// UnmarshalText reads the name of a policy, in any letter case.
func (p *Policy) UnmarshalText(name []byte) error {
	i := slices.IndexFunc(policies[:], func(row policyRow) bool { return isName(string(name), row.name) })
	if i >= 0 {
		*p = Policy(i)
		return nil
	}
	var names []string
	for _, row := range policies[NoEviction+1:] {
		names = append(names, row.name)
	}
	return errors.New("argument(s) must be one of the following: " + strings.Join(names, ", ") + ", " + NoEviction.String())
}

// isName reports whether text is an ASCII name in any letter case. The lengths rule out the letters of other
// alphabets that Unicode folds to ASCII.
func isName(text, name string) bool { return len(text) == len(name) && strings.EqualFold(text, name) }
