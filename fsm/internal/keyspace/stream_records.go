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
	if !emit(wire.AppendInt(l.MaxDeleted.append(l.LastID.append(append(buf[:0], headerRecord))), l.Added)) {
		return
	}
	for e := range l.entries.walk(0, Tail) {
		if !emit(wire.AppendString(e.ID.append(append(buf, entryRecord)), e.packed)) {
			return
		}
	}
	for rank := range l.groups.len() {
		g := l.groups.at(rank)
		if !emit(wire.AppendInt(g.Delivered.append(wire.AppendString(append(buf, groupRecord), g.name)), g.Read)) {
			return
		}
		for c := range g.consumers.walk(0, Tail) {
			b := wire.AppendString(wire.AppendSize(append(buf, consumerRecord), rank), c.name)
			if !emit(wire.AppendInt(wire.AppendInt(b, c.seen), c.active)) {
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
	buf = append(buf[:0], idempotencyRecord)
	for _, n := range [...]int64{rs.Duration, rs.MaxSize, rs.Added, rs.Duplicates} {
		buf = wire.AppendInt(buf, n)
	}
	if !visit(buf) {
		return
	}
	for r := range rs.bySerial.walk(0, Tail) {
		buf = wire.AppendString(wire.AppendString(append(buf[:0], receiptRecord), r.Producer), r.Message)
		buf = wire.AppendUint(r.ID.append(buf), r.serial)
		if !visit(buf) {
			return
		}
	}
}
