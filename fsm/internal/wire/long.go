package wire

import (
	"iter"
	"strings"
)

// Go cannot interrupt a copy, and a garbage collection that waits for a copy holds up the whole
// process, heartbeats included. Copying megabytes into fresh memory takes long enough to cause an
// election. So a long string is copied in steps. Each step is a function call, at which Go can
// interrupt.

// copyStep is the most that is copied in one step.
const copyStep = 1 << 20

// reserve makes room for n more bytes.
func reserve(b []byte, n int) []byte {
	const slack = 64 // for the few numbers that follow them
	if cap(b)-len(b) >= n {
		return b
	}
	return append(make([]byte, 0, max(len(b)+n+slack, cap(b)+cap(b)/4)), b...)
}

// appendLong is append, for a string of any length.
func appendLong(b []byte, s string) []byte {
	b = reserve(b, len(s))
	for ; len(s) > copyStep; s = s[copyStep:] {
		b = appendStep(b, s[:copyStep])
	}
	return append(b, s...)
}

//go:noinline
func appendStep(b []byte, s string) []byte { return append(b, s...) }

// Clone is strings.Clone, for a string of any length.
func Clone(s string) string {
	if len(s) <= copyStep {
		return strings.Clone(s)
	}
	var b strings.Builder
	b.Grow(len(s))
	Write(&b, s)
	return b.String()
}

// Write adds a string of any length to b, which should have room for it.
func Write(b *strings.Builder, s string) {
	for ; len(s) > copyStep; s = s[copyStep:] {
		writeStep(b, s[:copyStep])
	}
	b.WriteString(s)
}

//go:noinline
func writeStep(b *strings.Builder, s string) { b.WriteString(s) }

// AppendChunks is AppendString for a string of that length that comes in parts.
func AppendChunks(b []byte, length int, chunks iter.Seq[string]) []byte {
	b = reserve(AppendSize(b, length), length)
	for chunk := range chunks {
		b = appendLong(b, chunk)
	}
	return b
}
