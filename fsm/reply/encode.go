package reply

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// MaxDepth is how deep aggregates may nest in a script's reply. It bounds the stack of
// all that walks one.
const MaxDepth = 120

// maxDepth is the nesting that Decode accepts. It leaves room for a transaction's array.
const maxDepth = MaxDepth + 8

// Append encodes values for the trip from the leader to the node that asked.
func Append(b []byte, values []Value) []byte {
	b = wire.AppendSize(b, len(values))
	for _, v := range values {
		if v.Kind == KindChunked {
			b = wire.AppendChunks(append(b, byte(KindBulk)), v.TextLen(), v.Chunks())
			continue
		}
		if v.Kind == KindPacked {
			v = Array(slices.Collect(v.Unpack())...)
		}
		b = append(b, byte(v.Kind))
		switch v.Kind {
		case KindInt, KindBool:
			b = wire.AppendInt(b, v.Int)
		case KindStatus, KindError, KindBulk, KindDouble, KindVerbatim, KindBigNumber, KindNotYet:
			b = wire.AppendString(b, v.Text)
		case KindArray, KindSet, KindMap, KindPairs, KindPush, KindKeyed:
			b = Append(b, v.Items)
		case KindNull, KindNullArray, KindPacked, KindChunked:
		}
	}
	return b
}

// Decode reads what Append wrote.
func Decode(data []byte) ([]Value, error) {
	r := wire.NewReader(string(data))
	values := Read(r)
	if err := r.Finish(); err != nil {
		return nil, fmt.Errorf("decoding replies: %w", err)
	}
	return values, nil
}

// Read is Decode within a larger format.
func Read(r *wire.Reader) []Value { return decode(r, maxDepth) }

func decode(r *wire.Reader, depth int) []Value {
	if depth == 0 {
		r.Fail(fmt.Errorf("nested deeper than %d", maxDepth))
	}
	n := r.Count()
	if n == 0 {
		return nil
	}
	// Every level may claim all the input, so memory grows only as values are read.
	values := make([]Value, 0, min(n, 1024))
	for len(values) < n && r.Err() == nil {
		values = append(values, Value{})
		v := &values[len(values)-1]
		v.Kind = Kind(r.Size(int(kindCount) - 1))
		switch v.Kind {
		case KindInt, KindBool:
			v.Int = r.Int()
		case KindStatus, KindError, KindBulk, KindDouble, KindVerbatim, KindBigNumber, KindNotYet:
			v.Text = r.Text()
		case KindArray, KindSet, KindMap, KindPairs, KindPush, KindKeyed:
			v.Items = decode(r, depth-1)
		case KindNull, KindNullArray, KindPacked, KindChunked:
		}
	}
	return values
}
