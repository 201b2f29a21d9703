package command

import (
	"strconv"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/internal/waitlist"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const leasing = Write | Fast | TakesProtected | Inspects

var leaseCommands = []Spec{
	{
		Name: "lease", Arity: -2, Flags: TenureOnly, Group: GroupLease, Since: versions.Leases,
		Summary: "Commands about leases: locks with a deadline and a fencing token.",
	},
	{
		Name: "lease|acquire", Arity: -5, Flags: leasing | DenyOOM | Blocking, Keys: keyAfterSubcommand, existing: keyspace.TypeLease,
		Group: GroupLease, Since: versions.Leases, cost: byArgs, run: acquireLease, Example: "LEASE ACQUIRE D owner 100",
		Syntax:  "key owner milliseconds [BLOCK timeout]",
		Summary: "Takes a lease that is free, or renews the owner's own, and returns its token. Returns null if another owner has it.",
	},
	{
		Name: "lease|renew", Arity: 5, Flags: leasing, Keys: keyAfterSubcommand,
		Group: GroupLease, Since: versions.Leases, cost: byArgs, run: renewLease, Example: "LEASE RENEW D owner 100",
		Syntax:  "key owner milliseconds",
		Summary: "Gives the owner's lease a new deadline, and returns its token. Returns null if the owner does not have it.",
	},
	{
		Name: "lease|release", Arity: 4, Flags: leasing, Keys: keyAfterSubcommand,
		Group: GroupLease, Since: versions.Leases, cost: byArgs, run: releaseLease, Example: "LEASE RELEASE D owner",
		Syntax: "key owner", Summary: "Ends the owner's lease.",
	},
	{
		Name: "lease|get", Arity: 3, Flags: ReadOnly | Fast | Inspects, Keys: keyAfterSubcommand,
		Group: GroupLease, Since: versions.Leases, cost: byArgs, run: getLease, Example: "LEASE GET D",
		Syntax: "key", Summary: "Returns the owner of a lease, its token, and its deadline in Unix milliseconds.",
	},
	{
		Name: "lease|raise", Arity: 3, Flags: Logged | Admin | NoScript | ForAllShards, everyKey: acl.Write,
		Group: GroupLease, Since: versions.Leases, cost: byArgs, run: raiseTokens,
		Syntax: "token", Summary: "Makes all later tokens higher than this one, and returns the counter.",
	},
}

const (
	maxOwner = 1024 // bytes

	// A node whose client waits for a lease tries again at least every longestSleep milliseconds. It is
	// taken for gone if it is lateTry behind with that.
	longestSleep, lateTry = 10_000, 1000

	errOwner         replyError = "ERR the owner must have 1 to 1024 bytes"
	errOwnerIsToken  replyError = "ERR that is the lease's token: this command takes its owner"
	errAcquireSyntax replyError = "ERR syntax error: LEASE ACQUIRE takes key owner milliseconds [BLOCK milliseconds]"
	errTTL           replyError = "ERR the time must be a whole number of milliseconds above 0"
	errBlock         replyError = "ERR BLOCK takes a whole number of milliseconds, or 0 to wait for ever"
)

// ErrProtected is the reply to a write that names a key of a protected type.
func ErrProtected(t keyspace.Type) error {
	if t == keyspace.TypeLease {
		return reply.WrongType.Errorf("the key is a lease: only LEASE can change it, but DEL removes it")
	}
	return reply.WrongType.Errorf("the key is a record of ONCE: it cannot be changed, but DEL removes it")
}

// A leaseRequest is the arguments of LEASE ACQUIRE or LEASE RENEW.
type leaseRequest struct {
	key, owner, ttl string
	blocks          bool
	timeout         int64 // in milliseconds; 0 is for ever
}

// parseAcquire also serves LEASE RENEW, whose arity allows no option.
func parseAcquire(args Args) (leaseRequest, error) {
	r, options := leaseRequest{key: args[1], owner: args[2], ttl: args[3]}, args[4:]
	switch {
	case r.owner == "" || len(r.owner) > maxOwner:
		return r, errOwner
	case len(options) == 0:
		return r, nil
	case len(options) != 2 || Keyword(options[0]) != "BLOCK":
		return r, errAcquireSyntax
	}
	timeout, err := ParseInt(options[1])
	if err != nil || timeout < 0 {
		return r, errBlock
	}
	r.blocks, r.timeout = true, timeout
	return r, nil
}

// deadlineAfter reads the milliseconds for which a lease or a record of ONCE is to last.
func (tx *Tx) deadlineAfter(ttl string) (keyspace.Deadline, error) {
	ms, err := ParseInt(ttl)
	if err != nil || ms <= 0 {
		return 0, errTTL
	}
	deadline, ok := inMillis.deadline(ms, tx.Now())
	if !ok {
		return 0, tx.errExpireTime()
	}
	return deadline, nil
}

// leaseFor looks up the lease that an owner asks about. To give the token instead would look like a lost lease.
func (tx *Tx) leaseFor(key, owner string) (keyspace.Lease, error) {
	lease, err := tx.Lease(key)
	if token, _ := ParseInt(owner); token > 0 && token == lease.Token && owner != lease.Owner {
		return lease, errOwnerIsToken
	}
	return lease, err
}

// onLease serves a subcommand that gives a lease a deadline. If the owner has the lease, it is renewed.
// If not, the reply is that of otherwise, which is given the present lease, or the zero one.
func onLease(tx *Tx, args Args, otherwise func(leaseRequest, keyspace.Lease, keyspace.Deadline) reply.Value) reply.Value {
	r, err := parseAcquire(args)
	if err != nil {
		return reply.Err(err)
	}
	deadline, err := tx.deadlineAfter(r.ttl)
	if err != nil {
		return reply.Err(err)
	}
	lease, err := tx.leaseFor(r.key, r.owner)
	if err != nil {
		return reply.Err(err)
	}
	if lease.Owner != r.owner {
		return otherwise(r, lease, deadline)
	}
	tx.SetDeadline(r.key, deadline)
	tx.NotifyDeadline(r.key, deadline)
	return reply.Int(lease.Token)
}

func renewLease(tx *Tx, args Args) reply.Value {
	return onLease(tx, args, func(leaseRequest, keyspace.Lease, keyspace.Deadline) reply.Value { return reply.Null() })
}

func acquireLease(tx *Tx, args Args) reply.Value { return onLease(tx, args, tx.takeLease) }

// takeLease gives a lease to a new owner, unless it is held or it is the turn of another node.
func (tx *Tx) takeLease(r leaseRequest, held keyspace.Lease, deadline keyspace.Deadline) reply.Value {
	r.blocks = r.blocks && !tx.Nested
	list := waitlist.IDOf(tx.Selected(), r.key)
	if held.Token != 0 {
		item, _ := tx.Lookup(r.key)
		return tx.awaitLease(r, list, item.Deadline.Millis()-tx.Now())
	}
	token, err := tx.NextToken()
	if err != nil {
		return reply.Err(err)
	}
	var kept int64
	if r.blocks {
		kept = tx.Shared.Waiting.Take(list, tx.Client.Node, tx.Now())
	} else {
		kept = tx.Shared.Waiting.TakeAtOnce(list, tx.Now())
	}
	if kept > 0 {
		return tx.awaitLease(r, list, kept)
	}
	tx.RaiseLastToken(token)
	tx.PutLease(r.key, keyspace.Lease{Owner: r.owner, Token: token}, deadline)
	tx.Notify(events.Generic, "acquire", r.key)
	tx.NotifyDeadline(r.key, deadline)
	return reply.Int(token)
}

// awaitLease answers a request for a lease that cannot be had for some milliseconds. If the client waits, its
// node joins the lease's waiting list, and is told when to try again at the latest.
func (tx *Tx) awaitLease(r leaseRequest, list waitlist.ID, unavailable int64) reply.Value {
	if !r.blocks {
		return reply.Null()
	}
	sleep := min(unavailable, longestSleep) + 1
	waits := sleep + lateTry
	// The node's place lapses when this client times out. Another of its clients may wait for longer, so the node
	// must try again by then.
	if r.timeout > 0 {
		sleep, waits = min(sleep, r.timeout), min(waits, r.timeout)
	}
	tx.Shared.Waiting.Join(list, tx.Client.Node, r.owner, tx.Now(), tx.Now()+waits)
	return reply.NotYet(strconv.FormatInt(sleep, 10))
}

func releaseLease(tx *Tx, args Args) reply.Value {
	key, owner := args[1], args[2]
	lease, err := tx.leaseFor(key, owner)
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bit(lease.Token != 0 && lease.Owner == owner && tx.deleteKey(key))
}

func getLease(tx *Tx, args Args) reply.Value {
	lease, err := tx.Lease(args[1])
	if err != nil {
		return reply.Err(err)
	}
	if lease.Token == 0 {
		return reply.Null()
	}
	item, _ := tx.Lookup(args[1])
	return reply.Array(reply.Bulk(lease.Owner), reply.Int(lease.Token), reply.Int(item.Deadline.Millis()))
}

const errToken replyError = "ERR FENCED takes a key, the token that LEASE ACQUIRE returned, and then the command. " +
	"In Lua, print a token with string.format('%d', token)"

func fenced(tx *Tx, g *Guard, inner Guarded) (reply.Value, error) {
	token, err := ParseInt(g.Args[2])
	if err != nil {
		return reply.Value{}, errToken
	}
	lease, err := tx.Lease(g.Key())
	switch {
	case err != nil:
		return reply.Value{}, reply.Stale.Errorf("the key is not a lease")
	case lease.Token == 0:
		return reply.Value{}, reply.Stale.Errorf("nobody holds the lease")
	case lease.Token != token:
		return reply.Value{}, reply.Stale.Errorf("another token holds the lease")
	}
	return inner.Run(), nil
}

func raiseTokens(tx *Tx, args Args) reply.Value {
	token, err := ParseInt(args[1])
	if err != nil || token < 0 || token > store.MaxRaisedToken {
		return reply.Errorf("ERR the token must be a whole number from 0 to %d", store.MaxRaisedToken)
	}
	tx.RaiseLastToken(token)
	return reply.Int(tx.Shared.LastToken)
}
