package chunked

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	chunkSize = 2 << 10
	fanout    = 16
	nodeSize  = fanout * reply.ItemMemory
)

var zeroChunk = string(make([]byte, chunkSize))

// A node holds up to span bytes, in whole chunks. A span is chunkSize times a power of fanout. The node
// is a bulk string, or has children that each span a fanout-th of it. Every child but the last is full.
type node = reply.Value

// spanOf returns the span of the root of a tree of that length.
func spanOf(length int) int {
	span := chunkSize
	for span < length {
		span *= fanout
	}
	return span
}

// children returns the children of n in a new slice. It divides a bulk string without copying it.
func children(n node, span int) []node {
	parts := append(make([]node, 0, fanout), n.Items...)
	for text := n.Text; text != ""; {
		size := min(len(text), span/fanout)
		parts, text = append(parts, reply.Bulk(text[:size])), text[size:]
	}
	return parts
}

// padTree returns a tree with zeros added to reach a length.
func padTree(root node, length int) node {
	span := spanOf(root.TextLen())
	for ; span < length; span *= fanout {
		root = reply.Chunked(root)
	}
	return pad(root, span, length)
}

// pad is padTree for any node. Children that are all zeros share one subtree, so the cost does not
// depend on the length.
func pad(n node, span, length int) node {
	if n.TextLen() == length {
		return n
	}
	if span == chunkSize {
		return reply.Bulk(zeroChunk)
	}
	parts, step := children(n, span), span/fanout
	if last := len(parts) - 1; last >= 0 {
		parts[last] = pad(parts[last], step, min(step, length-last*step))
	}
	var zeros node
	for start := len(parts) * step; start < length; start += step {
		if size := min(step, length-start); size != zeros.TextLen() {
			zeros = pad(node{}, step, size)
		}
		parts = append(parts, zeros)
	}
	return reply.Chunked(parts...)
}

// write returns n with patch at offset. The patch must lie within n. Each chunk gets a copy of its own
// share, because a part of a long patch would keep all of it in memory after the rest is overwritten.
func write(n node, span, offset int, patch string) node {
	if patch == "" {
		return n
	}
	if span == chunkSize {
		return reply.Bulk(overlay(n.Text, offset, patch))
	}
	parts, step := children(n, span), span/fanout
	for i, within := offset/step, offset%step; patch != ""; i, within = i+1, 0 {
		size := min(len(patch), step-within)
		parts[i], patch = write(parts[i], step, within, patch[:size]), patch[size:]
	}
	return reply.Chunked(parts...)
}

// overlay returns a copy of a chunk with patch at offset, and zeros in any gap before it.
func overlay(chunk string, offset int, patch string) string {
	var b strings.Builder
	b.Grow(max(len(chunk), offset+len(patch)))
	b.WriteString(chunk[:min(offset, len(chunk))])
	b.WriteString(zeroChunk[:offset-b.Len()])
	b.WriteString(patch)
	b.WriteString(chunk[min(b.Len(), len(chunk)):])
	return b.String()
}

// slice returns the bytes of a bulk string from start up to end, and shares their memory.
func slice(v reply.Value, start, end int) reply.Value {
	if v.Kind != reply.KindChunked {
		return reply.Bulk(v.Text[start:end])
	}
	if end-start == v.TextLen() {
		return v
	}
	var parts []reply.Value
	for _, part := range v.Items {
		size := part.TextLen()
		if start >= 0 && end <= size {
			return slice(part, start, end)
		}
		if start < size && end > 0 {
			parts = append(parts, slice(part, max(start, 0), min(end, size)))
		}
		start, end = start-size, end-size
	}
	return reply.Chunked(parts...)
}
