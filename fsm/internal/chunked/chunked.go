// Package chunked holds the value of a string key, in a form that is cheap to change in part.
//
// A [String] never changes. [String.Patch] returns another one, which shares all but a few chunks with
// it. So a snapshot, a copy of the key and a reply can each keep a String without copying it.
//
// # Layout
//
// A String that was stored whole is one Go string. The first patch makes it the root of a tree, and a
// patch divides only the nodes on its own path. Each level of the tree divides its span into
// equal parts, so an offset leads straight to its chunk. The last bytes are kept beside the tree,
// so that most appends do not touch it.
//
// The nodes are of type [reply.Value]. That makes the tree a valid reply as it is, and a read of the
// whole string takes constant time and memory.
//
// # Memory
//
// The chunks that were never patched are parts of the string that was stored, and keep all of it
// in memory. A String never shrinks, so it holds at most twice its length, and 3% for the nodes.
package chunked

import (
	"iter"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A String is a sequence of bytes. The zero String is empty.
type String struct {
	tree *reply.Value // nil, or the first bytes, in whole chunks
	tail string       // the rest; shorter than a chunk if there is a tree
}

// Of returns a String that shares the memory of s.
func Of(s string) String { return String{tail: s} }

// Len counts the bytes.
func (s String) Len() int {
	if s.tree == nil {
		return len(s.tail)
	}
	return s.tree.TextLen() + len(s.tail)
}

// Reply returns s as a bulk string, without copying it.
func (s String) Reply() reply.Value {
	if s.tree == nil {
		return reply.Bulk(s.tail)
	}
	return reply.Chunked(*s.tree, reply.Bulk(s.tail))
}

// Chunks yields the bytes in order.
func (s String) Chunks() iter.Seq[string] { return s.Reply().Chunks() }

// String returns the bytes in one piece, which takes a copy if s has several.
func (s String) String() string {
	if s.tree == nil {
		return s.tail
	}
	return s.Reply().Joined()
}

// Equal reports whether s has the same bytes as other.
func (s String) Equal(other string) bool {
	if s.Len() != len(other) {
		return false
	}
	for chunk := range s.Chunks() {
		if !strings.HasPrefix(other, chunk) {
			return false
		}
		other = other[len(chunk):]
	}
	return true
}

// Encode appends what [wire.AppendString] would.
func (s String) Encode(b []byte) []byte {
	if s.tree == nil {
		return wire.AppendString(b, s.tail)
	}
	return wire.AppendChunks(b, s.Len(), s.Chunks())
}

// Slice returns the bytes from start up to end as a bulk string, in logarithmic time. They must lie
// within s. The result may keep all of s in memory.
func (s String) Slice(start, end int) reply.Value { return slice(s.Reply(), start, end) }

// Copy is like Slice, but returns a copy.
func (s String) Copy(start, end int) string {
	part := s.Slice(start, end)
	if part.Kind == reply.KindChunked {
		return part.Joined()
	}
	return wire.Clone(part.Text)
}

// Patch returns s with a copy of patch at offset, and zeros in any gap before it.
func (s String) Patch(offset int, patch string) String {
	end := offset + len(patch)
	inTree := wholeChunks(max(s.Len(), end))
	if offset < inTree || inTree != s.Len()-len(s.tail) {
		root, tail := s.treeOf(inTree)
		if offset < inTree {
			size := min(end, inTree) - offset
			root, offset, patch = write(root, spanOf(inTree), offset, patch[:size]), inTree, patch[size:]
		}
		s = String{new(root), tail}
	}
	if end > inTree {
		s.tail = overlay(s.tail, offset-inTree, patch)
	}
	return s
}

// treeOf returns the bytes of s as a tree of that length, padded if need be, and those that are left over.
func (s String) treeOf(length int) (root node, tail string) {
	if s.tree != nil {
		root, tail = *s.tree, s.tail
	} else {
		whole := wholeChunks(len(s.tail))
		root, tail = reply.Bulk(s.tail[:whole]), s.tail[whole:]
	}
	if root.TextLen() == length {
		return root, tail
	}
	return write(padTree(root, length), spanOf(length), root.TextLen(), tail), ""
}

// wholeChunks rounds a length down to a multiple of chunkSize.
func wholeChunks(length int) int { return length - length%chunkSize }

// PatchBytes returns about the memory that Patch allocates for a patch of that size.
func (s String) PatchBytes(offset, size int) int {
	length := max(s.Len(), offset+size)
	if inTree := wholeChunks(length); offset >= inTree && inTree <= s.Len() {
		return length - inTree
	}
	path := chunkSize
	for span := chunkSize; span < length; span *= fanout {
		path += nodeSize
	}
	paths := 1
	if offset/chunkSize != (offset+size-1)/chunkSize {
		paths++
	}
	if wholeChunks(length) > s.Len() {
		paths += 4 // three to pad the tree, and one to move the tail into it
	}
	return paths*path + size + size/32
}
