package reply

import (
	"iter"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// Chunked is a bulk string that is given in parts, each a [Bulk] or another Chunked. It shares their
// memory. How a string is divided differs between nodes, and no client can see it.
func Chunked(parts ...Value) Value {
	v := Value{Kind: KindChunked, Items: parts} // Int holds its length
	for i := range parts {
		v.Int += int64(parts[i].TextLen())
	}
	return v
}

// IsBulk reports whether v is a bulk string, whole or in parts.
func (v Value) IsBulk() bool { return v.Kind == KindBulk || v.Kind == KindChunked }

// TextLen is the length of Text, or of all the parts of a Value of KindChunked.
func (v Value) TextLen() int {
	if v.Kind == KindChunked {
		return int(v.Int)
	}
	return len(v.Text)
}

// Chunks yields the text of a bulk string, part by part.
func (v Value) Chunks() iter.Seq[string] {
	return func(yield func(string) bool) { v.visitChunks(yield) }
}

func (v Value) visitChunks(visit func(string) bool) bool {
	if v.Kind != KindChunked {
		return visit(v.Text)
	}
	for i := range v.Items {
		if !v.Items[i].visitChunks(visit) {
			return false
		}
	}
	return true
}

// Joined returns the text of a bulk string. It makes a copy if that is in parts.
func (v Value) Joined() string {
	if v.Kind != KindChunked {
		return v.Text
	}
	var b strings.Builder
	b.Grow(v.TextLen())
	for chunk := range v.Chunks() {
		wire.Write(&b, chunk)
	}
	return b.String()
}
