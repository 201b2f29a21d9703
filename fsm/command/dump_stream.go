package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// dumpFieldWork is the work of passing on one field or value of a stream's entry.
const dumpFieldWork = 3 * keyspace.SkipWork

func dumpStream(tx *keyspace.Tx, s keyspace.Stream) rdb.Stream {
	history, idempotency := historyOf(s), s.Idempotency()
	return rdb.Stream{
		Header: rdb.StreamHeader{
			Length: history.length, FirstID: rdb.ID(history.first), LastID: rdb.ID(history.LastID),
			MaxDeleted: rdb.ID(history.MaxDeleted), Added: history.Added,
		},
		Entries: dumpItems(s.Len(), s.Walk(streamID{}, keyspace.Tail), func(e keyspace.StreamEntry) rdb.Entry {
			tx.Spend(dumpFieldWork.Times(e.Count()) + keyspace.CopyWork(e.Size()))
			return rdb.Entry{ID: rdb.ID(e.ID), Fields: e.Fields()}
		}).All,
		Groups: dumpItems(s.CountGroups(), s.Groups(), dumpGroup),

		ReceiptLimits: rdb.ReceiptLimits{Duration: idempotency.Duration, MaxSize: idempotency.MaxSize},
		ReceiptCounts: rdb.ReceiptCounts{Added: idempotency.Added, Duplicates: idempotency.Duplicates},
		Receipts: dumpItems(s.CountReceipts(), s.Receipts(), func(r keyspace.Receipt) rdb.Receipt {
			return rdb.Receipt{Producer: r.Producer, Message: r.Message, ID: rdb.ID(r.ID)}
		}),
	}
}

func dumpGroup(g keyspace.Group) rdb.StreamGroup {
	idOf := func(p keyspace.Pending) rdb.ID { return rdb.ID(p.ID) }
	cursor := g.Cursor()
	return rdb.StreamGroup{
		Group: rdb.Group{Name: g.Name(), Delivered: rdb.ID(cursor.Delivered), Read: cursor.Read},
		Pending: dumpItems(g.CountPending(), g.PendingFrom(streamID{}), func(p keyspace.Pending) rdb.Pending {
			return rdb.Pending{ID: idOf(p), DeliveredAt: max(p.DeliveredAt, 0), Deliveries: p.Deliveries}
		}),
		Consumers: dumpItems(g.CountConsumers(), g.Consumers(), func(c keyspace.Consumer) rdb.StreamConsumer {
			return rdb.StreamConsumer{
				Consumer: rdb.Consumer{Name: c.Name, Seen: c.Seen, Active: c.Active},
				Owned:    dumpItems(c.Pending, g.OwnedFrom(c.Name, streamID{}), idOf),
			}
		}),
		Nacked: dumpItems(g.CountNacked(), g.Queue(), idOf),
	}
}
