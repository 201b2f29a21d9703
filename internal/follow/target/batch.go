package target

import (
	"net"
	"slices"
	"strconv"

	"github.com/tidwall/redcon"
)

// unknownDB stands for the database after a unit that has a SELECT of its own.
const unknownDB = -1

// A batch is consecutive units of one source, which go in one transaction. It does not change once it has been sent.
type batch struct {
	source  string
	restart []string // the names for SOURCES, if this batch begins a new copy
	body    []byte   // the units' commands, in RESP
	units   []unitEnd
	load    load
	db      int // the one that is selected at the end of the body

	// These two are guarded by the queue's lock.
	passed     int64 // the source's stream has no further write up to this offset
	unanswered int   // how many of the copies that were sent may yet be applied
}

// A unitEnd is a place where a batch can be split.
type unitEnd struct {
	bytes    int // of the body, up to here
	commands int // in the body, up to here
	db       int // in which the unit begins
	after    Position
}

func appendCommand(b []byte, args ...string) []byte {
	b = redcon.AppendArray(b, len(args))
	for _, arg := range args {
		b = redcon.AppendBulkString(b, arg)
	}
	return b
}

// add appends a unit that has that load.
func (b *batch) add(u Unit, size load, selects bool) {
	if len(u.Commands) == 0 {
		u.DB = 0 // the stream may have selected one that the cluster lacks
	}
	if len(b.units) > 0 && u.DB != b.db {
		b.body = appendCommand(b.body, "SELECT", strconv.Itoa(u.DB))
		b.load = b.load.plus(selecting)
	}
	for _, args := range u.Commands {
		b.body = appendCommand(b.body, args...)
	}
	b.load, b.db = b.load.plus(size), u.DB
	if selects {
		b.db = unknownDB
	}
	b.units = append(b.units, unitEnd{len(b.body), b.load.commands, u.DB, u.After})
	b.passed = max(b.passed, u.After.Offset)
}

// position returns where the source's stream is after the batch, or zero within a snapshot.
func (b *batch) position() Position { return b.units[len(b.units)-1].after }

// divisible reports whether the batch can be split.
func (b *batch) divisible() bool { return len(b.units) > 1 }

// split returns the two halves of a batch. Of their loads, only the commands are exact.
func (b *batch) split() (first, second *batch) {
	half := len(b.units) / 2
	middle := b.units[half-1]
	first = &batch{source: b.source, body: b.body[:middle.bytes], units: b.units[:half], load: b.load, passed: middle.after.Offset}
	second = &batch{source: b.source, body: b.body[middle.bytes:], units: slices.Clone(b.units[half:]), load: b.load, passed: b.passed}
	first.load.commands = middle.commands
	second.load.commands -= middle.commands
	for i := range second.units {
		second.units[i].bytes -= middle.bytes
		second.units[i].commands -= middle.commands
	}
	return first, second
}

var execCommand = appendCommand(nil, "EXEC")

// encode returns the batch's transaction.
func (b *batch) encode(run string, serial int64) net.Buffers {
	apply := []string{"IMPORT", "APPLY", run, strconv.FormatInt(serial, 10)}
	if b.restart != nil {
		apply = append(append(apply, "SOURCES", strconv.Itoa(len(b.restart))), b.restart...)
	}
	if at := b.position(); at.ID != "" {
		apply = append(apply, "AT", b.source, at.ID, strconv.FormatInt(at.Offset, 10), strconv.Itoa(at.DB))
	}
	head := appendCommand(appendCommand(nil, "MULTI"), apply...)
	if db := b.units[0].db; db != 0 {
		head = appendCommand(head, "SELECT", strconv.Itoa(db))
	}
	return net.Buffers{head, b.body, execCommand}
}

// headCommands returns how many commands the transaction has before its body.
func (b *batch) headCommands() int {
	if b.units[0].db != 0 {
		return 3
	}
	return 2
}

// command decodes the body's command with that index, or else its last. It returns nil for an empty body.
func (b *batch) command(index int) (args []string) {
	for rest := b.body; len(rest) > 0 && index >= 0; index-- {
		n, command := redcon.ReadNextRESP(rest)
		rest, args = rest[n:], args[:0]
		command.ForEach(func(arg redcon.RESP) bool {
			args = append(args, arg.String())
			return true
		})
	}
	return args
}
