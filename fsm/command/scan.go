package command

import (
	"math"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const (
	errCursor    replyError = "ERR invalid cursor"
	errNoValues  replyError = "ERR NOVALUES option can only be used in HSCAN"
	errAttribute replyError = "ERR ATTR takes p, for keys without a deadline, or v, for keys with one"
)

// scanAttributes are the letters for "permanent" and "volatile".
var scanAttributes = map[string]keyspace.Condition{"P": keyspace.NX, "V": keyspace.XX}

// scanOptions are the options that SCAN and its kin take after the cursor.
type scanOptions struct {
	count    int // how many items to examine
	pattern  glob.Pattern
	noValues bool

	byType   bool
	typeName string             // in upper case
	lifetime keyspace.Condition // NX for keys without a deadline, XX for those with one
}

// A cursor stands for a position, which has 64 bits. JavaScript and Lua keep numbers as doubles, and
// PHP as signed integers, so clients get only the high half.
//
// Without [versions.ShortCursors] they get all 64 bits, as older nodes know no other form. The two
// forms are told apart by size, so a scan outlives the upgrade: a long cursor is below shortCursors
// only if a whole page of hashes is too.
const shortCursors = 1 << (64 - keyspace.CursorShift)

// parseCursor returns the position for which a cursor stands. It reads as leniently as Redis
// does, which is to say as C's strtoull does, except that it refuses a well-formed negative integer.
func parseCursor(s string) (uint64, error) {
	if n, err := ParseInt(s); err == nil && n < 0 {
		return 0, errCursor
	}
	s, _, _ = strings.Cut(s, "\x00")
	digits, negative := number.CutSign(strings.TrimLeft(s, " \t\n\v\f\r"))
	cursor, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return 0, errCursor
	}
	if negative {
		cursor = -cursor
	}
	if cursor < shortCursors {
		cursor <<= keyspace.CursorShift
	}
	return cursor, nil
}

// beginScan reads "key cursor [option ...]", and opens the collection of type t to scan.
func beginScan[C any](tx *Tx, args Args, open func(key string) (C, error), t keyspace.Type) (c C, cursor uint64, o scanOptions, err error) {
	cursor, err = parseCursor(args[1])
	if err != nil {
		return c, 0, o, err
	}
	// As in Redis, the options are not even read if there is nothing to scan.
	c, err = open(args.Key())
	if err == nil && tx.Has(args.Key()) {
		o, err = parseScanOptions(args[2:], t)
	}
	return c, cursor, o, err
}

// scanOfKeys takes the place of a collection's type in a scan of the database itself.
const scanOfKeys keyspace.Type = 0

// parseScanOptions reads the arguments after the cursor, for a scan of that type.
func parseScanOptions(args Args, of keyspace.Type) (scanOptions, error) {
	o, pattern := scanOptions{count: 10}, "*"
	for i := 0; i < len(args); i++ {
		keyword := Keyword(args[i])
		if keyword == "NOVALUES" {
			if of != keyspace.TypeHash {
				return o, errNoValues
			}
			o.noValues = true
			continue
		}
		i++
		if i == len(args) {
			return o, ErrSyntax
		}
		switch {
		case keyword == "MATCH":
			pattern = args[i]
		case keyword == "TYPE" && of == scanOfKeys:
			o.byType, o.typeName = true, Keyword(args[i])
		case keyword == "ATTR" && of == scanOfKeys:
			o.lifetime = scanAttributes[Keyword(args[i])]
			if o.lifetime == 0 {
				return o, errAttribute
			}
		case keyword == "COUNT":
			n, err := ParseInt(args[i])
			if err != nil {
				return o, err
			}
			if n < 1 {
				return o, ErrSyntax
			}
			o.count = int(min(n, math.MaxInt32))
		default:
			return o, ErrSyntax
		}
	}
	var err error
	o.pattern, err = glob.Compile(pattern)
	return o, err
}

// match reports whether a name matches a pattern.
func (tx *Tx) match(pattern *glob.Pattern, name string) bool {
	tx.Spend(matchWork.Times(pattern.Steps(name)))
	return pattern.Match(name)
}

// matchesItem reports whether a key passes the options TYPE and ATTR. An unknown type is
// no error: it matches nothing.
func (o *scanOptions) matchesItem(item keyspace.Item) bool {
	return o.lifetime.Allows(item.Deadline, keyspace.Never) && (!o.byType || o.typeName == Keyword(item.Type.String()))
}

// scanReply is one page of a scan, with the cursor of the next.
func (tx *Tx) scanReply(next uint64, items []reply.Value) reply.Value {
	if tx.ClusterVersion.Has(versions.ShortCursors) {
		next >>= keyspace.CursorShift
	}
	return reply.Array(reply.Bulk(strconv.FormatUint(next, 10)), reply.Array(items...))
}
