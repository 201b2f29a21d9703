package reply

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// Packed is an array of bulk strings that are given in one string, each after its length as a varint.
// It shares their memory, whereas [Bulks] takes a Value for each.
func Packed(strings string) Value {
	v := Value{Kind: KindPacked, Text: strings, Int: Framing} // Int holds its Size
	for item := range v.Unpack() {
		v.Int += int64(item.Size())
	}
	return v
}

// Unpack yields the items of a Value of KindPacked.
func (v Value) Unpack() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		r := wire.NewReader(v.Text)
		for r.More() {
			if !yield(Bulk(r.Text())) {
				return
			}
		}
	}
}

// PackedLen counts the items of a Value of KindPacked.
func (v Value) PackedLen() (n int) {
	for range v.Unpack() {
		n++
	}
	return n
}
