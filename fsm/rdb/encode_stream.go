package rdb

import (
	"cmp"
	"encoding/binary"
	"iter"
)

// A Stream is a stream that is to be written.
type Stream struct {
	Header  StreamHeader
	Entries iter.Seq[Entry] // in the order of IDs
	Groups  Items[StreamGroup]

	ReceiptLimits ReceiptLimits  // zero for Redis's defaults
	Receipts      Items[Receipt] // those of one producer together, oldest first
	ReceiptCounts ReceiptCounts
}

// A StreamGroup is a group of a [Stream]. Each pending entry is either owned or nacked.
type StreamGroup struct {
	Group
	Pending   Items[Pending]
	Consumers Items[StreamConsumer]
	Nacked    Items[ID] // in the order in which they are to be claimed
}

// A StreamConsumer is a consumer of a [StreamGroup].
type StreamConsumer struct {
	Consumer
	Owned Items[ID]
}

func (s Stream) typeFor(reader Version) (Type, error) {
	needed := s.oldestType()
	if needed == typeStreamNacks && !reader.Reads(needed.since()) {
		return 0, errCannotHold("pending entries without a consumer", reader)
	}
	for _, t := range [...]Type{typeStreamNacks, typeStreamReceipts, typeStreamActive, typeStreamCounters, typeStream} {
		if t <= needed && reader.Reads(t.since()) {
			return t, nil
		}
	}
	return 0, errCannotHold("streams", reader)
}

// Fits reports whether a reader of that version would load the stream as it is.
func (s Stream) Fits(reader Version) bool { return reader.Reads(s.oldestType().since()) }

// oldestType returns the first layout from which Redis would load the stream as it is.
func (s Stream) oldestType() Type {
	t := typeStream
	need := func(later Type, needed bool) {
		if needed {
			t = max(t, later)
		}
	}
	need(typeStreamCounters, s.Header.Length == 0) // or Redis takes the highest ID for the first
	need(typeStreamCounters, s.Header.Added != s.Header.Length || s.Header.MaxDeleted != ID{})
	need(typeStreamReceipts, s.Receipts.Len > 0 || s.ReceiptCounts != ReceiptCounts{} || s.receiptLimits() != defaultReceiptLimits)
	for g := range s.Groups.Each() {
		need(typeStreamCounters, g.Read != s.Header.impliedRead(g.Delivered))
		need(typeStreamNacks, g.Nacked.Len > 0)
		for c := range g.Consumers.Each() {
			need(typeStreamActive, c.Active != c.Seen)
		}
	}
	return t
}

func (s Stream) receiptLimits() ReceiptLimits { return cmp.Or(s.ReceiptLimits, defaultReceiptLimits) }

func (s Stream) encode(e *Encoder, t Type) {
	entries := Items[Entry]{int(s.Header.Length), s.Entries}
	e.Length(e.countNodes(entries))
	e.nodes(entries)
	e.streamHeader(s.Header, t)
	for g := range s.Groups.counted(e) {
		e.group(g, t)
	}
	if t >= typeStreamReceipts {
		e.Length(uint64(s.receiptLimits().Duration))
		e.Length(uint64(s.receiptLimits().MaxSize))
		e.receipts(s.Receipts)
		e.Length(uint64(s.ReceiptCounts.Added))
		e.Length(uint64(s.ReceiptCounts.Duplicates))
	}
}

func (e *Encoder) streamHeader(h StreamHeader, t Type) {
	e.Length(uint64(h.Length))
	e.id(h.LastID)
	if t >= typeStreamCounters {
		e.id(h.FirstID)
		e.id(h.MaxDeleted)
		e.Length(uint64(h.Added))
	}
}

func (e *Encoder) group(g StreamGroup, t Type) {
	e.Text(g.Name)
	e.id(g.Delivered)
	if t >= typeStreamCounters {
		e.Length(uint64(g.Read))
	}
	for p := range g.Pending.counted(e) {
		e.rawID(p.ID)
		e.Millis(p.DeliveredAt)
		e.Length(uint64(p.Deliveries))
	}
	for c := range g.Consumers.counted(e) {
		e.Text(c.Name)
		e.Millis(c.Seen)
		if t >= typeStreamActive {
			e.Millis(c.Active)
		}
		e.rawIDs(c.Owned)
	}
	if t >= typeStreamNacks {
		e.rawIDs(g.Nacked)
	}
}

// receipts writes the number of producers, and then each with its receipts. It holds one producer's at a time.
func (e *Encoder) receipts(all Items[Receipt]) {
	byProducer := func(visit func([]Receipt)) {
		var run []Receipt
		for r := range all.checked(e) {
			if len(run) > 0 && run[0].Producer != r.Producer {
				visit(run)
				run = run[:0]
			}
			run = append(run, r)
		}
		if len(run) > 0 {
			visit(run)
		}
	}
	var producers uint64
	byProducer(func([]Receipt) { producers++ })
	e.Length(producers)
	byProducer(func(run []Receipt) {
		e.Text(run[0].Producer)
		e.Length(uint64(len(run)))
		for _, r := range run {
			e.Text(r.Message)
			e.id(r.ID)
		}
	})
}

func (e *Encoder) id(id ID) {
	e.Length(id.Ms)
	e.Length(id.Seq)
}

func (e *Encoder) rawID(id ID) {
	e.keep(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.buffer, id.Ms), id.Seq))
}

func (e *Encoder) rawIDs(ids Items[ID]) {
	for id := range ids.counted(e) {
		e.rawID(id)
	}
}
