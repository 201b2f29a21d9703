package chunked

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/reply"
)

// PatchesSince yields the patches that turn old into s, with their offsets in ascending order. old must not be
// longer than s. No patch is longer than a chunk, or leaves a gap. The nodes that the two share cost nothing.
func (s String) PatchesSince(old String) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) { visitPatches(old.Reply(), s.Reply(), 0, yield) }
}

// visitPatches takes the bytes from one offset on, as they were and as they are. It reports whether to go on.
func visitPatches(was, is node, offset int, visit func(int, string) bool) bool {
	if isSame(was, is) {
		return true
	}
	if is.TextLen() <= chunkSize {
		skipped, patch := difference(was.Joined(), is.Joined())
		return patch == "" || visit(offset+skipped, patch)
	}
	start := 0
	for _, part := range children(is, spanOf(is.TextLen())) {
		end := start + part.TextLen()
		if !visitPatches(slice(was, min(start, was.TextLen()), min(end, was.TextLen())), part, offset+start, visit) {
			return false
		}
		start = end
	}
	return true
}

// isSame reports whether two nodes share their children, or are equal bulk strings. Go compares strings that
// share their bytes at once.
func isSame(a, b node) bool {
	if a.Kind == reply.KindChunked || b.Kind == reply.KindChunked {
		return len(a.Items) > 0 && len(b.Items) > 0 && &a.Items[0] == &b.Items[0]
	}
	return a.Text == b.Text
}

// difference returns the part of is from its first to its last new byte, and the offset of that.
func difference(was, is string) (offset int, patch string) {
	end := len(is)
	for offset < len(was) && was[offset] == is[offset] {
		offset++
	}
	for offset < end && end <= len(was) && was[end-1] == is[end-1] {
		end--
	}
	return offset, is[offset:end]
}
