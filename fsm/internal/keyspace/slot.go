package keyspace

import (
	"slices"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/eviction"
)

// A slot finds an entry in its page. It takes 24 bytes, with none to spare.
type slot struct {
	pos uint64
	end Deadline // see dues; in a packed entry, it is also the deadline
	// where has the offset, and the two bits below. If the entry is packed, its name and then its value are in
	// text, from the offset on. If it is outside, the offset is its index in outside, and the lengths are 0.
	where             uint16
	nameLen, valueLen uint8
	// use is an [eviction.Use]. Readers change it, also in a page that forks share. So unless its page is
	// owned, only the methods below may read it or copy the slot.
	use uint32
}

const (
	outsideBit = 1 << 15
	timersBit  = 1 << 14 // the last bytes of the value, wherever that is, are timers
	offsetMask = timersBit - 1
)

func (s *slot) isOutside() bool { return s.where&outsideBit != 0 }
func (s *slot) offset() int     { return int(s.where & offsetMask) }

func (s *slot) setOffset(offset int) { s.where = s.where&^offsetMask | uint16(offset) }

func (s *slot) timersLen() int {
	if s.where&timersBit != 0 {
		return timersSize
	}
	return 0
}

func (s *slot) setHasTimers(has bool) {
	s.where &^= timersBit
	if has {
		s.where |= timersBit
	}
}

func (s *slot) lastUse() eviction.Use { return eviction.Use(atomic.LoadUint32(&s.use)) }

// setUse leaves an equal value alone, so that processors do not contend for a key that is often read.
func (s *slot) setUse(u eviction.Use) {
	if s.lastUse() != u {
		atomic.StoreUint32(&s.use, uint32(u))
	}
}

func (s *slot) clone() slot {
	return slot{s.pos, s.end, s.where, s.nameLen, s.valueLen, uint32(s.lastUse())}
}

func cloneSlots(slots []slot) []slot {
	cloned := slices.Grow([]slot(nil), len(slots))[:len(slots)]
	for i := range slots {
		cloned[i] = slots[i].clone()
	}
	return cloned
}
