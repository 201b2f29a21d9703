package wire

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestNumbersSurviveAtEveryWidth(t *testing.T) {
	for shift := range 64 {
		for _, u := range []uint64{1<<shift - 1, 1 << shift, math.MaxUint64 << shift} {
			r := NewReader(string(AppendInt(AppendUint(nil, u), int64(u))))
			if gotU, gotI := r.Uint(), r.Int(); gotU != u || gotI != int64(u) || r.Finish() != nil {
				t.Errorf("%d and %d come back as %d and %d, %v", u, int64(u), gotU, gotI, r.Err())
			}
		}
	}
}

func TestReaderRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		data string
		read func(*Reader)
	}{
		"a number of 65 bits":     {strings.Repeat("\xff", 9) + "\x02", func(r *Reader) { r.Uint() }},
		"an endless number":       {strings.Repeat("\x80", 20), func(r *Reader) { r.Uint() }},
		"half a number":           {"\x80", func(r *Reader) { r.Int() }},
		"a boolean of 2":          {"\x02", func(r *Reader) { r.Bool() }},
		"a size above its limit":  {"\x10", func(r *Reader) { r.Size(15) }},
		"a count beyond the data": {"\x03ab", func(r *Reader) { r.Count() }},
		"half a string":           {"\x03ab", func(r *Reader) { r.Text() }},
	} {
		r := NewReader(c.data)
		c.read(r)
		first := r.Err()
		if first == nil || r.Uint() != 0 || r.Text() != "" || !errors.Is(r.Finish(), first) {
			t.Errorf("%s: got %v, then %v; want one lasting error, and zero values", name, first, r.Err())
		}
	}
}

// writes keeps each write apart. A ChunkWriter makes one for each chunk.
type writes [][]byte

func (w *writes) Write(b []byte) (int, error) {
	*w = append(*w, bytes.Clone(b))
	return len(b), nil
}

func readAll(stream []byte) (records []string, err error) {
	for c := NewChunkReader(bytes.NewReader(stream)); ; {
		r, err := c.Next()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, r.Text())
	}
}

func TestChunksMustComeInOrder(t *testing.T) {
	want := []string{"short", strings.Repeat("a", chunkTarget), strings.Repeat("b", 2*chunkTarget), "", "last"}
	var chunks writes
	w := NewChunkWriter(&chunks)
	for _, record := range want {
		w.Record(AppendString(nil, record))
	}
	if err := w.Close(); err != nil || len(chunks) != 4 {
		t.Fatalf("got %d chunks, %v; want three and the end", len(chunks), err)
	}
	if got, err := readAll(slices.Concat(chunks...)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.10q, %v; want %.10q", got, err, want)
	}
	for _, order := range [][]int{{1, 2, 3}, {0, 2, 3}, {0, 1, 3}, {0, 1, 2}, {0, 1, 1, 2, 3}, {1, 0, 2, 3}, {3}, {}} {
		var stream []byte
		for _, i := range order {
			stream = append(stream, chunks[i]...)
		}
		if _, err := readAll(stream); err == nil {
			t.Errorf("the chunks %v are accepted", order)
		}
	}
}

// failsOnce is a writer whose first write fails.
type failsOnce struct{ writes int }

func (w *failsOnce) Write(b []byte) (int, error) {
	w.writes++
	if w.writes == 1 {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestAChunkWriterKeepsItsFirstFailure(t *testing.T) {
	var out failsOnce
	w := NewChunkWriter(&out)
	if w.Record(make([]byte, chunkTarget)) || w.Record([]byte{1}) {
		t.Error("Record says to go on")
	}
	err := w.Close()
	if !errors.Is(err, io.ErrShortWrite) || out.writes != 1 {
		t.Errorf("Close returns %v, after %d writes", err, out.writes)
	}
}
