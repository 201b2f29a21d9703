package command

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/bitmap"
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var bitCommands = []Spec{
	{
		Name: "getbit", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupBitmap, Since: versions.Caching, cost: byArgs, run: getbit,
		Syntax: "key offset", Summary: "Returns one bit of a string, or 0 past its end.",
	},
	{
		Name: "setbit", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, Group: GroupBitmap, Since: versions.Caching, cost: bySettingBit, run: setbit,
		Syntax: "key offset value", Example: "SETBIT S 9 1",
		Summary: "Sets one bit of a string, filling any gap with zeros, and returns the old bit.",
	},
	{
		Name: "bitcount", Arity: -2, Flags: ReadOnly, Keys: oneKey, Group: GroupBitmap, Since: versions.Caching, cost: byCountingBits, run: bitcount,
		Syntax: "key [start end [BYTE | BIT]]", Summary: "Counts the bits that are 1, in a string or between two offsets.",
	},
	{
		Name: "bitpos", Arity: -3, Flags: ReadOnly, Keys: oneKey, Group: GroupBitmap, Since: versions.Caching, cost: byFindingBit, run: bitpos,
		Syntax: "key bit [start [end [BYTE | BIT]]]", Summary: "Finds the first 0 or 1, in a string or between two offsets.",
	},
	{
		Name: "bitop", Arity: -4, Flags: Write | DenyOOM, Keys: Keys{First: 2, Last: -1, Step: 1}, needs: stores, Group: GroupBitmap,
		Since: versions.Caching, cost: byCombiningBits, run: bitop,
		Syntax: "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destination key [key ...]", Example: "BITOP XOR D ( S )",
		Summary: "Combines strings bit by bit, stores the result, and returns its length.",
	},
	{
		Name: "bitfield", Arity: -2, Flags: Write | DenyOOM, Keys: oneKey, needs: bitfieldNeeds, Group: GroupBitmap,
		Since: versions.Caching, cost: bySettingFields, run: bitfield,
		Syntax:  "key [<GET encoding offset | SET encoding offset value | INCRBY encoding offset increment | OVERFLOW <WRAP | SAT | FAIL>> ...]",
		Example: "BITFIELD S ( INCRBY u8 3 1 )", Summary: "Reads, sets and adds to integers of any width within a string.",
	},
	{
		Name: "bitfield_ro", Arity: -2, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupBitmap, Since: versions.Caching, cost: byArgs, run: bitfield,
		Syntax: "key [GET encoding offset ...]", Example: "BITFIELD_RO S ( GET u8 3 )",
		Summary: "Reads integers of any width within a string.",
	},
}

const (
	errBitOffset replyError = "ERR bit offset is not an integer or out of range"
	errBitValue  replyError = "ERR bit is not an integer or out of range"
	errBitSought replyError = "ERR The bit argument must be 1 or 0."
)

var (
	bySettingBit = &Cost{Pads: func(args Args) int {
		bit, _ := parseBit(args[1], MaxReply)
		_, end := bit.Bytes()
		return int(end)
	}}
	byCountingBits = &Cost{OnKey: func(args Args, key *KeyState) Work { return scanningBits(args[1:], key) }}
	byFindingBit   = &Cost{OnKey: func(args Args, key *KeyState) Work { return scanningBits(args[2:], key) }}
)

// scanningBits is the work of reading a range. Its length is known if both offsets count from one end.
func scanningBits(offsets Args, key *KeyState) Work {
	bytes := int64(key.Bytes)
	r, err := parseBitRange(offsets)
	if err == nil && (r.first < 0) == (r.last < 0) {
		bytes = min(bytes, max(r.last-r.first, 0)/(8/r.unit)) + 1
	}
	return keyspace.CopyWork(int(bytes))
}

// spendOnBits is the [bitmap.Meter] of the commands that only read.
func (tx *Tx) spendOnBits(bytes int) { tx.Spend(keyspace.CopyWork(bytes)) }

// parseBit reads the offset of a single bit, which must lie within a string of maxLength bytes.
func parseBit(arg string, maxLength int) (bitmap.Field, error) {
	offset, err := parseBitOffset(arg, 1, maxLength)
	return bitmap.Field{Offset: offset, Width: 1}, err
}

