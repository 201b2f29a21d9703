package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Hashes, sets and sorted sets share the nine commands on the deadlines of their elements.

// An elementKind holds the words in which the commands for the three types differ.
type elementKind struct {
	*clause
	letter string // begins the names of the commands
	group  Group
	class  events.Classes
	// The events for elements that are given a deadline, lose it, and are deleted.
	expire, persist, removal string
}

var (
	hashFields       = elementKind{&fieldsClause, "h", GroupHash, events.Hash, "hexpire", "hpersist", "hdel"}
	setMembers       = elementKind{&membersClause, "s", GroupSet, events.Set, "sexpire", "spersist", "srem"}
	sortedSetMembers = elementKind{&membersClause, "z", GroupSortedSet, events.SortedSet, "zexpire", "zpersist", "zrem"}
)

// A timedCollection is a hash, a set or a sorted set.
type timedCollection interface {
	Deadline(name string) (d keyspace.Deadline, exists bool)
	SetDeadline(name string, d keyspace.Deadline)
}

// An expiryFamily is the commands for one kind of element.
type expiryFamily[C timedCollection] struct {
	*elementKind
	open   func(tx *Tx, key string) (C, error)
	flags  Flags
	timing Flags // of the commands that give a deadline, in addition
	since  versions.Version
}

func (f expiryFamily[C]) specs() []Spec {
	spec := func(name string, arity int, flags Flags, run func(*Tx, C, Args) reply.Value, options, summary string) Spec {
		s := Spec{
			Name: f.letter + name, Arity: arity, Flags: flags | Fast | f.flags, Keys: oneKey, Group: f.group, Since: f.since,
			cost: byArgs, run: onCollection(f.open, run), Syntax: "key " + options + f.syntax(), Summary: summary,
		}
		if s.Is(Write) {
			s.needs = writeOnly
		}
		return s
	}
	const conditions = " [NX | XX | GT | LT] "
	them := f.noun + "s"
	return []Spec{
		spec("expire", -6, Write|f.timing, f.setDeadlines(inSeconds), "seconds"+conditions, "Gives "+them+" a deadline, in seconds from now."),
		spec("pexpire", -6, Write|f.timing, f.setDeadlines(inMillis), "milliseconds"+conditions, "Gives "+them+" a deadline, in milliseconds from now."),
		spec("expireat", -6, Write|f.timing, f.setDeadlines(atSeconds), "unix-time-seconds"+conditions, "Gives "+them+" a deadline, in Unix seconds."),
		spec("pexpireat", -6, Write|f.timing, f.setDeadlines(atMillis), "unix-time-milliseconds"+conditions, "Gives "+them+" a deadline, in Unix milliseconds."),
		spec("ttl", -5, ReadOnly|Inspects, f.tellDeadlines(inSeconds), "", "Tells how many seconds "+them+" have left, rounded up."),
		spec("pttl", -5, ReadOnly|Inspects, f.tellDeadlines(inMillis), "", "Tells how many milliseconds "+them+" have left."),
		spec("expiretime", -5, ReadOnly|Inspects, f.tellDeadlines(atSeconds), "", "Returns the deadlines of "+them+" in Unix seconds, rounded up."),
		spec("pexpiretime", -5, ReadOnly|Inspects, f.tellDeadlines(atMillis), "", "Returns the deadlines of "+them+" in Unix milliseconds."),
		spec("persist", -5, Write, f.clearDeadlines, "", "Takes away the deadlines of "+them+"."),
	}
}

// What the commands answer for one element.
const (
	elementMissing    = -2
	elementNoDeadline = -1
	elementUnchanged  = 0 // the condition did not hold
	elementChanged    = 1
	elementDeleted    = 2 // the new deadline had elapsed
)

// setDeadlines serves HEXPIRE, HPEXPIRE, HEXPIREAT, HPEXPIREAT and their forms for sets and sorted
// sets.
func (f expiryFamily[C]) setDeadlines(unit timeUnit) func(*Tx, C, Args) reply.Value {
	return func(tx *Tx, c C, args Args) reply.Value {
		deadline, err := tx.parseElementDeadline(args[1], unit)
		if err != nil {
			return reply.Err(err)
		}
		names, cond, err := f.parseWithCondition(args[2:])
		if err != nil {
			return reply.Err(err)
		}
		changed := f.changeAt(tx, args.Key())
		defer changed.notifyDeadline(deadline)
		return eachElement(names, func(name string) reply.Value {
			current, ok := c.Deadline(name)
			if !ok {
				return reply.Int(elementMissing)
			}
			if !cond.Allows(current, deadline) {
				return reply.Int(elementUnchanged)
			}
			c.SetDeadline(name, deadline)
			changed.add(name)
			if tx.Elapsed(deadline) {
				return reply.Int(elementDeleted)
			}
			return reply.Int(elementChanged)
		})
	}
}

// tellDeadlines serves HTTL, HPTTL, HEXPIRETIME, HPEXPIRETIME and their forms for sets and sorted
// sets. They round up, whereas TTL and EXPIRETIME round to the nearest.
func (f expiryFamily[C]) tellDeadlines(unit timeUnit) func(*Tx, C, Args) reply.Value {
	return func(tx *Tx, c C, args Args) reply.Value {
		return f.eachDeadline(c, args[1:], func(_ string, d keyspace.Deadline) int64 {
			return (d.Millis() - unit.origin(tx.Now()) + unit.millis - 1) / unit.millis
		})
	}
}

// clearDeadlines serves HPERSIST, SPERSIST and ZPERSIST.
func (f expiryFamily[C]) clearDeadlines(tx *Tx, c C, args Args) reply.Value {
	changed := f.changeAt(tx, args.Key())
	defer changed.notifyDeadline(keyspace.Never)
	return f.eachDeadline(c, args[1:], func(name string, _ keyspace.Deadline) int64 {
		c.SetDeadline(name, keyspace.Never)
		changed.add(name)
		return elementChanged
	})
}

// eachDeadline answers for each element of the clause in args. It calls answer for those
// that exist and have a deadline.
func (f expiryFamily[C]) eachDeadline(c C, args Args, answer func(name string, d keyspace.Deadline) int64) reply.Value {
	names, err := f.parseAlone(args)
	if err != nil {
		return reply.Err(err)
	}
	return eachElement(names, func(name string) reply.Value {
		d, ok := c.Deadline(name)
		switch {
		case !ok:
			return reply.Int(elementMissing)
		case d == keyspace.Never:
			return reply.Int(elementNoDeadline)
		default:
			return reply.Int(answer(name, d))
		}
	})
}
