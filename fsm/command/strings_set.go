package command

import (
	"math"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errKeyCount  replyError = "ERR invalid numkeys value"
	errPairCount replyError = "ERR wrong number of key-value pairs"
)

// setOptions are the options of SET. SETEX, GETSET, MSET and the like preset some of them.
type setOptions struct {
	nx, xx, get bool
	test        valueTest
	operand     string
	lifetime    lifetime
}

// parseSetOptions reads the options of SET if forSet, and otherwise those of MSETEX.
// As in Redis, NX or XX may follow a test of the value, but not come before it.
func parseSetOptions(args Args, forSet bool) (o setOptions, err error) {
	for len(args) > 0 && err == nil {
		keyword := Keyword(args[0])
		test := valueTestOption(keyword)
		switch {
		case keyword == "NX" && !o.xx:
			o.nx, args = true, args[1:]
		case keyword == "XX" && !o.nx:
			o.xx, args = true, args[1:]
		case keyword == "GET" && forSet:
			o.get, args = true, args[1:]
		case test != 0 && forSet && len(args) > 1 && !o.nx && !o.xx && (o.test == 0 || o.test == test):
			o.test, o.operand, args = test, args[1], args[2:]
		default:
			args, err = o.lifetime.take(args, lifetimeKept)
		}
	}
	return o, err
}

// allow reports whether the conditions let a key be written.
func (o *setOptions) allow(tx *Tx, old keyspace.Item, found bool) (bool, error) {
	switch {
	case !found:
		return !o.xx && !o.test.wantsEqual(), nil
	case o.nx || o.test == 0:
		return !o.nx, nil
	case old.Type != keyspace.TypeString:
		return false, keyspace.ErrWrongType
	}
	return o.test.passes(tx, old.Value, o.operand)
}

// store writes a key, with the stated deadline unless KEEPTTL was given. If that deadline has elapsed,
// it deletes the key instead and reports false.
func (o *setOptions) store(tx *Tx, key, value string, stated keyspace.Deadline) bool {
	if tx.Elapsed(stated) {
		tx.deleteKey(key)
		return false
	}
	tx.Overwrite(key, keyspace.TypeString, func() {
		if o.lifetime.kind == lifetimeKept {
			tx.SetValue(key, value)
		} else {
			tx.SetString(key, value, stated)
		}
	})
	return true
}

// set is SET, once its options are known.
func (o *setOptions) set(tx *Tx, key, value string) reply.Value {
	deadline, err := o.lifetime.deadline(tx)
	if err != nil {
		return reply.Err(err)
	}
	old, found := tx.Lookup(key)
	if o.get && found && old.Type != keyspace.TypeString {
		return reply.Err(keyspace.ErrWrongType)
	}
	allowed, err := o.allow(tx, old, found)
	if err != nil {
		return reply.Err(err)
	}
	if allowed && o.store(tx, key, value, deadline) {
		tx.Notify(events.String, "set", key)
		if deadline != keyspace.Never {
			tx.NotifyDeadline(key, deadline)
		}
	}
	switch {
	case o.get:
		return stringOrNull(old)
	case allowed:
		return reply.OK()
	}
	return reply.Null()
}

// setAll is MSETEX, once its options are known. It writes every pair or none.
func (o *setOptions) setAll(tx *Tx, pairs Args) reply.Value {
	if len(pairs)%2 != 0 {
		return reply.Err(tx.errArity())
	}
	deadline, err := o.lifetime.deadline(tx)
	if err != nil {
		return reply.Err(err)
	}
	for i := 0; i < len(pairs) && (o.nx || o.xx); i += 2 {
		if tx.Has(pairs[i]) != o.xx {
			return reply.Int(0)
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		key := pairs[i]
		if !o.store(tx, key, pairs[i+1], deadline) {
			tx.Touch(key) // Redis stores the key, and leaves it to expire
			continue
		}
		if deadline != keyspace.Never {
			tx.NotifyDeadline(key, deadline) // before "set", unlike SET's
		}
		tx.Notify(events.String, "set", key)
	}
	return reply.Int(1)
}

func set(tx *Tx, args Args) reply.Value {
	o, err := parseSetOptions(args[2:], true)
	if err != nil {
		return reply.Err(err)
	}
	return o.set(tx, args.Key(), args[1])
}

// setex serves SETEX and PSETEX.
func setex(unit timeUnit) handler {
	return func(tx *Tx, args Args) reply.Value {
		o := setOptions{lifetime: timedLifetime(unit, args[1])}
		return o.set(tx, args.Key(), args[2])
	}
}

func getset(tx *Tx, args Args) reply.Value {
	o := setOptions{get: true}
	return o.set(tx, args.Key(), args[1])
}

func mset(tx *Tx, args Args) reply.Value {
	var o setOptions
	if result := o.setAll(tx, args); result.IsError() {
		return result
	}
	return reply.OK()
}

// msetnx serves MSETNX and SETNX.
func msetnx(tx *Tx, args Args) reply.Value {
	o := setOptions{nx: true}
	return o.setAll(tx, args)
}

func msetex(tx *Tx, args Args) reply.Value {
	n, err := ParseInt(args[0])
	if err != nil || n < 1 || n > math.MaxInt32 {
		return reply.Err(errKeyCount)
	}
	args = args[1:]
	if 2*n > int64(len(args)) {
		return reply.Err(errPairCount)
	}
	o, err := parseSetOptions(args[2*n:], false)
	if err != nil {
		return reply.Err(err)
	}
	return o.setAll(tx, args[:2*n])
}
