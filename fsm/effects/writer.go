package effects

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// A writer builds the [Stream] of one reader.
type writer struct {
	reader   rdb.Release
	maxBytes int

	out []byte
	err error // after which nothing is written
	db  int   // that is selected, unless out is empty

	groupStart int // in out
	groupLen   int // in commands
	run        run
}

// anyDB stands for the database of a command that needs none.
const anyDB = -1

// fail gives up on the entry. The first cause is kept.
func (w *writer) fail(err error) {
	if w.err == nil {
		*w = writer{reader: w.reader, err: err}
	}
}

// require fails unless the reader has a feature that came with those releases. It reports whether to go on.
func (w *writer) require(k Key, what string, since ...rdb.Release) bool {
	if w.err == nil && !w.reader.Has(since...) {
		w.fail(&UnsupportedError{w.reader, what, fmt.Sprintf("key %.128q of database %d", k.Name, k.DB)})
	}
	return w.err == nil
}

// hasRoom fails unless that many more bytes are within the bound. It reports whether to go on.
func (w *writer) hasRoom(bytes int) bool {
	if bytes > w.maxBytes-len(w.out)-len(w.run.args) {
		w.fail(ErrTooLarge)
	}
	return w.err == nil
}

// command writes one that is not joined with others.
func (w *writer) command(db int, args ...string) {
	w.endRun()
	if w.hasRoom(textSize(args)) {
		w.begin(db, len(args))
		w.out = appendBulks(w.out, args...)
	}
}

// begin starts a command of that many arguments.
func (w *writer) begin(db, args int) {
	if len(w.out) == 0 || db != anyDB && db != w.db {
		w.db = max(db, 0)
		w.out = appendBulks(appendHeader(w.out, '*', 2), "SELECT", strconv.Itoa(w.db))
	}
	if w.groupLen == 0 {
		w.groupStart = len(w.out)
	}
	w.groupLen++
	w.out = appendHeader(w.out, '*', args)
}

func (w *writer) endGroup() {
	const multi, exec = "*1\r\n$5\r\nMULTI\r\n", "*1\r\n$4\r\nEXEC\r\n"
	w.endRun()
	if w.groupLen > 1 {
		w.out = append(slices.Insert(w.out, w.groupStart, []byte(multi)...), exec...)
	}
	w.groupLen = 0
	w.hasRoom(0) // which now counts the framing too
}

func textSize(args []string) (bytes int) {
	for _, arg := range args {
		bytes += len(arg)
	}
	return bytes
}

func appendHeader(b []byte, kind byte, length int) []byte {
	return append(strconv.AppendInt(append(b, kind), int64(length), 10), "\r\n"...)
}

func appendBulks(b []byte, args ...string) []byte {
	for _, arg := range args {
		b = append(append(appendHeader(b, '$', len(arg)), arg...), "\r\n"...)
	}
	return b
}

func decimal[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }
