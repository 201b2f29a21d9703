package keyspace

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// Small collections pack their elements into one slice of bytes. These functions change such a slice.

// refit returns data, or a copy, with room for size bytes and not much more. The only spare room of a
// copy is what the allocator rounds up, because there may be millions of them.
func refit(data []byte, size int) []byte {
	size = max(size, len(data))
	if size <= cap(data) && size >= cap(data)/2 {
		return data
	}
	return append(slices.Grow([]byte(nil), size), data...)
}

// splice replaces n bytes at an offset with text, in place. data must have room for the result.
func splice(data []byte, offset, n int, text string) []byte {
	if len(text) != n {
		rest := data[offset+n:]
		data = data[:len(data)+len(text)-n]
		copy(data[offset+len(text):], rest)
	}
	copy(data[offset:], text)
	return data
}

// positionOfBytes is position for a packed name.
func positionOfBytes(name []byte) uint64 { return xxh3.Hash(name) }
