package rdbload

import (
	"errors"
	"math"
	"strconv"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// A command ends once it has this many elements or bytes.
const (
	pageElements = 4096
	pageBytes    = 256 << 10
)

// latestFieldDeadline is the latest deadline that Tenure and Redis allow for a field. Valkey allows later ones.
const latestFieldDeadline = 1<<46 - 1

var errLateDeadline = errors.New("the deadline of a field is after the year 4199")

// fieldCountIndex is the position of the count in "HSETEX key PXAT time FIELDS count".
const fieldCountIndex = 5

var addCommands = [...]string{rdb.KindList: "RPUSH", rdb.KindSet: "SADD", rdb.KindSortedSet: "ZADD", rdb.KindHash: "HSET"}

// A collectionWriter gathers the elements of a list, a set, a sorted set or a hash into commands. Neighbouring fields
// share a command only if they share a deadline, so that the fields keep their order.
type collectionWriter struct {
	out      *output
	page     Command
	bytes    int // in page
	count    int // of its elements
	deadline int64
}

func (w *collectionWriter) Element(e rdb.Element) error {
	out, key := w.out, &w.out.key
	if out.hasExpired(e.Deadline) {
		return nil
	}
	key.Elements++
	key.Bytes += int64(len(e.Name) + len(e.Value))
	if e.Deadline != 0 {
		key.Timed++
		key.LastDeadline = max(key.LastDeadline, e.Deadline)
	}
	switch {
	case e.Deadline > latestFieldDeadline:
		out.refuse(errLateDeadline)
	case !out.wanted():
	case key.Kind == rdb.KindHash:
		w.add(e.Deadline, e.Name, e.Value)
	case key.Kind == rdb.KindSortedSet:
		w.add(0, formatScore(e.Score), e.Name)
	default:
		w.add(0, e.Name)
	}
	return out.err
}

// add adds the arguments of one element.
func (w *collectionWriter) add(deadline int64, args ...string) {
	size, limits := Command(args).Size(), w.out.Limits
	if deadline != w.deadline || w.count == pageElements || w.bytes+size > min(pageBytes, limits.Command) || len(w.page)+len(args) > limits.Args {
		w.flush()
	}
	if w.count == 0 {
		w.open(deadline)
	}
	w.page = append(w.page, args...)
	w.bytes += size
	w.count++
}

func (w *collectionWriter) open(deadline int64) {
	key := &w.out.key
	if deadline == 0 {
		w.page = append(w.page, addCommands[key.Kind], key.Name)
	} else { // the highest count holds the place of the real one
		w.page = append(w.page, "HSETEX", key.Name, "PXAT", decimal(deadline), "FIELDS", highestCount)
	}
	w.bytes, w.deadline = w.page.Size(), deadline
}

var highestCount = strconv.Itoa(pageElements)

func (w *collectionWriter) flush() {
	if w.count == 0 {
		return
	}
	if w.deadline != 0 {
		w.page[fieldCountIndex] = strconv.Itoa(w.count)
	}
	w.out.send(w.page)
	w.page, w.count = w.page[:0], 0
}

func (w *collectionWriter) finishCollection() {
	if w.out.key.Kind != rdb.KindString {
		w.flush()
		w.out.sendDeadline()
	}
}

// formatScore returns the shortest text that gives the same score back.
func formatScore(score float64) string {
	switch {
	case math.IsInf(score, 1):
		return "inf"
	case math.IsInf(score, -1):
		return "-inf"
	}
	return strconv.FormatFloat(score, 'g', -1, 64)
}
