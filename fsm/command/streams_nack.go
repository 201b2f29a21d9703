package command

import (
	"cmp"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errNackMode       replyError = "ERR mode must be SILENT, FAIL, or FATAL"
	errNackNoIDs      replyError = "ERR syntax error, expected IDS keyword"
	errNackIDCount    replyError = "ERR numids must be a positive integer"
	errNackIDsMissing replyError = "ERR number of IDs doesn't match numids"
	errNackRetryCount replyError = "ERR Invalid RETRYCOUNT value, must be >= 0"
)

// A nack is the arguments of XNACK.
type nack struct {
	ids   []streamID
	force bool
	// recount gives an entry's new number of deliveries.
	recount func(deliveries int64) int64
}

// parseNack reads what follows "key group".
func parseNack(args Args) (n nack, err error) {
	switch Keyword(args[0]) {
	case "SILENT":
		n.recount = func(deliveries int64) int64 { return max(0, deliveries-1) }
	case "FAIL":
		n.recount = func(deliveries int64) int64 { return deliveries }
	case "FATAL":
		n.recount = func(int64) int64 { return math.MaxInt64 }
	default:
		return n, errNackMode
	}
	var ids Args
	for args = args[1:]; len(args) > 0 && err == nil; {
		switch option := Keyword(args[0]); {
		case option == "IDS" && len(args) > 1:
			ids, args, err = takeIDs(args, math.MaxInt32, errNackIDCount, errNackIDsMissing)
		case option == "RETRYCOUNT" && len(args) > 1:
			var count int64
			count, err = parseNatural(args[1], errNackRetryCount)
			n.recount, args = func(int64) int64 { return count }, args[2:]
		case option == "FORCE":
			n.force, args = true, args[1:]
		default:
			err = replyError("ERR Unrecognized XNACK option '" + excerpt(args[0], maxExcerpt) + "'")
		}
	}
	if err != nil || ids == nil {
		return n, cmp.Or(err, error(errNackNoIDs))
	}
	n.ids, err = parseIDs(ids)
	return n, err
}

func xnack(tx *Tx, args Args) reply.Value {
	g, groupErr := tx.group(args.Key(), args[1], "")
	n, err := parseNack(args[2:])
	err = cmp.Or(groupErr, err)
	if err != nil {
		return reply.Err(err)
	}
	nacked := countTrue(n.ids, func(id streamID) bool {
		p, found := g.Pending(id)
		if !found && n.force {
			_, found = g.Stream().Get(id)
		}
		if found {
			g.Enqueue(keyspace.Pending{ID: id, DeliveredAt: keyspace.Unknown, Deliveries: n.recount(p.Deliveries)})
		}
		return found
	})
	if nacked > 0 {
		tx.WakeReaders(g.Stream())
	}
	return reply.Int(nacked)
}
