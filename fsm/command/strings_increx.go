package command

import (
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errInfiniteIncrement replyError = "ERR BYFLOAT increment cannot be Infinity"
	errInfiniteCounter   replyError = "ERR value cannot be Infinity"
	errCrossedBounds     replyError = "ERR LBOUND can't be greater than UBOUND"
	errLoneENX           replyError = "ERR ENX flag requires an expiration"
)

// A numberKind is integers or floats. INCREX computes with long doubles for both,
// as those hold the sum or difference of any two int64s exactly.
type numberKind struct {
	least, most number.LongDouble
	parse       func(string) (number.LongDouble, bool)
	format      func(number.LongDouble) string
	reply       func(number.LongDouble) reply.Value
	event       string
	expected    string // what a bad number is not
	errApplied  error  // for a change that is beyond least or most
}

var integerKind = numberKind{
	least: number.FromInt(math.MinInt64),
	most:  number.FromInt(math.MaxInt64),
	parse: func(s string) (number.LongDouble, bool) {
		n, err := ParseInt(s)
		return number.FromInt(n), err == nil
	},
	format:     func(n number.LongDouble) string { return strconv.FormatInt(n.Int64(), 10) },
	reply:      func(n number.LongDouble) reply.Value { return reply.Int(n.Int64()) },
	event:      "incrby",
	expected:   "an integer or out of range",
	errApplied: replyError("ERR applied increment would overflow"),
}

var floatKind = numberKind{
	least:      number.Largest().Neg(),
	most:       number.Largest(),
	parse:      number.ParseLongDouble,
	format:     number.LongDouble.String,
	reply:      func(n number.LongDouble) reply.Value { return reply.Double(n.String()) },
	event:      "incrbyfloat",
	expected:   "a valid float",
	errApplied: replyError("ERR applied increment would be Infinity"),
}

// read parses a number, which an error calls by name.
func (k *numberKind) read(name, s string) (number.LongDouble, error) {
	n, ok := k.parse(s)
	if !ok {
		return n, replyError("ERR " + name + " is not " + k.expected)
	}
	return n, nil
}

// An increment is the options of INCREX.
type increment struct {
	kind             *numberKind
	by, lower, upper number.LongDouble
	saturate, enx    bool
	lifetime         lifetime
}

// parseIncrement reads the options of INCREX. Unlike those of SET, none may repeat.
func parseIncrement(args Args) (inc increment, err error) {
	var lower, upper *string // parsed once the kind is known
	for len(args) > 0 && err == nil {
		keyword, hasOperand := Keyword(args[0]), len(args) > 1
		switch {
		case keyword == "BYINT" && hasOperand && inc.kind == nil:
			err, args = inc.setStep(&integerKind, args[1]), args[2:]
		case keyword == "BYFLOAT" && hasOperand && inc.kind == nil:
			err, args = inc.setStep(&floatKind, args[1]), args[2:]
		case keyword == "LBOUND" && hasOperand && lower == nil:
			lower, args = &args[1], args[2:]
		case keyword == "UBOUND" && hasOperand && upper == nil:
			upper, args = &args[1], args[2:]
		case keyword == "SATURATE" && !inc.saturate:
			inc.saturate, args = true, args[1:]
		case keyword == "ENX" && !inc.enx:
			inc.enx, args = true, args[1:]
		case inc.lifetime.kind == lifetimeUnstated:
			args, err = inc.lifetime.take(args, lifetimeEndless)
		default:
			err = ErrSyntax
		}
		if inc.enx && inc.lifetime.kind == lifetimeEndless {
			err = ErrSyntax
		}
	}
	if err != nil {
		return inc, err
	}
	if inc.kind == nil {
		inc.kind, inc.by = &integerKind, number.FromInt(1)
	}
	err = inc.setBounds(lower, upper)
	if err == nil && inc.enx && inc.lifetime.kind != lifetimeTimed {
		err = errLoneENX
	}
	return inc, err
}

func (inc *increment) setStep(kind *numberKind, by string) (err error) {
	inc.kind = kind
	inc.by, err = kind.read("Increment", by)
	if err == nil && inc.by.IsInf() {
		return errInfiniteIncrement
	}
	return err
}

func (inc *increment) setBounds(lower, upper *string) (err error) {
	inc.lower, inc.upper = inc.kind.least, inc.kind.most
	if lower != nil {
		inc.lower, err = inc.kind.read("LBOUND", *lower)
	}
	if upper != nil && err == nil {
		inc.upper, err = inc.kind.read("UBOUND", *upper)
	}
	if err == nil && inc.upper.Less(inc.lower) {
		return errCrossedBounds
	}
	return err
}

// addTo returns the sum if it is within the bounds, and otherwise the bound that
// it passed. A sum that overflows passes even an infinite bound.
func (inc *increment) addTo(n number.LongDouble) (result number.LongDouble, within bool) {
	sum := n.Add(inc.by)
	switch {
	case inc.upper.Less(sum) || sum.IsInf() && n.Less(sum):
		return inc.upper, false
	case sum.Less(inc.lower) || sum.IsInf():
		return inc.lower, false
	default:
		return sum, true
	}
}

// maxIncrementArgs is the most arguments of a valid INCREX.
const maxIncrementArgs = 11

func addsFloat(args Args) bool {
	return slices.ContainsFunc(args[1:], func(arg string) bool { return Keyword(arg) == "BYFLOAT" })
}

// increx answers with the counter's new value and the change that it took. Out of
// bounds and without SATURATE, it touches neither the value nor the deadline.
func increx(tx *Tx, args Args) reply.Value {
	if addsFloat(args) {
		for _, arg := range args[1:min(len(args), maxIncrementArgs)] {
			tx.Spend(numberWork(arg))
		}
	}
	inc, err := parseIncrement(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	deadline, err := inc.lifetime.deadline(tx)
	if err != nil {
		return reply.Err(err)
	}
	stored, err := tx.loadCounter(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	kind := inc.kind
	if kind == &floatKind {
		tx.Spend(3 * numberWork(stored))
	}
	old, err := kind.read("value", stored)
	if err != nil {
		return reply.Err(err)
	}
	if old.IsInf() {
		return reply.Err(errInfiniteCounter)
	}

	result, within := inc.addTo(old)
	if !within && !inc.saturate {
		return reply.Array(kind.reply(old), kind.reply(number.LongDouble{}))
	}
	applied := result.Add(old.Neg())
	if applied.Less(kind.least) || kind.most.Less(applied) {
		return reply.Err(kind.errApplied)
	}
	answer := reply.Array(kind.reply(result), kind.reply(applied))
	retimes := inc.lifetime.kind != lifetimeUnstated && (!inc.enx || tx.StatedDeadline(args.Key()) == keyspace.Never)
	if retimes && tx.Elapsed(deadline) {
		tx.deleteKey(args.Key())
		return answer
	}
	answer = tx.storeCounter(kind.event, args.Key(), kind.format(result), answer)
	if retimes && !answer.IsError() {
		tx.SetKeyDeadline(args.Key(), deadline)
	}
	return answer
}
