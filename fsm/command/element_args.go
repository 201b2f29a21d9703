package command

import (
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// The commands on the deadlines of elements name the elements in a clause, "FIELDS numfields field
// ..." or "MEMBERS nummembers member ...". Redis has three grammars around that clause, each with
// errors of its own: the clause alone, among conditions, and among the options of HGETEX, HSETEX and
// SADDEX.

// A clause has the words for one kind of element.
type clause struct {
	keyword string
	noun    string
	counter string // how one of the errors spells the number
}

var (
	fieldsClause  = clause{keyword: "FIELDS", noun: "field", counter: "numFields"}
	membersClause = clause{keyword: "MEMBERS", noun: "member", counter: "numMembers"}
)

func (c *clause) syntax() string {
	return c.keyword + " num" + c.noun + "s " + c.noun + " [" + c.noun + " ...]"
}

func (c *clause) errTwice() error {
	return replyError("ERR " + c.keyword + " keyword specified multiple times")
}

func (c *clause) errMissing() error { return replyError("ERR missing " + c.keyword + " argument") }

// maxElementDeadline is the latest deadline that Redis lets a field have, in the year 4199.
const maxElementDeadline keyspace.Deadline = 1<<46 - 1

const (
	errElementTimeNegative replyError = "ERR invalid expire time, must be >= 0"
	errElementsTooFew      replyError = "ERR wrong number of arguments"
)

// parseElementDeadline reads a time. Unlike a key's, it may be zero but not negative.
func (tx *Tx) parseElementDeadline(arg string, unit timeUnit) (keyspace.Deadline, error) {
	n, err := ParseInt(arg)
	if err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, errElementTimeNegative
	}
	deadline, ok := unit.deadline(n, tx.Now())
	if !ok || deadline > maxElementDeadline {
		return 0, tx.errExpireTime()
	}
	return deadline, nil
}

// parseAlone reads a clause that must be all of args.
func (c *clause) parseAlone(args Args) (names []string, err error) {
	if Keyword(args[0]) != c.keyword {
		return nil, replyError("ERR Mandatory argument " + c.keyword + " is missing or not at the right position")
	}
	n, err := ParseInt(args[1])
	if err != nil || n < 1 {
		return nil, replyError("ERR Number of " + c.noun + "s must be a positive integer")
	}
	names = args[2:]
	if n != int64(len(names)) {
		return nil, replyError("ERR The `num" + c.noun + "s` parameter must match the number of arguments")
	}
	return names, nil
}

// parseElementCount reads the number that follows a clause's keyword.
func parseElementCount(arg string) (n int64, ok bool) {
	n, err := ParseInt(arg)
	return n, err == nil && 1 <= n && n <= math.MaxInt32
}

// cutElements splits args after the first n.
func cutElements(args Args, n int64) (elements, rest Args, err error) {
	if n > int64(len(args)) {
		return nil, nil, errElementsTooFew
	}
	return args[:n], args[n:], nil
}

func errElementArgument(arg string) error {
	return replyError("ERR unknown argument: " + excerpt(arg, len(arg)))
}

// parseWithCondition reads a clause and at most one of NX, XX, GT and LT, in any order.
// The condition may be repeated.
func (c *clause) parseWithCondition(args Args) (names []string, cond keyspace.Condition, err error) {
	mixed := false
	for len(args) > 0 && err == nil {
		arg, keyword := args[0], Keyword(args[0])
		args = args[1:]
		next, isCondition := conditionOption(keyword)
		switch {
		case isCondition:
			mixed, cond = mixed || cond != 0 && cond != next, next
		case keyword != c.keyword:
			err = errElementArgument(arg)
		case names != nil:
			err = c.errTwice()
		case len(args) < 2:
			err = replyError("ERR " + c.keyword + " requires at least num" + c.noun + "s and one " + c.noun + " argument")
		default:
			n, ok := parseElementCount(args[0])
			if !ok {
				return nil, 0, replyError("ERR Parameter `" + c.counter + "` should be greater than 0")
			}
			names, args, err = cutElements(args[1:], n)
		}
	}
	switch {
	case err != nil:
		return nil, 0, err
	case names == nil:
		return nil, 0, c.errMissing()
	case mixed:
		return nil, 0, replyError("ERR Multiple condition flags specified")
	}
	return names, cond, nil
}

// An elementGrammar is what tells the options of HGETEX, HSETEX and SADDEX apart.
type elementGrammar struct {
	*clause
	width     int64  // arguments for each element
	timeless  string // the option that stands in for a time
	none, all string // the options that ask for none or all of the elements to exist, if any do
}

var (
	hgetexGrammar = elementGrammar{clause: &fieldsClause, width: 1, timeless: "PERSIST"}
	hsetexGrammar = elementGrammar{clause: &fieldsClause, width: 2, timeless: "KEEPTTL", none: "FNX", all: "FXX"}
	saddexGrammar = elementGrammar{clause: &membersClause, width: 1, timeless: "KEEPTTL", none: "MNX", all: "MXX"}
)

// elementOptions are the arguments of HGETEX, HSETEX or SADDEX.
type elementOptions struct {
	elements Args              // names, or names and values in turn
	expiry   string            // EX, PX, EXAT, PXAT, PERSIST, KEEPTTL or ""
	deadline keyspace.Deadline // Never, unless expiry gave a time
	guard    string            // the grammar's none or all, or ""
}

// parse reads a clause and options, in any order.
func (g *elementGrammar) parse(tx *Tx, args Args) (o elementOptions, err error) {
	o.deadline = keyspace.Never
	for len(args) > 0 && err == nil {
		args, err = g.parseOption(tx, &o, args[0], args[1:])
	}
	if err == nil && o.elements == nil {
		err = g.errMissing()
	}
	return o, err
}

// parseOption reads the option arg into o, and returns what it leaves of args.
func (g *elementGrammar) parseOption(tx *Tx, o *elementOptions, arg string, args Args) (rest Args, err error) {
	keyword := Keyword(arg)
	unit, timed := timeOption(keyword)
	switch {
	case keyword == g.keyword:
		if o.elements != nil {
			return nil, g.errTwice()
		}
		if len(args) == 0 {
			return nil, tx.errArity()
		}
		n, ok := parseElementCount(args[0])
		if !ok {
			return nil, replyError("ERR invalid number of " + g.noun + "s")
		}
		o.elements, rest, err = cutElements(args[1:], n*g.width)
		return rest, err
	case timed || keyword == g.timeless:
		if o.expiry != "" {
			return nil, replyError("ERR Only one of EX, PX, EXAT, PXAT or " + g.timeless + " arguments can be specified")
		}
		o.expiry = keyword
		if !timed {
			return args, nil
		}
		if len(args) == 0 {
			return nil, replyError("ERR missing expire time")
		}
		o.deadline, err = tx.parseElementDeadline(args[0], unit)
		return args[1:], err
	case g.none != "" && (keyword == g.none || keyword == g.all):
		if o.guard != "" {
			return nil, replyError("ERR Only one of " + g.all + " or " + g.none + " arguments can be specified")
		}
		o.guard = keyword
		return args, nil
	}
	return nil, errElementArgument(arg)
}

// admits reports whether the guard among the options holds, if there is one.
func (g *elementGrammar) admits(o elementOptions, find func(name string) (keyspace.Deadline, bool)) bool {
	for i := 0; i < len(o.elements) && o.guard != ""; i += int(g.width) {
		if _, exists := find(o.elements[i]); exists != (o.guard == g.all) {
			return false
		}
	}
	return true
}
