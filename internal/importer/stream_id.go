package importer

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// A streamID names an entry of a stream.
type streamID struct{ ms, seq uint64 }

func parseStreamID(text string) (id streamID, ok bool) {
	ms, seq, _ := strings.Cut(text, "-")
	var msErr, seqErr error
	id.ms, msErr = strconv.ParseUint(ms, 10, 64)
	id.seq, seqErr = strconv.ParseUint(seq, 10, 64)
	return id, msErr == nil && seqErr == nil
}

func (id streamID) String() string {
	return strconv.FormatUint(id.ms, 10) + "-" + strconv.FormatUint(id.seq, 10)
}

func (id streamID) before(other streamID) bool {
	return cmp.Or(cmp.Compare(id.ms, other.ms), cmp.Compare(id.seq, other.seq)) < 0
}

// An idRange is the part of a stream, or of a pending list, that is left to read. It includes both ends,
// because Redis 6.0 has no exclusive ranges.
type idRange struct{ from, to streamID }

// advancePast moves the start of the range to just after id, and reports whether any of the range is left.
func (r *idRange) advancePast(id streamID) bool {
	r.from = streamID{id.ms, id.seq + 1}
	if id.seq == math.MaxUint64 {
		r.from.ms++
	}
	return id.before(r.to)
}
