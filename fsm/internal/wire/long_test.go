package wire

import (
	"bytes"
	"strings"
	"testing"
)

func TestLongStringsAreCopiedWhole(t *testing.T) {
	for _, n := range []int{copyStep, copyStep + 1, 2 * copyStep, 3*copyStep - 1} {
		s := strings.Repeat("0123456", n)[:n]
		var stream bytes.Buffer
		w := NewChunkWriter(&stream)
		w.Record([]byte{7})
		w.Record(AppendString(nil, s))
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		r, err := NewChunkReader(&stream).Next()
		if err != nil {
			t.Fatal(err)
		}
		if r.Byte() != 7 || r.Text() != s || r.Finish() != nil || Clone(s) != s {
			t.Errorf("%d bytes were not", n)
		}
	}
}
