package clock

import (
	"slices"
	"time"
)

// Tolerance is how far apart wall clocks may be and still agree.
const Tolerance = 250 * time.Millisecond

// agree finds the time closest to current on which a quorum of the offsets agree.
//
// It takes the largest group that lies within Tolerance, and trims as many from each
// end as the group has to spare. So one wrong clock can neither make an agreement
// nor pull the result outside the range of the right ones.
func agree(offsets []time.Duration, quorum int, current time.Duration) (target time.Duration, ok bool) {
	offsets = slices.Sorted(slices.Values(offsets))
	best := quorum
	for i, low := range offsets {
		size, _ := slices.BinarySearch(offsets[i:], low+Tolerance+1)
		if size < best {
			continue
		}
		spare := min(size-quorum, (size-1)/2)
		candidate := min(max(current, offsets[i+spare]), offsets[i+size-1-spare])
		if !ok || size > best || (candidate-current).Abs() < (target-current).Abs() {
			best, target, ok = size, candidate, true
		}
	}
	return target, ok
}
