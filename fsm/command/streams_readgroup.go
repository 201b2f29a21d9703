package command

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A groupRead is one stream of an XREADGROUP.
type groupRead struct {
	keyspace.Group
	after streamID // in the consumer's history; the highest ID stands for ">"
}

func (tx *Tx) openGroupRead(key, group, id string) (read groupRead, err error) {
	read.Group, err = tx.group(key, group, " in XREADGROUP with GROUP option")
	switch {
	case err != nil:
	case id == "$" || id == "+":
		err = errMeaninglessInGroups(id)
	case id == ">":
		read.after = keyspace.MaxStreamID()
	default:
		read.after, err = parseID(id)
	}
	return read, err
}

func xreadgroup(tx *Tx, args Args) reply.Value {
	r, err := parseReadOptions(args, true, tx.hasStreamOptions(), tx.Now())
	reads := make([]groupRead, len(r.keys))
	for i := 0; i < len(reads) && err == nil; i++ {
		reads[i], err = tx.openGroupRead(r.keys[i], r.group, r.ids[i])
	}
	err = cmp.Or(err, checkStreamName(r.consumer))
	if err != nil {
		return reply.Err(err)
	}
	var found []reply.Value
	var budget replyBudget
	var claims idleClaims
	for i, read := range reads {
		// An empty list would tell the consumer that it has no pending entries, so a stream for which
		// there is no room is left out.
		tx.seeConsumer(read.Group, r.consumer)
		if budget.isFull() {
			continue
		}
		if read.after != keyspace.MaxStreamID() {
			found = append(found, reply.Bulk(r.keys[i]), reply.Array(tx.redeliver(read, &r, &budget)...))
			continue
		}
		var entries []reply.Value
		if r.claims {
			entries = claims.take(tx, read.Group, &r, &budget)
		}
		entries = tx.deliver(entries, read.Group, &r, &budget)
		if len(entries) > 0 {
			found = append(found, reply.Bulk(r.keys[i]), reply.Array(entries...))
		}
	}
	switch {
	case len(found) > 0:
		return reply.Keyed(found...)
	case r.claims && r.blocks && !tx.Nested:
		return reply.NotYet(strings.Join(claims.waits, " "))
	}
	return reply.NullArray()
}

// deliver hands a consumer entries that its group has not had. It appends them to those that it has claimed.
func (tx *Tx) deliver(claimed []reply.Value, g keyspace.Group, r *readOptions, budget *replyBudget) []reply.Value {
	cursor, past := g.Cursor(), historyOf(g.Stream())
	entries := budget.entriesAfter(tx, g.Stream(), cursor.Delivered, r.count-int64(len(claimed)), func(id streamID) {
		cursor = past.advance(cursor, id)
		if !r.noAck {
			tx.assign(g, keyspace.Pending{ID: id, Consumer: r.consumer, DeliveredAt: tx.Now(), Deliveries: 1})
		}
	})
	if len(entries) > 0 {
		g.SetCursor(cursor)
		if !r.noAck {
			g.Activate(r.consumer)
		}
	}
	if !r.claims {
		return entries
	}
	for _, entry := range entries {
		claimed = append(claimed, tx.withDeliveries(entry, 0, 0))
	}
	return claimed
}

// withDeliveries returns an entry's reply in the form that it has under CLAIM.
func (tx *Tx) withDeliveries(entry reply.Value, idle, deliveries int64) reply.Value {
	return reply.Array(append(append(tx.newItems(4), entry.Items...), reply.Int(idle), reply.Int(deliveries))...)
}

// deliveryTime is when a pending entry was delivered. As in Redis, a nacked one has been idle since 1970.
func deliveryTime(p keyspace.Pending) int64 { return max(0, p.DeliveredAt) }

// idleClaims serves the option CLAIM for the streams of one call.
type idleClaims struct {
	// deleted counts, for each key, the pending entries at the head of the queue that are gone from the stream.
	// They cannot be claimed, and a call that names a stream many times must not pass over them each time.
	deleted map[string]int
	// waits has, for each stream, the milliseconds until its next pending entry can be claimed, or 0 if there is none.
	waits []string
}

// take hands the consumer the pending entries that have been idle for long enough, the longest idle first.
func (c *idleClaims) take(tx *Tx, g keyspace.Group, r *readOptions, budget *replyBudget) (entries []reply.Value) {
	var taken []keyspace.Pending
	var wait int64
	key := g.Stream().Key()
	deleted := c.deleted[key]
	for p := range g.QueueFrom(deleted) {
		if budget.isFull() || int64(len(entries)) == r.count {
			break
		}
		e, exists := g.Stream().Get(p.ID)
		if !exists {
			deleted++
			continue
		}
		idle := tx.idleSince(deliveryTime(p))
		if idle < r.minIdle {
			wait = r.minIdle - idle
			break
		}
		entries, taken = budget.add(entries, tx.withDeliveries(tx.entryReply(e), idle, p.Deliveries)), append(taken, p)
	}
	for _, p := range taken {
		g.Enqueue(keyspace.Pending{ID: p.ID, Consumer: r.consumer, DeliveredAt: tx.Now(), Deliveries: oneMore(p.Deliveries)})
	}
	if len(taken) > 0 {
		g.Activate(r.consumer)
	}
	if c.deleted == nil {
		c.deleted = map[string]int{}
	}
	c.deleted[key], c.waits = deleted, append(c.waits, strconv.FormatInt(wait, 10))
	return entries
}

// redeliver hands a consumer its pending entries again. One that was deleted has no fields.
func (tx *Tx) redeliver(read groupRead, r *readOptions, budget *replyBudget) (entries []reply.Value) {
	var again []keyspace.Pending
	from, _ := read.after.Next()
	for p := range read.OwnedFrom(r.consumer, from) {
		if budget.isFull() || int64(len(entries)) == r.count {
			break
		}
		if e, ok := read.Stream().Get(p.ID); ok {
			entries, again = budget.add(entries, tx.entryReply(e)), append(again, p)
		} else {
			entries = budget.add(entries, reply.Array(idReply(p.ID), reply.NullArray()))
		}
	}
	for _, p := range again {
		p.DeliveredAt, p.Deliveries = tx.Now(), oneMore(p.Deliveries)
		tx.assign(read.Group, p)
	}
	return entries
}

// oneMore returns n+1, but does not overflow.
func oneMore(n int64) int64 { return min(n, math.MaxInt64-1) + 1 }
