package keyspace

import (
	"cmp"
	"math"
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A StreamID names an entry of a stream. No entry has the zero ID.
type StreamID struct {
	Ms, Seq uint64
}

// MaxStreamID returns the ID that no other exceeds.
func MaxStreamID() StreamID { return StreamID{math.MaxUint64, math.MaxUint64} }

// Compare orders IDs by Ms, and then by Seq.
func (id StreamID) Compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// Before reports whether id is lower than other.
func (id StreamID) Before(other StreamID) bool { return id.Compare(other) < 0 }

// IsZero reports whether id is 0-0.
func (id StreamID) IsZero() bool { return id == StreamID{} }

// Next returns the lowest ID above id, if there is one.
func (id StreamID) Next() (StreamID, bool) {
	id.Seq++
	if id.Seq == 0 {
		id.Ms++
	}
	return id, !id.IsZero()
}

// Previous returns the highest ID below id, if there is one.
func (id StreamID) Previous() (StreamID, bool) {
	id.Seq--
	if id.Seq == math.MaxUint64 {
		id.Ms--
	}
	return id, id != MaxStreamID()
}

// String gives the form "ms-seq".
func (id StreamID) String() string {
	var buf [41]byte
	return string(strconv.AppendUint(append(strconv.AppendUint(buf[:0], id.Ms, 10), '-'), id.Seq, 10))
}

func (id StreamID) append(b []byte) []byte { return wire.AppendUint(wire.AppendUint(b, id.Ms), id.Seq) }

func readStreamID(r *wire.Reader) StreamID { return StreamID{r.Uint(), r.Uint()} }

// NextAt returns the automatic ID of an entry that follows id, and is added at Unix milliseconds
// now. It reports false if id is the highest.
func (id StreamID) NextAt(now int64) (StreamID, bool) {
	next, ok := id.Next()
	ms := uint64(At(now))
	if ok && ms > next.Ms {
		next = StreamID{Ms: ms}
	}
	return next, ok
}
