package hll

import (
	"encoding/binary"
	"math/bits"
)

const (
	// rankBits is how many bits of a hash are left for the rank. The highest rank is one more.
	rankBits = 64 - indexBits
	hashSeed = 0xadc83b19
)

// place returns an element's register, and its rank: the position of the lowest 1 in the rest of its hash.
func place(element string) (index int, rank uint8) {
	hash := murmur64A(element)
	return int(hash % RegisterCount), uint8(min(bits.TrailingZeros64(hash>>indexBits), rankBits) + 1)
}

// murmur64A is Austin Appleby's MurmurHash64A, with Redis's seed. It reads little-endian words on any processor.
func murmur64A(s string) uint64 {
	const multiplier = 0xc6a4a7935bd1e995
	fold := func(x uint64) uint64 { return x ^ x>>47 }

	hash := hashSeed ^ uint64(len(s))*multiplier
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64([]byte(s[:8]))
		hash = (hash ^ fold(word*multiplier)*multiplier) * multiplier
	}
	if s != "" {
		var last [8]byte
		copy(last[:], s)
		hash = (hash ^ binary.LittleEndian.Uint64(last[:])) * multiplier
	}
	return fold(fold(hash) * multiplier)
}
