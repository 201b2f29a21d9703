package command

import (
	"errors"
	"math"

	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errNotInt32 replyError = "ERR value is out of range, value must between -2147483648 and 2147483647"
	errFirstDB  replyError = "ERR invalid first DB index"
	errSecondDB replyError = "ERR invalid second DB index"
)

// ParseDatabase reads the number of a database. Its errors are Redis's replies.
func ParseDatabase(s string) (int, error) {
	n, err := ParseInt(s)
	switch {
	case err != nil:
		return 0, err
	case n < math.MinInt32 || n > math.MaxInt32:
		return 0, errNotInt32
	case n < 0 || n >= Databases:
		return 0, ErrDatabase
	}
	return int(n), nil
}

func listKeys(tx *Tx, args Args) reply.Value {
	pattern, err := glob.Compile(args[0])
	if err != nil {
		return reply.Err(err)
	}
	var found []reply.Value
	for key := range tx.Keys() {
		if tx.match(&pattern, key) {
			found = append(found, reply.Bulk(key))
		}
	}
	return reply.Array(found...)
}

func scanKeys(tx *Tx, args Args) reply.Value {
	cursor, err := parseCursor(args[0])
	if err != nil {
		return reply.Err(err)
	}
	o, err := parseScanOptions(args[1:], scanOfKeys)
	if err != nil {
		return reply.Err(err)
	}
	var found []reply.Value
	next := tx.Scan(cursor, o.count, func(key string, item keyspace.Item) {
		if o.matchesItem(item) && tx.match(&o.pattern, key) {
			found = append(found, reply.Bulk(key))
		}
	})
	return tx.scanReply(next, found)
}

func randomkey(tx *Tx, _ Args) reply.Value { return reply.BulkOrNull(tx.RandomKey(tx.newRand())) }

func dbsize(tx *Tx, _ Args) reply.Value { return reply.Int(tx.Len()) }

// flush serves FLUSHDB and FLUSHALL. They take constant time, so ASYNC changes nothing.
func flush(empty func(*Tx)) handler {
	return func(tx *Tx, args Args) reply.Value {
		if len(args) > 1 || len(args) == 1 && Keyword(args[0]) != "SYNC" && Keyword(args[0]) != "ASYNC" {
			return reply.Err(ErrSyntax)
		}
		empty(tx)
		return reply.OK()
	}
}

func (tx *Tx) flushAll() {
	defer tx.Select(tx.Selected())
	for db := range Databases {
		tx.Select(db)
		tx.FlushSelected()
	}
}

func swapdb(tx *Tx, args Args) reply.Value {
	a, errA := ParseDatabase(args[0])
	b, errB := ParseDatabase(args[1])
	switch {
	case errA != nil && !errors.Is(errA, ErrDatabase):
		return reply.Err(errFirstDB)
	case errB != nil && !errors.Is(errB, ErrDatabase):
		return reply.Err(errSecondDB)
	case errA != nil || errB != nil:
		return reply.Err(ErrDatabase)
	case a != b && (tx.HoldsLease(a) || tx.HoldsLease(b)):
		// Another owner could take the lease's name, and a swap back would make the old token hold again.
		return reply.Errorf("ERR a database that holds a lease cannot be swapped")
	}
	tx.SwapDatabases(a, b)
	return reply.OK()
}
