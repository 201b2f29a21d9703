package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var memberExpiryCommands = slices.Concat(
	expiryFamily[keyspace.Set]{&setMembers, (*Tx).Set, TenureOnly, Grows, versions.Lifetimes}.specs(),
	expiryFamily[keyspace.SortedSet]{&sortedSetMembers, (*Tx).SortedSet, TenureOnly, Grows, versions.Lifetimes}.specs(),
	[]Spec{{
		Name: "saddex", Arity: -5, Flags: Write | DenyOOM | Fast | TenureOnly, Keys: oneKey, needs: writeOnly, Group: GroupSet, cost: byArgs, run: saddex,
		Since:   versions.Lifetimes,
		Syntax:  "key [MNX | MXX] [" + timeOptionsSyntax + " | KEEPTTL] " + membersClause.syntax(),
		Summary: "Stores members along with a deadline, all of them or none.",
	}},
)

func saddex(tx *Tx, args Args) reply.Value {
	options, err := saddexGrammar.parse(tx, args[1:])
	if err != nil {
		return reply.Err(err)
	}
	s, err := tx.Set(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	if !saddexGrammar.admits(options, s.Deadline) {
		return reply.Int(0)
	}
	changed := setMembers.changeAt(tx, args.Key())
	if tx.Elapsed(options.deadline) {
		for _, member := range options.elements {
			if s.Remove(member) {
				changed.add(member)
			}
		}
		changed.notifyRemoval()
		return reply.Bit(changed.count > 0)
	}
	for _, member := range options.elements {
		changed.add(member)
		if !s.AddUntil(member, options.deadline) && options.expiry != "KEEPTTL" {
			s.SetDeadline(member, options.deadline)
		}
	}
	tx.Touch(args.Key()) // even if KEEPTTL left all as it was, as HSETEX does
	changed.notify("sadd")
	if options.deadline != keyspace.Never {
		changed.notifyDeadline(options.deadline)
	}
	return reply.Int(1)
}
