package keyspace

import "github.com/tenuredb/tenure/fsm/internal/wire"

// A stream is encoded as its header, its entries, and then each group, followed by its
// consumers and its pending entries. Last come its idempotency settings and its receipts, if it has
// ever had any. Each record begins with one of these tags.
//
// A record refers to a group or a consumer by its rank in the order of names. That keeps it
// short, and yet different from every other record of the stream, as the digest needs.
const (
	headerRecord   = 1
	entryRecord    = 2
	groupRecord    = 3
	consumerRecord = 4
	pendingRecord  = 5

	// These need versions.StreamOptions.
	orderedRecord     = 6 // a pending entry whose Order is not 0
	nackedRecord      = 7
	idempotencyRecord = 8
	receiptRecord     = 9
)

func (l *streamLog) encode(buf []byte, visit func([]byte) bool) {
	emit := func(record []byte) bool {
		buf = record[:0]
		return visit(record)
	}
	if !emit(l.StreamHeader.appendRecord(buf[:0])) {
		return
	}
	for e := range l.entries.walk(0, Tail) {
		if !emit(e.appendRecord(buf)) {
			return
		}
	}
	for rank := range l.groups.len() {
		g := l.groups.at(rank)
		if !emit(g.appendRecord(buf)) {
			return
		}
		for c := range g.consumers.walk(0, Tail) {
			if !emit(c.appendRecord(buf, rank)) {
				return
			}
		}
		for p := range g.pending.walk(0, Tail) {
			if !emit(g.appendPending(buf, rank, p)) {
				return
			}
		}
	}
	if l.receipts != nil {
		l.receipts.encode(buf, visit)
	}
}

func (h StreamHeader) appendRecord(b []byte) []byte {
	return wire.AppendInt(h.MaxDeleted.append(h.LastID.append(append(b, headerRecord))), h.Added)
}

func (e StreamEntry) appendRecord(b []byte) []byte {
	return wire.AppendString(e.ID.append(append(b, entryRecord)), e.packed)
}

func (g *group) appendRecord(b []byte) []byte {
	return wire.AppendInt(g.Delivered.append(wire.AppendString(append(b, groupRecord), g.name)), g.Read)
}

func (c *consumer) appendRecord(b []byte, rank int) []byte {
	b = wire.AppendString(wire.AppendSize(append(b, consumerRecord), rank), c.name)
	return wire.AppendInt(wire.AppendInt(b, c.seen), c.active)
}

func (g *group) appendPending(b []byte, rank int, p Pending) []byte {
	if p.IsNacked() {
		b = p.ID.append(wire.AppendSize(append(b, nackedRecord), rank))
		return wire.AppendUint(wire.AppendInt(b, p.Deliveries), p.Order)
	}
	if p.Order == 0 {
		b = wire.AppendSize(append(b, pendingRecord), rank)
	} else {
		b = wire.AppendUint(wire.AppendSize(append(b, orderedRecord), rank), p.Order)
	}
	owner, _, _ := seek(&g.consumers, p.Consumer)
	return wire.AppendInt(wire.AppendInt(p.ID.append(wire.AppendSize(b, owner)), p.DeliveredAt), p.Deliveries)
}

func (rs *receipts) encode(buf []byte, visit func([]byte) bool) {
	buf = rs.Idempotency.appendRecord(buf[:0])
	if !visit(buf) {
		return
	}
	for r := range rs.bySerial.walk(0, Tail) {
		buf = r.appendRecord(buf[:0])
		if !visit(buf) {
			return
		}
	}
}

func (i Idempotency) appendRecord(b []byte) []byte {
	b = append(b, idempotencyRecord)
	for _, n := range [...]int64{i.Duration, i.MaxSize, i.Added, i.Duplicates} {
		b = wire.AppendInt(b, n)
	}
	return b
}

func (r *storedReceipt) appendRecord(b []byte) []byte {
	b = wire.AppendString(wire.AppendString(append(b, receiptRecord), r.Producer), r.Message)
	return wire.AppendUint(r.ID.append(b), r.serial)
}
