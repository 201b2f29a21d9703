package command

import (
	"iter"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// defaultFullCount is how many entries, and pending entries in each list, XINFO STREAM FULL shows.
const defaultFullCount = 10

// A report is the map that XINFO gives of one thing.
type report []reply.Value

func (r report) with(name string, value reply.Value) report {
	return append(r, reply.Bulk(name), value)
}

func (r report) reply() reply.Value { return reply.Map(r...) }

// listed shows up to count items.
func listed[T any](l *listing, items iter.Seq[T], count int64, show func(T) reply.Value) reply.Value {
	var shown []reply.Value
	for item := range items {
		if !l.add(&shown, show(item)) || int64(len(shown)) == count {
			break
		}
	}
	return reply.Array(shown...)
}

// unlimited is a count for listed.
const unlimited = math.MaxInt64

func intIfKnown(n int64, known bool) reply.Value {
	if !known {
		return reply.Null()
	}
	return reply.Int(n)
}

func (r report) withCursor(g keyspace.Group) report {
	cursor := g.Cursor()
	return r.with("last-delivered-id", idReply(cursor.Delivered)).
		with("entries-read", intIfKnown(cursor.Read, cursor.Read != keyspace.Unknown)).
		with("lag", intIfKnown(historyOf(g.Stream()).lag(cursor)))
}

func xinfoGroups(tx *Tx, args Args) reply.Value {
	s, err := tx.existingStream(args[1], errNoSuchKey)
	if err != nil {
		return reply.Err(err)
	}
	l := &listing{tx: tx}
	return l.finish(listed(l, s.Groups(), unlimited, func(g keyspace.Group) reply.Value {
		return report{}.with("name", reply.Bulk(g.Name())).
			with("consumers", reply.Int(g.CountConsumers())).
			with("pending", reply.Int(g.CountPending())).
			withCursor(g).reply()
	}))
}

func xinfoConsumers(tx *Tx, args Args) reply.Value {
	g, err := tx.subcommandGroup(args, errNoSuchKey)
	if err != nil {
		return reply.Err(err)
	}
	l := &listing{tx: tx}
	return l.finish(listed(l, g.Consumers(), unlimited, func(c keyspace.Consumer) reply.Value {
		inactive := c.Active
		if inactive != keyspace.Unknown {
			inactive = tx.idleSince(c.Active)
		}
		return report{}.with("name", reply.Bulk(c.Name)).
			with("pending", reply.Int(c.Pending)).
			with("idle", reply.Int(tx.idleSince(c.Seen))).
			with("inactive", reply.Int(inactive)).reply()
	}))
}

// parseFull reads the options in "STREAM key FULL [COUNT count]", and returns the count.
func (tx *Tx) parseFull(args Args) (int64, error) {
	options := args[2:]
	switch {
	case len(options) == 1 && Keyword(options[0]) == "FULL":
		return defaultFullCount, nil
	case len(options) != 3 || Keyword(options[0]) != "FULL" || Keyword(options[1]) != "COUNT":
		return 0, tx.errSubcommandSyntax(args)
	}
	count, err := ParseInt(args[4])
	switch {
	case err != nil || count > 0:
		return count, err
	case count == 0:
		return unlimited, nil
	}
	return defaultFullCount, nil
}

func xinfoStream(tx *Tx, args Args) reply.Value {
	s, err := tx.existingStream(args[1], errNoSuchKey)
	if err != nil {
		return reply.Err(err)
	}
	if len(args) == 2 {
		return tx.streamReport(s).with("groups", reply.Int(s.CountGroups())).
			with("first-entry", tx.edgeReply(s, keyspace.Head)).
			with("last-entry", tx.edgeReply(s, keyspace.Tail)).reply()
	}
	count, err := tx.parseFull(args)
	if err != nil {
		return reply.Err(err)
	}
	entries := tx.entriesWithin(s, streamID{}, keyspace.MaxStreamID(), keyspace.Tail, count)
	if entries.IsError() {
		return entries
	}
	l := &listing{tx: tx}
	groups := listed(l, s.Groups(), unlimited, func(g keyspace.Group) reply.Value { return fullGroup(l, g, count) })
	return l.finish(tx.streamReport(s).with("entries", entries).with("groups", groups).reply())
}

// streamReport returns the fields with which both forms of XINFO STREAM begin. There is no radix tree,
// but clients expect its two figures. They are the number of blocks of entries, and one more for a
// root.
func (tx *Tx) streamReport(s keyspace.Stream) report {
	h := historyOf(s)
	leaves := (h.length + blockEntries - 1) / blockEntries
	r := report{}.with("length", reply.Int(h.length)).
		with("radix-tree-keys", reply.Int(leaves)).
		with("radix-tree-nodes", reply.Int(leaves+1)).
		with("last-generated-id", idReply(h.LastID)).
		with("max-deleted-entry-id", idReply(h.MaxDeleted)).
		with("entries-added", reply.Int(h.Added)).
		with("recorded-first-entry-id", idReply(h.first))
	if !tx.hasStreamOptions() {
		return r
	}
	idempotency := s.Idempotency()
	return r.with("idmp-duration", reply.Int(idempotency.Duration)).
		with("idmp-maxsize", reply.Int(idempotency.MaxSize)).
		with("pids-tracked", reply.Int(s.CountProducers())).
		with("iids-tracked", reply.Int(s.CountReceipts())).
		with("iids-added", reply.Int(idempotency.Added)).
		with("iids-duplicates", reply.Int(idempotency.Duplicates))
}

func (tx *Tx) edgeReply(s keyspace.Stream, end keyspace.End) reply.Value {
	if e, ok := s.Edge(end); ok {
		return tx.entryReply(e)
	}
	return reply.Null()
}

func fullGroup(l *listing, g keyspace.Group, count int64) reply.Value {
	pending := func(p keyspace.Pending) reply.Value {
		return reply.Array(idReply(p.ID), reply.Bulk(p.Consumer), reply.Int(deliveryTime(p)), reply.Int(p.Deliveries))
	}
	owned := func(p keyspace.Pending) reply.Value {
		return reply.Array(idReply(p.ID), reply.Int(p.DeliveredAt), reply.Int(p.Deliveries))
	}
	consumer := func(c keyspace.Consumer) reply.Value {
		return report{}.with("name", reply.Bulk(c.Name)).
			with("seen-time", reply.Int(c.Seen)).
			with("active-time", reply.Int(c.Active)).
			with("pel-count", reply.Int(c.Pending)).
			with("pending", listed(l, g.OwnedFrom(c.Name, streamID{}), count, owned)).reply()
	}
	r := report{}.with("name", reply.Bulk(g.Name())).withCursor(g).with("pel-count", reply.Int(g.CountPending()))
	if l.tx.hasStreamOptions() {
		r = r.with("nacked-count", reply.Int(g.CountNacked()))
	}
	return r.with("pending", listed(l, g.PendingFrom(streamID{}), count, pending)).
		with("consumers", listed(l, g.Consumers(), unlimited, consumer)).reply()
}
