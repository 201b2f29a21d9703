package hll

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxSparseSize = 3000 // with the header
	maxSparseRank = 32
	maxRankRun    = 4
	maxShortZeros = 64

	rankFlag      = 0x80
	longZerosFlag = 0x40
)

var errNeedsDense = errors.New("the sparse encoding cannot hold the change")

// A run is some neighbouring registers of equal rank.
type run struct {
	rank   uint8
	length int
	size   int // of its encoding
}

// readRun decodes the run at offset. It reports false if there is none, or half of one.
func readRun[T string | []byte](body T, offset int) (run, bool) {
	if offset >= len(body) {
		return run{}, false
	}
	switch first := body[offset]; {
	case first&rankFlag != 0:
		return run{first&^rankFlag>>2 + 1, int(first&3) + 1, 1}, true
	case first&longZerosFlag == 0:
		return run{0, int(first) + 1, 1}, true
	case offset+1 < len(body):
		return run{0, int(first&^longZerosFlag)<<8 + int(body[offset+1]) + 1, 2}, true
	}
	return run{}, false
}

// appendRun encodes a run, unless it is empty.
func appendRun(b []byte, rank uint8, length int) []byte {
	switch {
	case length == 0:
		return b
	case rank > 0:
		return append(b, rankFlag|(rank-1)<<2|byte(length-1))
	case length <= maxShortZeros:
		return append(b, byte(length-1))
	}
	return append(b, longZerosFlag|byte((length-1)>>8), byte(length-1))
}

// Runs describes the runs of a sparse sketch as PFDEBUG DECODE does. It fails with [ErrNotSparse].
func (s Sketch) Runs() (string, error) {
	if s.IsDense() {
		return "", ErrNotSparse
	}
	var words []string
	for offset := HeaderSize; offset < len(s.text); {
		r, ok := readRun(s.text, offset)
		switch {
		case !ok:
			return "", ErrCorrupt
		case r.rank > 0:
			words = append(words, fmt.Sprintf("v:%d,%d", r.rank, r.length))
		case r.size == 1:
			words = append(words, fmt.Sprint("z:", r.length))
		default:
			words = append(words, fmt.Sprint("Z:", r.length))
		}
		offset += r.size
	}
	return strings.Join(words, " "), nil
}

// A position is where a run begins, in the bytes and among the registers.
type position struct{ offset, index int }

// bookmarkSpacing is the number of registers from one bookmark to the next.
const bookmarkSpacing = 256

// A runList is the body of a sparse sketch that is being edited.
//
// The same registers can be divided into runs in many ways. Redis's bytes depend on the order of the changes,
// so a runList divides and joins runs exactly when Redis does, and never tidies them further.
type runList struct {
	bytes []byte
	// bookmarks spare a call with many elements a search from the start for each. Bookmark i is
	// zero, or a run that lies wholly before register i*bookmarkSpacing.
	bookmarks [RegisterCount/bookmarkSpacing + 1]position
}

// find returns the run that holds a register, and the offset of the run before it, or 0 if there is none.
func (l *runList) find(index int) (r run, at position, previous int, err error) {
	for i := index / bookmarkSpacing; i > 0 && at.offset == 0; i-- {
		at = l.bookmarks[i]
	}
	for {
		r, ok := readRun(l.bytes, at.offset)
		if !ok {
			return r, at, 0, ErrCorrupt
		}
		end := at.index + r.length
		if index < end {
			return r, at, previous, nil
		}
		l.bookmarks[(end+bookmarkSpacing-1)/bookmarkSpacing] = at
		previous, at = at.offset, position{at.offset + r.size, end}
	}
}

// raise sets a register to rank, unless it is that high already. It fails with errNeedsDense or ErrCorrupt.
func (l *runList) raise(index int, rank uint8) (raised bool, err error) {
	if rank > maxSparseRank {
		return false, errNeedsDense
	}
	old, at, previous, err := l.find(index)
	if err != nil || old.rank >= rank {
		return false, err
	}
	before := index - at.index
	runs := appendRun(make([]byte, 0, 5), old.rank, before)
	runs = appendRun(runs, rank, 1)
	runs = appendRun(runs, old.rank, old.length-before-1)
	if growth := len(runs) - old.size; growth > 0 && HeaderSize+len(l.bytes)+growth > maxSparseSize {
		return false, errNeedsDense
	}
	l.replace(at.offset, old.size, runs)
	l.join(previous)
	return true, nil
}

// join joins neighbouring runs of one rank, other than zeros. It takes five steps from offset, each of
// which either joins two runs or passes one.
func (l *runList) join(offset int) {
	const steps = 5
	for range steps {
		left, ok := readRun(l.bytes, offset)
		if !ok {
			return
		}
		right, _ := readRun(l.bytes, offset+left.size)
		length := left.length + right.length
		if left.rank > 0 && left.rank == right.rank && length <= maxRankRun {
			l.replace(offset, left.size+right.size, appendRun(make([]byte, 0, 1), left.rank, length))
		} else {
			offset += left.size
		}
	}
}

// replace puts runs in place of the size bytes at offset. Both must cover the same registers.
func (l *runList) replace(offset, size int, runs []byte) {
	l.bytes = slices.Replace(l.bytes, offset, offset+size, runs...)
	for i := range l.bookmarks {
		switch mark := &l.bookmarks[i]; {
		case mark.offset >= offset+size:
			mark.offset += len(runs) - size
		case mark.offset >= offset:
			*mark = position{}
		}
	}
}
