package source

import (
	"crypto/sha256"
	"fmt"

	"github.com/tenuredb/tenure/fsm/slots"
)

// addSlots adds the slots from first to last, as a server has named them. It ignores numbers that are not those of slots.
func addSlots(to *slots.Set, first, last int) {
	first, last = max(first, 0), min(last, slots.Count-1)
	if first <= last {
		to.Add(slots.Range{First: slots.Slot(first), Last: slots.Slot(last)})
	}
}

// nameOf returns the name of the master that has some slots. A cluster that follows a source stores these
// names, so they must not change.
func nameOf(owned *slots.Set) string {
	var bits [slots.Count / 8]byte
	first := -1
	for slot := range owned.Slots() {
		if first < 0 {
			first = int(slot)
		}
		bits[slot/8] |= 1 << (slot % 8)
	}
	digest := sha256.Sum256(bits[:])
	return fmt.Sprintf("slots-%d-%x", first, digest[:4])
}
