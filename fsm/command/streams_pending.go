package command

import (
	"cmp"
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// idleSince counts the milliseconds since a moment. State time can be rewound, so the
// moment may lie ahead.
func (tx *Tx) idleSince(moment int64) int64 { return max(0, tx.Now()-moment) }

// assign records a pending entry that is delivered.
func (tx *Tx) assign(g keyspace.Group, p keyspace.Pending) {
	if tx.hasStreamOptions() {
		g.Enqueue(p)
	} else {
		g.Assign(p)
	}
}

func xack(_ *Tx, s keyspace.Stream, args Args) reply.Value {
	g, found := s.Group(args[1])
	if !found {
		return reply.Int(0)
	}
	ids, err := parseIDs(args[2:])
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(countTrue(ids, g.Release))
}

// A pendingQuery is "[IDLE min-idle-time] start end count [consumer]".
type pendingQuery struct {
	minIdle, count int64
	start, end     streamID
	consumer       Args // one, or none
}

func parsePendingQuery(args Args) (q pendingQuery, err error) {
	if len(args) < 3 || len(args) > 6 {
		return q, ErrSyntax
	}
	if Keyword(args[0]) == "IDLE" {
		q.minIdle, err = ParseInt(args[1])
		if err != nil || len(args) < 5 {
			return q, cmp.Or(err, error(ErrSyntax))
		}
		args = args[2:]
	}
	var startErr, endErr error
	q.count, err = ParseInt(args[2])
	q.start, startErr = parseStart(args[0])
	q.end, endErr = parseEnd(args[1])
	q.consumer = args[3:min(len(args), 4)]
	return q, cmp.Or(err, startErr, endErr)
}

func xpending(tx *Tx, args Args) reply.Value {
	var q pendingQuery
	var queryErr error
	if len(args) > 2 {
		q, queryErr = parsePendingQuery(args[2:])
	}
	g, err := tx.group(args.Key(), args[1], "")
	err = cmp.Or(queryErr, err)
	if err != nil {
		return reply.Err(err)
	}
	if len(args) == 2 {
		return pendingSummary(tx, g)
	}
	candidates := g.PendingFrom(q.start)
	if len(q.consumer) > 0 {
		candidates = g.OwnedFrom(q.consumer[0], q.start)
	}
	var rows []reply.Value
	l := listing{tx: tx}
	for p := range candidates {
		if q.end.Before(p.ID) || int64(len(rows)) >= q.count {
			break
		}
		idle := tx.idleSince(p.DeliveredAt)
		if p.IsNacked() {
			idle = keyspace.Unknown
		} else if idle < q.minIdle {
			continue
		}
		if !l.add(&rows, reply.Array(idReply(p.ID), reply.Bulk(p.Consumer), reply.Int(idle), reply.Int(p.Deliveries))) {
			break
		}
	}
	return l.finish(reply.Array(rows...))
}

func pendingSummary(tx *Tx, g keyspace.Group) reply.Value {
	count := g.CountPending()
	if count == 0 {
		return reply.Array(reply.Int(0), reply.Null(), reply.Null(), reply.NullArray())
	}
	var owners []reply.Value
	for c := range g.Consumers() {
		if c.Pending > 0 {
			tx.Spend(2 * keyspace.StepWork)
			owners = append(owners, reply.Bulks(c.Name, strconv.Itoa(c.Pending)))
		}
	}
	return reply.Array(reply.Int(count), idReply(g.PendingAt(0).ID), idReply(g.PendingAt(count-1).ID), reply.Array(owners...))
}
