package command

import (
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// A sortPattern follows BY or GET. It names a string, "prefix*suffix", or a field of a hash,
// "prefix*suffix->field", where an element takes the place of the star. "#" is the element itself.
type sortPattern struct {
	isElement, hasStar    bool
	prefix, suffix, field string
}

func parseSortPattern(text string) (p sortPattern) {
	p.isElement = text == "#"
	p.prefix, p.suffix, p.hasStar = strings.Cut(text, "*")
	if suffix, field, _ := strings.Cut(p.suffix, "->"); field != "" {
		p.suffix, p.field = suffix, field
	}
	return p
}

// lookupBytes is what each use of a pattern counts for, besides the name and the value. It decides
// whether a write fails, so it must not change.
const lookupBytes = 64

// sortLookups follows the patterns of one SORT. Its elements times its patterns can be far more than all
// the data, so their names and values together must fit in [Tx.ReplyMemory].
type sortLookups struct {
	tx          *Tx
	used, limit int
}

func newSortLookups(tx *Tx) *sortLookups { return &sortLookups{tx: tx, limit: tx.ReplyMemory()} }

// getAll passes the result of each GET for each element to visit, or without a GET the elements.
func (l *sortLookups) getAll(patterns []sortPattern, elements []string, visit func(value chunked.String, found bool)) error {
	for _, element := range elements {
		if len(patterns) == 0 {
			visit(chunked.Of(element), true)
		}
		for _, p := range patterns {
			value, found, err := l.find(p, element)
			if err != nil {
				return err
			}
			visit(value, found)
		}
	}
	return nil
}

// find returns the value that a pattern names for an element. A key of another type counts as missing.
func (l *sortLookups) find(p sortPattern, element string) (value chunked.String, found bool, err error) {
	if err := l.use(lookupBytes + len(p.prefix) + len(element) + len(p.suffix) + len(p.field)); err != nil {
		return value, false, err
	}
	if !p.hasStar {
		if p.isElement {
			value = chunked.Of(element)
		}
		return value, p.isElement, nil
	}
	value, found = l.read(p.prefix+element+p.suffix, p.field)
	return value, found, l.use(value.Len())
}

// read only hides what is overdue. To delete it would be a write to a key that the command does not name.
func (l *sortLookups) read(key, field string) (chunked.String, bool) {
	l.tx.AllowWrites(false)
	defer l.tx.AllowWrites(l.tx.spec.IsLogged())
	if field == "" {
		item, ok := l.tx.Lookup(key)
		return item.Value, ok && item.Type == keyspace.TypeString
	}
	h, err := l.tx.Hash(key)
	if err != nil {
		return chunked.String{}, false
	}
	f, ok := h.Get(field)
	return chunked.Of(f.Value), ok
}

// use counts bytes that are about to be copied or put in the reply.
func (l *sortLookups) use(bytes int) error {
	l.used += bytes
	if l.used > l.limit {
		return fmt.Errorf("ERR the keys and values that BY and GET name are larger than the limit of %d MiB", l.limit>>20)
	}
	l.tx.Spend(keyspace.StepWork + keyspace.CopyWork(bytes))
	return nil
}
