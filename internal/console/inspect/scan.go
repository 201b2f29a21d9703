package inspect

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// One call ends its scan at any of these limits.
const (
	maxExamined  = 100_000 // keys that the node compares with the filter
	maxScanned   = 2000    // names that it returns
	maxScanBytes = 1 << 20 // in those names
)

// pageItems is the size of a page of keys, leases or elements.
const pageItems = 100

var (
	keysPart     = part{"keys", "all keys"}
	typePart     = part{"type", "a key's type"}
	bytesPart    = part{"bytes", "a key's memory"}
	deadlinePart = part{"deadline", "deadlines"}
)

// A scan is one call's part of a SCAN of the database.
//
// SCAN cannot limit the bytes of its reply, and one name can have many MiB. But its order is that of
// the names' hashes, so the keys so far are a fair sample of those to come. A scan therefore begins with
// one key, and asks for more as that sample shows them to fit.
type scan struct {
	filter []string // options of SCAN
	cursor uint64
	ended  bool // at the end of the database

	examined, names, bytes int
}

func resumeScan(cursor string, filter ...string) (*scan, error) {
	position, err := parsePosition(cursor)
	return &scan{filter: filter, cursor: position}, err
}

func parsePosition(cursor string) (uint64, error) {
	if cursor == "" {
		return 0, nil
	}
	position, err := strconv.ParseUint(cursor, 10, 64)
	if err != nil {
		return 0, errCursor
	}
	return position, nil
}

var errCursor = fmt.Errorf("%w: the cursor is not one from an earlier result", ErrQuery)

// next returns the next names, if any. The caller has kept so many of those so far, and has room for
// wanted in all. It reports false when the call's part is over.
func (s *scan) next(r *reader, kept, wanted int) (names []string, ok bool) {
	if s.ended || kept >= wanted || s.examined >= maxExamined || s.names >= maxScanned || s.bytes >= maxScanBytes {
		return nil, false
	}
	const growth = 4
	count := max(1, min(growth*s.examined, maxExamined-s.examined,
		s.toFill(kept, wanted), s.toFill(s.names, maxScanned), s.toFill(s.bytes, maxScanBytes)))
	page, ok := r.ask(keysPart, "scan", append([]string{strconv.FormatUint(s.cursor, 10), "count", strconv.Itoa(count)}, s.filter...)...)
	if !ok {
		s.ended = r.err == nil // the user may not scan, so there is nothing to come back for
		return nil, false
	}
	for _, name := range page.item(1).items() {
		names = append(names, name.text())
		s.bytes += len(name.text())
	}
	s.examined, s.names = s.examined+count, s.names+len(names)
	s.cursor, _ = strconv.ParseUint(page.item(0).text(), 10, 64)
	s.ended = s.cursor == 0
	return names, true
}

// toFill estimates how many more keys must be examined for a quantity to reach its limit.
func (s *scan) toFill(used, limit int) int {
	return (limit - used) * s.examined / max(used, 1)
}

// nextCursor is empty at the end.
func (s *scan) nextCursor() string {
	if s.ended {
		return ""
	}
	return strconv.FormatUint(s.cursor, 10)
}

// progress relies on a cursor being a hash, or the high half of one.
func (s *scan) progress() float64 {
	switch {
	case s.ended:
		return 1
	case s.cursor <= math.MaxUint32:
		return float64(s.cursor) / (1 << 32)
	}
	return float64(s.cursor) / (1 << 64)
}

// A foundKey is one that exists, and that the user may read. Its summary has no name yet.
type foundKey struct {
	name string
	KeySummary
	permanent bool // it is known to have no deadline
}

func (k foundKey) summary() KeySummary {
	k.Name = nameOf(k.name)
	return k.KeySummary
}

// lookUp finds the deadline and the memory of each key. It leaves out those that are gone, and those
// to which neither reply shows that the user has access.
func (r *reader) lookUp(names []string) (found []foundKey) {
	requests := make([][2]request, len(names))
	for i, name := range names {
		requests[i] = [2]request{r.queue("pexpiretime", name), r.queue("memory|usage", name)}
	}
	for i, name := range names {
		if r.outcome(requests[i][0]) == rediserr.KeyDenied || r.outcome(requests[i][1]) == rediserr.KeyDenied {
			r.denied.add(keysPart, readAllKeys)
			continue
		}
		deadline, hasDeadline := r.reply(requests[i][0], deadlinePart)
		bytes, hasBytes := r.reply(requests[i][1], bytesPart)
		gone := deadline.integer() == -2 || hasBytes && bytes.isNil()
		if gone || !hasDeadline && !hasBytes {
			continue
		}
		found = append(found, foundKey{name, KeySummary{Bytes: bytes.integer(), Deadline: deadline.deadline()}, deadline.integer() == -1})
	}
	for _, key := range found {
		if key.Deadline > r.now {
			r.learnTime("", key.name)
			break
		}
	}
	return found
}

// withTypes adds each key's type, and leaves out those that have gone meanwhile.
func (r *reader) withTypes(keys []foundKey) (typed []foundKey) {
	requests := make([]request, len(keys))
	for i, key := range keys {
		requests[i] = r.queue("type", key.name)
	}
	for i, key := range keys {
		kind, _ := r.reply(requests[i], typePart)
		key.Type = kind.text()
		if key.Type != noType && r.outcome(requests[i]) != rediserr.Redirected {
			typed = append(typed, key)
		}
	}
	return typed
}
