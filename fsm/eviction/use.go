package eviction

import "math"

// A Use records when a key was last used, and under an LFU policy how often. The zero Use is that of a key
// about which the node knows nothing, as it came from a snapshot.
//
// The low 31 bits are cluster time, in ticks of 16 ms. If the top bit is set, the frequency takes the place of the
// lowest 8. So no value is misread after a change of policy.
type Use uint32

const (
	tickMillis   = 16
	hasFrequency = 1 << 31
	tickMask     = hasFrequency - 1
	// A node may see a use that is slightly ahead of its own time. So the last part of the range of ticks counts as
	// the future, which leaves maxAge, 385 days. A key that is idle for longer looks recent again.
	maxAge = tickMask - tickMask/32

	// Unless the policy goes by it, a Use serves only OBJECT IDLETIME, which counts in seconds. It may then be behind
	// by coarseTicks, which spares most reads a write to memory.
	coarseTicks = 512 / tickMillis

	// A frequency grows with the logarithm of the uses. It starts above 0, so that a new key can prove itself.
	firstFrequency, maxFrequency = 5, math.MaxUint8
)

// UsedAt returns the Use of a key that was last used at a time, in Unix milliseconds.
func UsedAt(when int64) Use { return max(Use(when/tickMillis)&tickMask, 1) }

// IdleFor returns the Use of a key that has been idle for some seconds, or for as long as a Use can tell.
func IdleFor(seconds, now int64) Use {
	const longest = maxAge * tickMillis / 1000 * 9 / 10 // and so it can go on ageing
	return UsedAt(now - min(seconds, longest)*1000)
}

// WithFrequency returns u with a frequency.
func (u Use) WithFrequency(frequency uint8) Use {
	return u&^maxFrequency | hasFrequency | Use(frequency)
}

// Idle returns the milliseconds from the last use until now.
func (u Use) Idle(now int64) int64 {
	if u&hasFrequency != 0 {
		u |= maxFrequency
	}
	age := (UsedAt(now) - u) & tickMask
	if age > maxAge {
		return 0
	}
	return int64(age) * tickMillis
}

// Frequency returns the frequency of a key at now.
func (s *Settings) Frequency(u Use, now int64) uint8 {
	frequency := int64(firstFrequency)
	if u&hasFrequency != 0 {
		frequency = int64(u & maxFrequency)
	}
	if s.DecayMinutes > 0 {
		frequency -= u.Idle(now) / (s.DecayMinutes * 60_000)
	}
	return uint8(max(frequency, 0))
}

// NextUse returns what u becomes by one more use. The frequency rises by chance, for which random must be evenly spread.
func (s *Settings) NextUse(u Use, now int64, random uint32) Use {
	switch order := s.Policy.Order(); {
	case order == AnyOrder && UsedAt(now)-u < coarseTicks:
		return u
	case order != LeastFrequentlyUsed:
		return UsedAt(now)
	}
	frequency := s.Frequency(u, now)
	odds := max(int64(frequency)-firstFrequency, 0)*s.LogFactor + 1
	if frequency < maxFrequency && int64(random) < 1<<32/odds {
		frequency++
	}
	return UsedAt(now).WithFrequency(frequency)
}

// Rank orders keys for eviction: the lower, the sooner. deadline is in Unix milliseconds.
func (s *Settings) Rank(u Use, deadline, now int64) int64 {
	switch s.Policy.Order() {
	case LeastRecentlyUsed, LeastRecentlyModified:
		return -u.Idle(now)
	case LeastFrequentlyUsed: // and of equally frequent keys, the least recently used
		return int64(s.Frequency(u, now))*(1<<31*tickMillis) - u.Idle(now)
	case EarliestDeadline:
		return deadline
	default:
		return 0
	}
}
