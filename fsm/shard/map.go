package shard

import (
	"slices"
	"sort"

	"github.com/tenuredb/tenure/fsm/slots"
)

// A Map gives each slot its owner. Its runs are in order, and cover all slots. It is never changed.
type Map []Run

// A Run is consecutive slots with one claim.
type Run struct {
	slots.Range
	Claim
}

// A Claim says who owns a slot. Each move gives the slot a higher epoch, so of two claims the one with the higher epoch is the newer.
type Claim struct {
	Owner ID
	Epoch uint64
}

// NewMap returns the map in which one shard owns every slot.
func NewMap(owner ID) Map { return Map{{slots.Range{Last: slots.Count - 1}, Claim{owner, 1}}} }

// At returns the claim on a slot.
func (m Map) At(slot slots.Slot) Claim {
	return m[sort.Search(len(m), func(i int) bool { return m[i].Last >= slot })].Claim
}

// Slots returns those of a shard.
func (m Map) Slots(owner ID) (owned slots.Set) {
	for _, r := range m {
		if r.Owner == owner {
			owned.Add(r.Range)
		}
	}
	return owned
}

// Epoch returns the highest of any slot.
func (m Map) Epoch() (epoch uint64) {
	for _, r := range m {
		epoch = max(epoch, r.Epoch)
	}
	return epoch
}

// With returns the map in which some slots have a new claim.
func (m Map) With(moved slots.Set, claim Claim) Map {
	return m.rewrite(func(slot slots.Slot, old Claim) Claim {
		if moved.Has(slot) {
			return claim
		}
		return old
	})
}

// Merge returns the map with the newer claims of another. It leaves out those that would give a slot to self, because
// only [Take] does that. There is no newer claim on a slot that self owns, unless self has lost the record of its release.
func (m Map) Merge(other Map, self ID) Map {
	if slices.Equal(m, other) {
		return m
	}
	return m.rewrite(func(slot slots.Slot, old Claim) Claim {
		if heard := other.At(slot); heard.Epoch > old.Epoch && heard.Owner != self {
			return heard
		}
		return old
	})
}

func (m Map) rewrite(change func(slots.Slot, Claim) Claim) (changed Map) {
	for _, r := range m {
		for slot := r.First; slot <= r.Last; slot++ {
			claim := change(slot, r.Claim)
			if last := len(changed) - 1; last >= 0 && changed[last].Claim == claim {
				changed[last].Last = slot
			} else {
				changed = append(changed, Run{slots.Range{First: slot, Last: slot}, claim})
			}
		}
	}
	return changed
}

// IsValid reports whether the runs cover all slots, in order.
func (m Map) IsValid() bool {
	next := slots.Slot(0)
	for _, r := range m {
		if r.First != next || r.Last < r.First {
			return false
		}
		next = r.Last + 1
	}
	return next == slots.Count
}
