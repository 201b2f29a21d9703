package command

import (
	"cmp"
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A claim moves pending entries to one consumer, for XCLAIM or XAUTOCLAIM.
type claim struct {
	consumer    string
	minIdle     int64
	deliveredAt int64
	deliveries  int64 // to set; if negative, they are counted
	justID      bool

	claimed []reply.Value
	replyBudget
}

// take gives the consumer an entry, which is pending as p.
func (c *claim) take(tx *Tx, g keyspace.Group, p keyspace.Pending, e keyspace.StreamEntry) {
	p.Consumer, p.DeliveredAt = c.consumer, c.deliveredAt
	if c.deliveries >= 0 {
		p.Deliveries = c.deliveries
	} else if !c.justID {
		p.Deliveries = oneMore(p.Deliveries)
	}
	tx.assign(g, p)
	if len(c.claimed) == 0 {
		g.Activate(c.consumer)
	}
	if c.justID {
		c.claimed = c.add(c.claimed, idReply(e.ID))
	} else {
		c.claimed = c.add(c.claimed, tx.entryReply(e))
	}
}

// mayTake reports whether a pending entry has been idle for long enough. One without a consumer always has.
func (c *claim) mayTake(tx *Tx, p keyspace.Pending) bool {
	return p.IsNacked() || tx.idleSince(p.DeliveredAt) >= c.minIdle
}

// parseClaimNumber reads a number, which its error calls what.
func (tx *Tx) parseClaimNumber(text, what string) (int64, error) {
	n, err := ParseInt(text)
	if err != nil {
		return 0, replyError("ERR Invalid " + what + " argument for " + Keyword(tx.spec.Name))
	}
	return n, nil
}

// parseClaim reads "consumer min-idle-time".
func (tx *Tx) parseClaim(args Args) (c claim, err error) {
	c = claim{consumer: args[0], deliveredAt: tx.Now(), deliveries: -1}
	c.minIdle, err = tx.parseClaimNumber(args[1], "min-idle-time")
	return c, cmp.Or(err, checkStreamName(c.consumer))
}

// A namedClaim is the arguments of XCLAIM.
type namedClaim struct {
	claim
	ids    []streamID
	force  bool
	lastID streamID
}

func (tx *Tx) parseNamedClaim(args Args) (c namedClaim, err error) {
	c.claim, err = tx.parseClaim(args)
	for args = args[2:]; len(args) > 0; args = args[1:] {
		id, notID := parseID(args[0])
		if notID != nil {
			break
		}
		c.ids = append(c.ids, id)
	}
	for len(args) > 0 && err == nil {
		var taken int
		taken, err = tx.parseClaimOption(&c, args)
		args = args[taken:]
	}
	if c.deliveredAt < 0 || c.deliveredAt > tx.Now() {
		c.deliveredAt = tx.Now()
	}
	return c, err
}

func (tx *Tx) parseClaimOption(c *namedClaim, args Args) (taken int, err error) {
	option, valued := Keyword(args[0]), len(args) > 1
	switch {
	case option == "FORCE":
		c.force = true
		return 1, nil
	case option == "JUSTID":
		c.justID = true
		return 1, nil
	case option == "IDLE" && valued:
		var idle int64
		idle, err = tx.parseClaimNumber(args[1], "IDLE option")
		c.deliveredAt = tx.Now() - max(0, idle)
	case option == "TIME" && valued:
		c.deliveredAt, err = tx.parseClaimNumber(args[1], "TIME option")
	case option == "RETRYCOUNT" && valued:
		c.deliveries, err = tx.parseClaimNumber(args[1], "RETRYCOUNT option")
	case option == "LASTID" && valued:
		c.lastID, err = parseID(args[1])
	default:
		return 1, replyError("ERR Unrecognized XCLAIM option '" + excerpt(args[0], maxExcerpt) + "'")
	}
	return 2, err
}

func xclaim(tx *Tx, args Args) reply.Value {
	g, groupErr := tx.group(args.Key(), args[1], "")
	c, err := tx.parseNamedClaim(args[2:])
	err = cmp.Or(groupErr, err)
	if err != nil {
		return reply.Err(err)
	}
	if cursor := g.Cursor(); cursor.Delivered.Before(c.lastID) {
		g.SetCursor(keyspace.Cursor{Delivered: c.lastID, Read: cursor.Read})
	}
	tx.seeConsumer(g, c.consumer)
	for i := 0; i < len(c.ids) && !c.isFull(); i++ {
		p, pending := g.Pending(c.ids[i])
		e, exists := g.Stream().Get(c.ids[i])
		switch {
		case !exists:
			g.Release(c.ids[i])
		case pending && c.mayTake(tx, p):
			c.take(tx, g, p, e)
		case !pending && c.force:
			c.take(tx, g, keyspace.Pending{ID: e.ID, Deliveries: 1}, e)
		}
	}
	if len(c.claimed) > 0 && (c.force || c.deliveredAt < tx.Now()) {
		tx.WakeReaders(g.Stream()) // a client in XREADGROUP with CLAIM may now have less long to wait
	}
	return reply.Array(c.claimed...)
}

const (
	defaultAutoClaim = 100
	mostAutoClaim    = math.MaxInt64 / 16 // as in Redis
	// autoClaimLooks is how many pending entries XAUTOCLAIM examines, for each that it may claim.
	autoClaimLooks = 10

	errAutoClaimCount replyError = "ERR COUNT must be > 0"
)

// An autoClaim is the arguments of XAUTOCLAIM.
type autoClaim struct {
	claim
	start streamID
	count int64
}

func (tx *Tx) parseAutoClaim(args Args) (c autoClaim, err error) {
	c.claim, err = tx.parseClaim(args)
	if err == nil {
		c.start, err = parseStart(args[2])
	}
	c.count = defaultAutoClaim
	for options := args[3:]; len(options) > 0 && err == nil; options = options[1:] {
		option := Keyword(options[0])
		switch {
		case option == "JUSTID":
			c.justID = true
		case option == "COUNT" && len(options) > 1:
			options = options[1:]
			c.count, err = ParseInt(options[0])
			if c.count < 1 || c.count > mostAutoClaim {
				err = errAutoClaimCount
			}
		default:
			err = ErrSyntax
		}
	}
	return c, err
}

func xautoclaim(tx *Tx, args Args) reply.Value {
	c, err := tx.parseAutoClaim(args[2:])
	g, groupErr := tx.group(args.Key(), args[1], "")
	err = cmp.Or(err, groupErr)
	if err != nil {
		return reply.Err(err)
	}
	tx.seeConsumer(g, c.consumer)
	var deleted []reply.Value
	i := g.CountPendingBefore(c.start)
	for looks := c.count * autoClaimLooks; looks > 0 && i < g.CountPending(); looks-- {
		if c.isFull() || int64(len(c.claimed)+len(deleted)) == c.count {
			break
		}
		p := g.PendingAt(i)
		e, exists := g.Stream().Get(p.ID)
		if !exists {
			g.Release(p.ID)
			deleted = c.add(deleted, idReply(p.ID))
			continue
		}
		i++
		if c.mayTake(tx, p) {
			c.take(tx, g, p, e)
		}
	}
	var next streamID
	if i < g.CountPending() {
		next = g.PendingAt(i).ID
	}
	return reply.Array(idReply(next), reply.Array(c.claimed...), reply.Array(deleted...))
}
