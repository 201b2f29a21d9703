// Package slots is Redis Cluster's division of keys into 16,384 hash slots.
package slots

import "strings"

// Count is the number of slots. They are numbered from 0.
const Count = 16384

// A Slot is a number below [Count].
type Slot uint16

// Of returns the slot of a key: the CRC-16/XMODEM of its hash tag, or else of its whole name.
func Of(key string) Slot {
	if tag, tagged := Tag(key); tagged {
		key = tag
	}
	var crc uint16
	for i := range len(key) {
		x := crc>>8 ^ uint16(key[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return Slot(crc % Count)
}

// Tag returns the hash tag of a key, which is the text between its first "{" and the next "}". An empty
// text is no tag.
func Tag(key string) (tag string, tagged bool) {
	_, rest, _ := strings.Cut(key, "{")
	end := strings.IndexByte(rest, '}')
	if end <= 0 {
		return "", false
	}
	return rest[:end], true
}
