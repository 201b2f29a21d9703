package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/bitmap"
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errNotSources replyError = "ERR BITOP NOT must be called with a single source key."

var bitOperations = map[string]bitmap.Operation{
	"AND": bitmap.And, "OR": bitmap.Or, "XOR": bitmap.Xor, "NOT": bitmap.Not,
	"ONE": bitmap.One, "DIFF": bitmap.Diff, "DIFF1": bitmap.Diff1, "ANDOR": bitmap.AndOr,
}

// byCombiningBits allows for reading a source, and for making and storing a result of its length.
var byCombiningBits = &Cost{Resizes: true, OnKey: func(_ Args, key *KeyState) Work {
	return 4*combiningBits(key.Bytes) + keyspace.CopyWork(key.Bytes)
}}

func combiningBits(bytes int) Work { return 2 * keyspace.CopyWork(bytes) }

// parseBitOperation reads the operation of BITOP, and checks that it takes so many sources.
func parseBitOperation(arg string, sources int) (bitmap.Operation, error) {
	name := Keyword(arg)
	op, ok := bitOperations[name]
	switch {
	case !ok:
		return 0, ErrSyntax
	case op == bitmap.Not && sources > 1:
		return 0, errNotSources
	case (op == bitmap.Diff || op == bitmap.Diff1 || op == bitmap.AndOr) && sources < 2:
		return 0, replyError("ERR BITOP " + name + " must be called with at least two source keys.")
	}
	return op, nil
}

// bitSources returns the strings at keys. It drops the repeats that change no result, or a short
// command could ask for endless work.
func (tx *Tx) bitSources(keys Args) (sources []chunked.String, err error) {
	repeats := map[string]int{}
	for _, key := range keys {
		repeats[key]++
	}
	for _, key := range keys {
		item, _, err := tx.LookupString(key)
		if err != nil {
			return nil, err
		}
		for range bitmap.EnoughRepeats(repeats[key]) {
			sources = append(sources, item.Value)
		}
		delete(repeats, key)
	}
	return sources, nil
}

func bitop(tx *Tx, args Args) reply.Value {
	destination, keys := args[1], args[2:]
	op, err := parseBitOperation(args[0], len(keys))
	if err != nil {
		return reply.Err(err)
	}
	sources, err := tx.bitSources(keys)
	if err != nil {
		return reply.Err(err)
	}
	result := bitmap.Combine(op, sources[0], sources[1:], func(bytes int) { tx.Spend(combiningBits(bytes)) })
	switch {
	case len(result) > tx.Limits.String:
		return reply.Err(ErrTooLong)
	case result == "":
		tx.deleteKey(destination)
	default:
		tx.Overwrite(destination, keyspace.TypeString, func() { tx.SetString(destination, result, keyspace.Never) })
		tx.Notify(events.String, "set", destination)
	}
	return reply.Int(len(result))
}
