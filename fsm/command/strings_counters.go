package command

import (
	"math"
	"strconv"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errDecrement replyError = "ERR decrement would overflow"
	errNotFloat  replyError = "ERR value is not a valid float"
	errNotFinite replyError = "ERR increment would produce NaN or Infinity"
)

// loadCounter looks up a key that should hold a number, and returns its text. A missing key holds 0.
func (tx *Tx) loadCounter(key string) (text string, err error) {
	item, ok, err := tx.LookupString(key)
	if !ok {
		return "0", err
	}
	return numberText(item.Value), nil
}

// numberText returns a string to be parsed as a number. Of one that is too long for that, it returns
// only enough to be refused.
func numberText(value chunked.String) string {
	return value.Slice(0, min(value.Len(), number.MaxFloatText+1)).Joined()
}

// storeCounter stores a number and returns answer, unless its text is over the limit.
// The key keeps its deadline.
func (tx *Tx) storeCounter(event, key, text string, answer reply.Value) reply.Value {
	if len(text) > tx.Limits.String {
		return reply.Err(ErrTooLong)
	}
	tx.SetValue(key, text)
	tx.Notify(events.String, event, key)
	return answer
}

func addToCounter(tx *Tx, key string, by int64) reply.Value {
	stored, err := tx.loadCounter(key)
	if err != nil {
		return reply.Err(err)
	}
	n, err := ParseInt(stored)
	if err != nil {
		return reply.Err(err)
	}
	n, err = addInt(n, by)
	if err != nil {
		return reply.Err(err)
	}
	return tx.storeCounter("incrby", key, strconv.FormatInt(n, 10), reply.Int(n))
}

func incr(tx *Tx, args Args) reply.Value { return addToCounter(tx, args.Key(), 1) }

func decr(tx *Tx, args Args) reply.Value { return addToCounter(tx, args.Key(), -1) }

func incrby(tx *Tx, args Args) reply.Value {
	by, err := ParseInt(args[1])
	if err != nil {
		return reply.Err(err)
	}
	return addToCounter(tx, args.Key(), by)
}

func decrby(tx *Tx, args Args) reply.Value {
	by, err := ParseInt(args[1])
	if err != nil {
		return reply.Err(err)
	}
	if by == math.MinInt64 {
		return reply.Err(errDecrement)
	}
	return addToCounter(tx, args.Key(), -by)
}

func incrbyfloat(tx *Tx, args Args) reply.Value {
	stored, err := tx.loadCounter(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	tx.Spend(2 * (numberWork(stored) + numberWork(args[1])))
	n, isFloat := number.ParseLongDouble(stored)
	by, byIsFloat := number.ParseLongDouble(args[1])
	if !isFloat || !byIsFloat {
		return reply.Err(errNotFloat)
	}
	text, finite := number.FormatSum(n, by)
	if !finite {
		return reply.Err(errNotFinite)
	}
	return tx.storeCounter("incrbyfloat", args.Key(), text, reply.Bulk(text))
}
