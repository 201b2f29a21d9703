package source

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const slotCount = 16384

// Slots is a set of the hash slots of a Redis Cluster.
type Slots [slotCount / 8]byte

// Add adds the slots from first to last. It ignores numbers that are not those of slots.
func (s *Slots) Add(first, last int) {
	for slot := max(first, 0); slot <= min(last, slotCount-1); slot++ {
		s[slot/8] |= 1 << (slot % 8)
	}
}

func (s *Slots) has(slot int) bool { return s[slot/8]&(1<<(slot%8)) != 0 }

// first returns the lowest slot that is in the set, or the lowest that is not. It returns -1 if there is none.
func (s *Slots) first(in bool) int {
	for slot := range slotCount {
		if s.has(slot) == in {
			return slot
		}
	}
	return -1
}

func (s *Slots) name() string {
	digest := sha256.Sum256(s[:])
	return fmt.Sprintf("slots-%d-%x", s.first(true), digest[:4])
}

// slotOf returns a key's slot: the CRC-16/XMODEM of its hash tag, or else of its whole name.
func slotOf(key string) int {
	_, rest, _ := strings.Cut(key, "{")
	if end := strings.IndexByte(rest, '}'); end > 0 {
		key = rest[:end]
	}
	var crc uint16
	for i := range len(key) {
		x := crc>>8 ^ uint16(key[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return int(crc % slotCount)
}
