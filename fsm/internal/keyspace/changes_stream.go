package keyspace

import (
	"cmp"
	"errors"
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A stream is edited by its records; see stream_records.go. In each part of the stream the drops come first. What
// they leave is a part of the new stream, so it agrees with the new header and settings, and the ranks in
// the records that follow are right.

func (w *changeWriter) writeStreamEdits(was, is *streamLog) {
	entries := ropePairs(&was.entries, &is.entries, func(a, b *StreamEntry) int { return a.compareTo(b.ID) })
	for e := range outdated(entries, areEqual) {
		w.add(e.ID.append(w.streamDrop(entryRecord)))
	}
	if was.StreamHeader != is.StreamHeader {
		w.add(is.StreamHeader.appendRecord(w.edit(putIntoStream)))
	}
	for e := range updated(entries, areEqual) {
		w.add(e.appendRecord(w.edit(putIntoStream)))
	}

	groups := ropePairs(&was.groups, &is.groups, func(a, b *group) int { return a.compareTo(b.name) })
	for g := range outdated(groups, bothExist) {
		w.add(wire.AppendString(w.streamDrop(groupRecord), g.name))
	}
	for before, g := range groups {
		if g == nil {
			continue
		}
		if before == nil || before.Cursor != g.Cursor {
			w.add(g.appendRecord(w.edit(putIntoStream)))
		}
		rank, _, _ := seek(&is.groups, g.name)
		w.writeGroupEdits(rank, cmp.Or(before, emptyGroup), g)
	}

	if is.receipts != nil {
		w.writeReceiptEdits(was.receipts, is.receipts)
	}
}

// emptyGroup stands in for a group that did not exist yet. It is never changed.
var emptyGroup = &group{consumers: newRope[consumer](), pending: newRope[Pending]()}

func (w *changeWriter) writeGroupEdits(rank int, was, is *group) {
	consumers := ropePairs(&was.consumers, &is.consumers, func(a, b *consumer) int { return a.compareTo(b.name) })
	pending := ropePairs(&was.pending, &is.pending, func(a, b *Pending) int { return a.compareTo(b.ID) })
	sameOwner := func(a, b *Pending) bool { return bothExist(a, b) && a.Consumer == b.Consumer }
	sameTimes := func(a, b *consumer) bool { return bothExist(a, b) && a.seen == b.seen && a.active == b.active }
	for p := range outdated(pending, sameOwner) {
		w.add(p.ID.append(wire.AppendSize(w.streamDrop(pendingRecord), rank)))
	}
	for c := range outdated(consumers, bothExist) {
		w.add(wire.AppendString(wire.AppendSize(w.streamDrop(consumerRecord), rank), c.name))
	}
	for c := range updated(consumers, sameTimes) {
		w.add(c.appendRecord(w.edit(putIntoStream), rank))
	}
	for p := range updated(pending, areEqual) {
		w.add(is.appendPending(w.edit(putIntoStream), rank, *p))
	}
}

// writeReceiptEdits takes nil for a stream that had no settings.
func (w *changeWriter) writeReceiptEdits(was, is *receipts) {
	if was == nil || was.Idempotency != is.Idempotency {
		w.add(is.Idempotency.appendRecord(w.edit(putIntoStream)))
	}
	if was == nil || was.MaxSize != is.MaxSize { // the target has no receipts now
		was = noReceipts
	}
	pairs := ropePairs(&was.bySerial.rope, &is.bySerial.rope, func(a, b **storedReceipt) int { return (*a).compareSerial(*b) })
	same := func(a, b **storedReceipt) bool { return bothExist(a, b) && **a == **b }
	for r := range outdated(pairs, same) {
		w.add(wire.AppendString(wire.AppendString(w.streamDrop(receiptRecord), (*r).Producer), (*r).Message))
	}
	for r := range updated(pairs, same) {
		w.add((*r).appendRecord(w.edit(putIntoStream)))
	}
}

// streamDrop returns the start of an edit that drops a record with that tag.
func (w *changeWriter) streamDrop(tag byte) []byte { return append(w.edit(dropFromStream), tag) }

// outdated yields the earlier item of each pair that is not alike, if there is one.
func outdated[T any](pairs iter.Seq2[*T, *T], alike func(was, is *T) bool) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		pairs(func(was, is *T) bool { return was == nil || alike(was, is) || yield(was) })
	}
}

// updated is like outdated, but yields the later item.
func updated[T any](pairs iter.Seq2[*T, *T], alike func(was, is *T) bool) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		pairs(func(was, is *T) bool { return is == nil || alike(was, is) || yield(is) })
	}
}

func bothExist[T any](a, b *T) bool { return a != nil && b != nil }

var errRecordMissing = errors.New("a record to drop is not in the stream")

// dropRecord reads the rest of a dropFromStream.
func (l *streamLog) dropRecord(r *wire.Reader) error {
	switch r.Byte() {
	case entryRecord:
		return dropIfFound(&l.entries, readStreamID(r), func(i int) { l.drop(i, i+1) })
	case groupRecord:
		return dropIfFound(&l.groups, r.Text(), l.dropGroup)
	case consumerRecord:
		return l.loadIntoGroup(r, func(g *group) error {
			return dropIfFound(&g.consumers, r.Text(), func(i int) { l.dropConsumer(g, i) })
		})
	case pendingRecord:
		return l.loadIntoGroup(r, func(g *group) error { return dropIfFound(&g.pending, readStreamID(r), g.release) })
	case receiptRecord:
		receipt := cmp.Or(l.receipts, noReceipts).find(r.Text(), r.Text())
		if receipt != nil {
			l.receipts.drop(receipt)
			return nil
		}
	}
	return errRecordMissing
}

func dropIfFound[K any, T interface{ compareTo(K) int }](r *rope[T], key K, drop func(i int)) error {
	i, _, found := seek(r, key)
	if !found {
		return errRecordMissing
	}
	drop(i)
	return nil
}
