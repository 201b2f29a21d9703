package keyspace

import (
	"iter"
	"math"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/versions"
)

var streamType = dataType{
	name: "stream", smallEncoding: "stream", largeEncoding: "stream", payload: FieldsPayload, awaited: true, awaitedGone: true,
	since:  versions.Streams.Since(),
	create: func(bool) collection { return newStreamLog() },
}

// A Stream is the stream at one key, as its transaction sees it. A key that does not exist
// reads as an empty stream. Unlike other collections, a stream outlives its last entry.
//
// Reaching an entry, by ID or by index, takes logarithmic time.
type Stream struct {
	tx  *Tx
	key string
}

// A StreamHeader is what a stream remembers of entries that it may no longer have.
type StreamHeader struct {
	LastID     StreamID // which no entry exceeds, and every new one must
	MaxDeleted StreamID // the highest that Delete has removed; at most LastID
	Added      int64    // entries ever; at least the length
}

// A StreamEntry is an ID with fields and their values.
type StreamEntry struct {
	ID     StreamID
	packed string // each field and value after its length, in one allocation
}

func newStreamEntry(id StreamID, fields []string) StreamEntry {
	packed := make([]byte, 0, 256)
	for _, text := range fields {
		packed = wire.AppendString(packed, text)
	}
	return StreamEntry{id, string(packed)}
}

// Count counts the fields and the values.
func (e StreamEntry) Count() (count int) {
	for r := wire.NewReader(e.packed); r.More(); count++ {
		r.Text()
	}
	return count
}

// Fields returns the fields, each followed by its value.
func (e StreamEntry) Fields() []string {
	fields, r := make([]string, e.Count()), wire.NewReader(e.packed)
	for i := range fields {
		fields[i] = r.Text()
	}
	return fields
}

// Packed returns the fields and values, each after its length as a varint.
func (e StreamEntry) Packed() string { return e.packed }

// Size is the bytes of the fields and values, with those of their lengths as varints.
func (e StreamEntry) Size() int { return len(e.packed) }

// Stream returns the stream at key, or ErrWrongType.
func (tx *Tx) Stream(key string) (Stream, error) {
	return Stream{tx, key}, tx.checkType(key, TypeStream)
}

// noStream stands in for the storage of a missing key. It is never changed.
var noStream = newStreamLog()

func (s Stream) open() *streamLog {
	if stored, ok := peek[*streamLog](s.tx, s.key); ok {
		return stored
	}
	return noStream
}

// edit changes the stream's entries, and creates the stream if need be.
func (s Stream) edit(change func(*streamLog)) {
	edit(s.tx, s.key, TypeStream, func(l *streamLog) *streamLog {
		l.begun = true
		change(l)
		return l
	})
}

// editMetadata changes the counters or the groups of a stream that exists. As in Redis that breaks no
// watch, but a client that caches the key hears of it.
func (s Stream) editMetadata(change func(*streamLog)) {
	stored := s.tx.live(s.key)
	s.tx.observer.Written(stored.name())
	s.tx.change(stored, func(b *box) { change(b.coll.(*streamLog)) })
}

func (s Stream) at() effects.Key { return s.tx.at(s.key) }

// Key returns the stream's key.
func (s Stream) Key() string { return s.key }

// Exists reports whether the stream's key exists.
func (s Stream) Exists() bool { return s.open().begun }

// Create makes an empty stream, unless there is one.
func (s Stream) Create() {
	if !s.Exists() {
		s.edit(func(*streamLog) {})
		s.tx.effects.CreateStream(s.at())
	}
}

// Header returns the stream's counters.
func (s Stream) Header() StreamHeader { return s.open().StreamHeader }

// LastID returns the ID that a new entry must exceed.
func (s Stream) LastID() StreamID { return s.open().LastID }

// SetHeader replaces the counters of a stream that exists.
func (s Stream) SetHeader(h StreamHeader) {
	s.editMetadata(func(l *streamLog) { l.StreamHeader = h })
	s.tx.effects.SetStreamHeader(s.at(), h.forReplica())
}

func (h StreamHeader) forReplica() rdb.StreamHeader {
	return rdb.StreamHeader{LastID: rdb.ID(h.LastID), MaxDeleted: rdb.ID(h.MaxDeleted), Added: h.Added}
}

// Len counts the entries.
func (s Stream) Len() int { return s.open().entries.len() }

// Edge returns the entry at one end, if there is any.
func (s Stream) Edge(end End) (StreamEntry, bool) {
	entries := &s.open().entries
	switch {
	case entries.len() == 0:
		return StreamEntry{}, false
	case end == Head:
		return entries.at(0), true
	default:
		return entries.at(entries.len() - 1), true
	}
}

// Get returns the entry with an ID.
func (s Stream) Get(id StreamID) (StreamEntry, bool) {
	s.tx.Spend(SeekWork)
	_, e, found := seek(&s.open().entries, id)
	return e, found
}

// CountBefore counts the entries whose IDs are lower than id.
func (s Stream) CountBefore(id StreamID) int {
	i, _, _ := seek(&s.open().entries, id)
	return i
}

// Walk yields the entries from id, itself included, to one end. They must not change
// meanwhile, but the groups may.
func (s Stream) Walk(id StreamID, towards End) iter.Seq[StreamEntry] {
	entries := &s.open().entries
	i, _, found := seek(entries, id)
	if towards == Head && !found {
		i--
	}
	return metered(s.tx, StepWork, entries.walk(i, towards))
}

// Append adds an entry, whose ID exceeds LastID, and creates the stream if need be.
// Each of the fields is followed by its value.
func (s Stream) Append(id StreamID, fields []string) {
	s.edit(func(l *streamLog) {
		l.add(id, fields)
		l.LastID, l.Added = id, min(l.Added, math.MaxInt64-1)+1
	})
	s.tx.effects.AddEntry(s.at(), rdb.ID(id), fields)
}

// Delete removes an entry, and reports whether there was one. A group in which it is pending keeps it
// pending.
func (s Stream) Delete(id StreamID) bool {
	i, _, found := seek(&s.open().entries, id)
	if found {
		s.edit(func(l *streamLog) {
			l.drop(i, i+1)
			if l.MaxDeleted.Before(id) {
				l.MaxDeleted = id
			}
		})
		s.tx.effects.DeleteEntry(s.at(), rdb.ID(id))
	}
	return found
}

// TrimAcknowledged removes entries that exist. They are, in order, all those up to the last of them that every group has
// read and acknowledged. Like Trim, and unlike Delete, it leaves MaxDeleted as it is.
func (s Stream) TrimAcknowledged(ids []StreamID) {
	var trimmed []rdb.ID
	var header StreamHeader
	for _, id := range ids {
		i := s.CountBefore(id)
		s.edit(func(l *streamLog) {
			l.drop(i, i+1)
			header = l.StreamHeader
		})
		if s.tx.effects.IsOn() {
			trimmed = append(trimmed, rdb.ID(id))
		}
	}
	if len(trimmed) > 0 {
		s.tx.effects.TrimAcknowledged(s.at(), trimmed, header.forReplica())
	}
}

// Trim removes the oldest entries. There must be at least count.
func (s Stream) Trim(count int) {
	if count > 0 {
		s.tx.Spend(SkipWork.Times(count))
		s.edit(func(l *streamLog) {
			l.drop(0, count)
			s.tx.effects.TrimStream(s.at(), l.entries.len())
		})
	}
}
