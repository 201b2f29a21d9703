package command

import (
	"math/bits"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// fieldParts says which parts of a field a reply shows.
type fieldParts uint8

const (
	fieldName fieldParts = 1 << iota
	fieldValue
)

// room returns space for the parts of n fields.
func (p fieldParts) room(tx *Tx, n int) []reply.Value {
	return tx.newItems(n * bits.OnesCount8(uint8(p)))
}

func (p fieldParts) append(items []reply.Value, f keyspace.Field) []reply.Value {
	if p&fieldName != 0 {
		items = append(items, reply.Bulk(f.Name))
	}
	if p&fieldValue != 0 {
		items = append(items, reply.Bulk(f.Value))
	}
	return items
}

// hashList serves HKEYS, HVALS and HGETALL.
func hashList(parts fieldParts, aggregate func(...reply.Value) reply.Value) hashHandler {
	return func(tx *Tx, h keyspace.Hash, _ Args) reply.Value {
		items := parts.room(tx, h.Len())
		for f := range h.All() {
			items = parts.append(items, f)
		}
		return aggregate(items...)
	}
}

func hscan(tx *Tx, args Args) reply.Value {
	h, cursor, options, err := beginScan(tx, args, tx.Hash, keyspace.TypeHash)
	if err != nil {
		return reply.Err(err)
	}
	parts := fieldName | fieldValue
	if options.noValues {
		parts = fieldName
	}
	var items []reply.Value
	next := h.Scan(cursor, options.count, func(f keyspace.Field) {
		if tx.match(&options.pattern, f.Name) {
			items = parts.append(items, f)
		}
	})
	return tx.scanReply(next, items)
}

func hrandfield(tx *Tx, args Args) reply.Value {
	count, parts, err := parseSample(args[1:], "WITHVALUES")
	if err != nil {
		return reply.Err(err)
	}
	h, err := tx.Hash(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	picks, err := sample(tx, h.Sampler, count, "fields")
	switch {
	case err != nil:
		return reply.Err(err)
	case len(args) == 1 && len(picks) == 0:
		return reply.Null()
	case len(args) == 1:
		return reply.Bulk(picks[0].Name)
	}
	items := parts.room(tx, len(picks))
	for _, f := range picks {
		items = parts.append(items, f)
	}
	if parts&fieldValue != 0 {
		return reply.Pairs(items...)
	}
	return reply.Array(items...)
}
