package feed

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// This file encodes held expiries, for memory, snapshots and backups. docs/storage.md describes the
// records.

// Each record begins with a tag. The numbers follow those of a backup's other records.
const (
	tagFeed byte = iota + 5
	tagKey
	tagExpiry
)

// IsRecordTag reports whether a record with that tag is for [Held.Load].
func IsRecordTag(tag byte) bool { return tagFeed <= tag && tag <= tagExpiry }

// packExpiry appends all that the feed's entry needs, except for the key.
func packExpiry(b []byte, e Expiry) []byte {
	b = wire.AppendUint(append(b, byte(e.Type)), uint64(e.Deadline))
	b = wire.AppendUint(wire.AppendSize(b, e.keyLength), uint64(e.MaxLen))
	b = wire.AppendBool(wire.AppendBool(b, e.withValues), e.Element != nil)
	switch {
	case e.Element != nil && e.withValues:
		return packElement(b, e.Type, *e.Element)
	case e.Element != nil:
		return wire.AppendString(b, e.Element.Name)
	case !e.withValues:
		return b
	case e.Type == keyspace.TypeString:
		return e.Value.Encode(b)
	}
	// Each element follows the flag true. An element's JSON is longer than its text, so the elements
	// beyond maxCollection bytes of text would be left out of the entry in any case.
	text := 0
	for element := range e.Elements {
		text += 1 + len(element.Name) + len(element.Value) + len(element.Fields) + totalLength(element.Fields)
		if text > maxCollection {
			break
		}
		b = packElement(wire.AppendBool(b, true), e.Type, element)
	}
	return wire.AppendBool(wire.AppendBool(b, false), text > maxCollection)
}

func packElement(b []byte, t keyspace.Type, e keyspace.Element) []byte {
	b = wire.AppendString(b, e.Name)
	switch t.Payload() {
	case keyspace.ValuePayload:
		b = wire.AppendString(b, e.Value)
	case keyspace.ScorePayload:
		b = wire.AppendUint(b, math.Float64bits(e.Score))
	case keyspace.FieldsPayload:
		b = wire.AppendSize(b, len(e.Fields))
		for _, text := range e.Fields {
			b = wire.AppendString(b, text)
		}
	default:
	}
	return b
}

// unpackExpiry reads what packExpiry wrote.
func unpackExpiry(packed string) (e Expiry, err error) {
	r := wire.NewReader(packed)
	e.Type, e.Deadline = keyspace.Type(r.Size(math.MaxUint8)), keyspace.Deadline(r.Size(math.MaxInt))
	if !e.Type.IsKnown() {
		return e, fmt.Errorf("unknown type %d", e.Type)
	}
	e.keyLength, e.MaxLen = r.Size(math.MaxInt), int64(r.Size(math.MaxInt))
	e.withValues = r.Bool()
	isElement := r.Bool()
	switch {
	case isElement && e.withValues:
		e.Element = new(unpackElement(r, e.Type))
	case isElement:
		e.Element = &keyspace.Element{Name: r.Text()}
	case !e.withValues:
	case e.Type == keyspace.TypeString:
		e.Value = chunked.Of(r.Text())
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
	switch t.Payload() {
	case keyspace.ValuePayload:
		e.Value = r.Text()
	case keyspace.ScorePayload:
		e.Score = math.Float64frombits(r.Uint())
		if math.IsNaN(e.Score) {
			r.Fail(errors.New("a score is not a number"))
		}
	case keyspace.FieldsPayload:
		e.Fields = make([]string, r.Count())
		for i := range e.Fields {
			e.Fields[i] = r.Text()
		}
	default:
	}
	return e
}

// Records counts the records that Encode writes.
func (h *Held) Records() (count int) {
	for _, q := range h.queues {
		count += 1 + q.keys.Len() + q.expiries.Len()
	}
	return count
}

// Encode writes each feed, then its keys in order, and then its expiries, which name their
// keys by rank.
func (h *Held) Encode(w *wire.ChunkWriter) {
	var buf []byte
	emit := func(record []byte) bool {
		buf = record[:0]
		return w.Record(record)
	}
	for _, q := range h.queues {
		emit(wire.AppendString(wire.AppendSize(append(buf, tagFeed), q.feed.DB), q.feed.Key))
		ranks := make(map[string]int, q.keys.Len())
		q.keys.Scan(func(name string, _ heldKey) bool {
			ranks[name] = len(ranks)
			return emit(wire.AppendString(append(buf, tagKey), name))
		})
		q.expiries.Scan(func(_ uint64, e heldExpiry) bool {
			return emit(wire.AppendString(wire.AppendSize(append(buf, tagExpiry), ranks[e.key]), e.packed))
		})
	}
}

// Load adds a record that Encode wrote, whose tag has been read.
func (h *Held) Load(tag byte, r *wire.Reader) {
	var err error
	last := len(h.queues) - 1
	switch {
	case tag == tagFeed:
		err = h.loadFeed(ID{r.Size(keyspace.Databases - 1), r.Text()})
	case tag == tagKey && last >= 0:
		h.intern(h.queues[last], r.Text())
	case tag == tagExpiry && last >= 0:
		err = h.loadExpiry(h.queues[last], r.Size(math.MaxInt), r.Text())
	default:
		err = fmt.Errorf("a record of kind %d is out of place among the held expiries", tag)
	}
	if err != nil {
		r.Fail(err)
	}
}

func (h *Held) loadFeed(id ID) error {
	i, _ := h.search(id)
	if i < len(h.queues) || len(id.Key) > policy.MaxName {
		return fmt.Errorf("the held expiries of the feed %.64q are out of place", id.Key)
	}
	h.queue(id)
	return nil
}

func (h *Held) loadExpiry(q *heldQueue, rank int, packed string) error {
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

// CheckLoaded fails if a feed was named without any expiry.
func (h *Held) CheckLoaded() error {
	for _, q := range h.queues {
		if q.expiries.Len() == 0 {
			return fmt.Errorf("the feed %.64q lacks its held expiries", q.feed.Key)
		}
	}
	return nil
}

// Outline drops all that later records cannot refer to. That lets a backup of any size be verified in
// little memory.
func (h *Held) Outline() {
	for _, q := range h.queues {
		for q.expiries.Len() > 1 {
			q.expiries.PopMin()
		}
	}
}
