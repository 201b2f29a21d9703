package command

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// How held expiries are stored: in memory, in snapshots and in backups. docs/storage.md
// describes the records.

// packExpiry appends all that the feed's entry needs, except for the key.
func packExpiry(b []byte, e fedExpiry) []byte {
	b = wire.AppendUint(append(b, byte(e.Type)), uint64(e.Deadline))
	b = wire.AppendUint(wire.AppendSize(b, e.keyLength), uint64(e.maxLen))
	b = wire.AppendBool(wire.AppendBool(b, e.withValues), e.Element != nil)
	switch {
	case e.Element != nil && e.withValues:
		return packElement(b, e.Type, *e.Element)
	case e.Element != nil:
		return wire.AppendString(b, e.Element.Name)
	case !e.withValues:
		return b
	case e.Type == keyspace.TypeString:
		return wire.AppendString(b, e.Value)
	}
	// Each element follows a true. Its JSON is longer than its text, so those beyond
	// maxFedCollection would be left out of the entry in any case.
	text := 0
	for element := range e.Elements {
		text += 1 + len(element.Name) + len(element.Value) + len(element.Fields) + Args(element.Fields).size()
		if text > maxFedCollection {
			break
		}
		b = packElement(wire.AppendBool(b, true), e.Type, element)
	}
	return wire.AppendBool(wire.AppendBool(b, false), text > maxFedCollection)
}

func packElement(b []byte, t keyspace.Type, e keyspace.Element) []byte {
	b = wire.AppendString(b, e.Name)
	switch t {
	case keyspace.TypeHash:
		b = wire.AppendString(b, e.Value)
	case keyspace.TypeSortedSet:
		b = wire.AppendUint(b, math.Float64bits(e.Score))
	case keyspace.TypeStream:
		b = wire.AppendSize(b, len(e.Fields))
		for _, text := range e.Fields {
			b = wire.AppendString(b, text)
		}
	default:
	}
	return b
}

// unpackExpiry reads what packExpiry wrote.
func unpackExpiry(packed string) (e fedExpiry, err error) {
	r := wire.NewReader(packed)
	e.Type, e.Deadline = keyspace.Type(r.Size(int(keyspace.TypeStream))), keyspace.Deadline(r.Size(math.MaxInt))
	e.keyLength, e.maxLen = r.Size(math.MaxInt), int64(r.Size(math.MaxInt))
	e.withValues = r.Bool()
	switch isElement := r.Bool(); {
	case isElement && e.withValues:
		e.Element = new(unpackElement(r, e.Type))
	case isElement:
		e.Element = &keyspace.Element{Name: r.Text()}
	case !e.withValues:
	case e.Type == keyspace.TypeString:
		e.Value = r.Text()
	default:
		var elements []keyspace.Element
		for r.Bool() && r.Err() == nil {
			elements = append(elements, unpackElement(r, e.Type))
		}
		e.Elements, e.partial = slices.Values(elements), r.Bool()
	}
	return e, r.Finish()
}

func unpackElement(r *wire.Reader, t keyspace.Type) keyspace.Element {
	e := keyspace.Element{Name: r.Text()}
	switch t {
	case keyspace.TypeHash:
		e.Value = r.Text()
	case keyspace.TypeSortedSet:
		e.Score = math.Float64frombits(r.Uint())
		if math.IsNaN(e.Score) {
			r.Fail(errors.New("a score is not a number"))
		}
	case keyspace.TypeStream:
		e.Fields = make([]string, r.Count())
		for i := range e.Fields {
			e.Fields[i] = r.Text()
		}
	default:
	}
	return e
}

// records counts those that encode writes.
func (h *heldExpiries) records() (count int) {
	for _, q := range h.queues {
		count += 1 + q.keys.Len() + q.expiries.Len()
	}
	return count
}

// encode writes each feed, then its keys in order, and then its expiries, which name their
// keys by rank.
func (h *heldExpiries) encode(w *wire.ChunkWriter) (err error) {
	var buf []byte
	emit := func(record []byte) bool {
		if err == nil {
			buf, err = record[:0], w.Record(record)
		}
		return err == nil
	}
	for _, q := range h.queues {
		emit(wire.AppendString(wire.AppendSize(append(buf, tagHeldFeed), q.feed.db), q.feed.key))
		ranks := make(map[string]int, q.keys.Len())
		q.keys.Scan(func(name string, _ heldKey) bool {
			ranks[name] = len(ranks)
			return emit(wire.AppendString(append(buf, tagHeldKey), name))
		})
		q.expiries.Scan(func(_ uint64, e heldExpiry) bool {
			return emit(wire.AppendString(wire.AppendSize(append(buf, tagHeldExpiry), ranks[e.key]), e.packed))
		})
	}
	return err
}

// load adds a record that encode wrote, whose tag has been read.
func (h *heldExpiries) load(tag byte, r *wire.Reader) {
	var err error
	switch last := len(h.queues) - 1; {
	case tag == tagHeldFeed:
		err = h.loadFeed(feedID{r.Size(Databases - 1), r.Text()})
	case tag == tagHeldKey && last >= 0:
		h.intern(h.queues[last], r.Text())
	case tag == tagHeldExpiry && last >= 0:
		err = h.loadExpiry(h.queues[last], r.Size(math.MaxInt), r.Text())
	default:
		err = fmt.Errorf("a record of kind %d is out of place among the held expiries", tag)
	}
	if err != nil {
		r.Fail(err)
	}
}

func (h *heldExpiries) loadFeed(id feedID) error {
	i, _ := h.search(id)
	if i < len(h.queues) || len(id.key) > maxPolicyName {
		return fmt.Errorf("the held expiries of the feed %.64q are out of place", id.key)
	}
	h.queue(id)
	return nil
}

func (h *heldExpiries) loadExpiry(q *heldQueue, rank int, packed string) error {
	_, key, found := q.keys.GetAt(rank)
	if !found {
		return fmt.Errorf("a held expiry has no key number %d", rank)
	}
	if _, err := unpackExpiry(packed); err != nil {
		return fmt.Errorf("a held expiry of the key %.64q: %w", key.name, err)
	}
	h.add(q, key, strings.Clone(packed))
	return nil
}

// checkLoaded fails if a feed was named without any expiry.
func (h *heldExpiries) checkLoaded() error {
	for _, q := range h.queues {
		if q.expiries.Len() == 0 {
			return fmt.Errorf("the feed %.64q lacks its held expiries", q.feed.key)
		}
	}
	return nil
}

// outline keeps only what later records can need. It serves to verify a backup of any size.
func (h *heldExpiries) outline() {
	for _, q := range h.queues {
		for q.expiries.Len() > 1 {
			q.expiries.PopMin()
		}
	}
}
