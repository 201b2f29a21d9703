package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

var hashExpiryCommands = append(expiryFamily[keyspace.Hash]{elementKind: &hashFields, open: (*Tx).Hash}.specs(), []Spec{
	{
		Name: "hgetex", Arity: -5, Flags: Write | Fast, Keys: oneKey, Group: GroupHash, cost: byArgs, run: onHash(hgetex),
		Syntax: "key [" + timeOptionsSyntax + " | PERSIST] " + fieldsClause.syntax(), Summary: "Reads fields, and renews or clears their deadlines.",
	},
	{
		Name: "hsetex", Arity: -6, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupHash, cost: byArgs, run: hsetex,
		Syntax:  "key [FNX | FXX] [" + timeOptionsSyntax + " | KEEPTTL] FIELDS numfields field value [field value ...]",
		Summary: "Stores fields along with a deadline, all of them or none.",
	},
}...)

func hgetex(tx *Tx, h keyspace.Hash, args Args) reply.Value {
	options, err := hgetexGrammar.parse(tx, args)
	if err != nil {
		return reply.Err(err)
	}
	changed := tx.changeOf(h)
	defer changed.notifyDeadline(options.deadline)
	return eachElement(options.elements, func(name string) reply.Value {
		f, ok := h.Get(name)
		if ok && options.expiry != "" && min(f.Deadline, options.deadline) != keyspace.Never {
			h.SetDeadline(name, options.deadline)
			changed.add(name)
		}
		return reply.BulkOrNull(f.Value, ok)
	})
}

func hsetex(tx *Tx, args Args) reply.Value {
	options, err := hsetexGrammar.parse(tx, args[1:])
	if err != nil {
		return reply.Err(err)
	}
	h, err := tx.Hash(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	if !hsetexGrammar.admits(options, h.Deadline) {
		return reply.Int(0)
	}
	// With a deadline that has elapsed, Redis stores the fields and then deletes them. That breaks
	// watches, and briefly creates a missing key.
	if tx.Elapsed(options.deadline) {
		tx.Touch(h.Key())
		if !tx.Has(h.Key()) {
			tx.Notify(events.New, "new", h.Key())
		}
	}
	stored, pairs := tx.changeOf(h), options.elements
	for i := 0; i < len(pairs); i += 2 {
		stored.add(pairs[i])
		if options.expiry == "KEEPTTL" {
			h.SetValue(pairs[i], pairs[i+1])
		} else {
			h.Set(pairs[i], pairs[i+1], options.deadline)
		}
	}
	stored.notify("hset")
	if options.deadline != keyspace.Never {
		stored.notifyDeadline(options.deadline)
	}
	return reply.Int(1)
}