// parseBitOffset reads an offset that counts steps of some bits, and returns it in bits. An offset that Redis
// would accept by default, but that lies beyond maxLength bytes, gets an error that names the limit.
func parseBitOffset(arg string, step int64, maxLength int) (int64, error) {
	const bitsInRedis = 1 << 32
	steps, err := ParseInt(arg)
	if err != nil || steps < 0 || steps > (bitsInRedis-1)/step {
		return 0, errBitOffset
	}
	if steps*step/8 >= int64(maxLength) {
		return 0, fmt.Errorf("%w: a string may have at most %d bytes (--max-string-size)", errBitOffset, maxLength)
	}
	return steps * step, nil
}

func getbit(tx *Tx, args Args) reply.Value {
	bit, err := parseBit(args[1], tx.Limits.String)
	if err != nil {
		return reply.Err(err)
	}
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(bit.Get(item.Value))
}

func setbit(tx *Tx, args Args) reply.Value {
	bit, err := parseBit(args[1], tx.Limits.String)
	if err != nil {
		return reply.Err(err)
	}
	value, err := ParseInt(args[2])
	if err != nil || value&^1 != 0 {
		return reply.Err(errBitValue)
	}
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	start, end := bit.Bytes()
	old := bit.Get(item.Value)
	if old != value || int(end) > item.Value.Len() {
		tx.PatchString(args.Key(), int(start), bit.Patch(item.Value, value))
		tx.Notify(events.String, "setbit", args.Key())
	}
	return reply.Int(old)
}

// A bitRange is the offsets of BITCOUNT or BITPOS. Both are included, and a negative one counts from the end.
type bitRange struct {
	first, last int64
	unit        int64 // the bits in each step of an offset: 8 or 1
}

// parseBitRange reads "[start [end [BYTE | BIT]]]".
func parseBitRange(args Args) (r bitRange, err error) {
	r = bitRange{last: -1, unit: 8}
	if len(args) > 3 {
		return r, ErrSyntax
	}
	if len(args) > 0 {
		r.first, err = ParseInt(args[0])
	}
	if len(args) > 1 && err == nil {
		r.last, err = ParseInt(args[1])
	}
	if len(args) > 2 && err == nil {
		r.unit, err = parseBitUnit(args[2])
	}
	return r, err
}

func parseBitUnit(arg string) (bits int64, err error) {
	switch Keyword(arg) {
	case "BYTE":
		return 8, nil
	case "BIT":
		return 1, nil
	}
	return 0, ErrSyntax
}

// in returns the bits of text that r names. As in GETRANGE, an offset before the start means the start.
func (r bitRange) in(text chunked.String) bitmap.Range {
	size := int64(text.Len()) * 8 / r.unit
	fromStart := func(offset int64) int64 {
		if offset < 0 {
			return max(offset+size, 0)
		}
		return offset
	}
	start, end := byteRange(size, fromStart(r.first), fromStart(r.last))
	return bitmap.Range{Start: start * r.unit, End: end * r.unit}
}

func bitcount(tx *Tx, args Args) reply.Value {
	if len(args) == 2 {
		return reply.Err(ErrSyntax)
	}
	r, err := parseBitRange(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	item, _, err := tx.LookupString(args.Key())
	switch {
	case err != nil:
		return reply.Err(err)
	case r.last < r.first && r.first < 0: // even if both fall before the start, unlike in BITPOS
		return reply.Int(0)
	}
	return reply.Int(bitmap.Count(item.Value, r.in(item.Value), tx.spendOnBits))
}

// parseBitSearch reads what follows the key of BITPOS.
func parseBitSearch(args Args) (one bool, r bitRange, err error) {
	bit, err := ParseInt(args[0])
	if err != nil {
		return false, r, err
	}
	if bit&^1 != 0 {
		return false, r, errBitSought
	}
	if len(args) == 4 { // Redis checks the unit after the start, and before the end
		if _, err := parseBitRange(Args{args[1], "0", args[3]}); err != nil {
			return false, r, err
		}
	}
	r, err = parseBitRange(args[1:])
	return bit == 1, r, err
}

// bitpos takes a string to go on with zeros, unless the call gives an end.
func bitpos(tx *Tx, args Args) reply.Value {
	one, r, err := parseBitSearch(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	item, exists, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	bits, hasEnd := r.in(item.Value), len(args) > 3
	position, found := bitmap.Find(item.Value, bits, one, tx.spendOnBits)
	switch {
	case found:
		return reply.Int(position)
	case !one && (!exists || !hasEnd && bits.Start < bits.End):
		return reply.Int(bits.End)
	}
	return reply.Int(-1)
}
