package catalog

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// keyFlags say what a command does with a key, as Redis's key specifications have it.
type keyFlags uint16

const (
	// A key has one of these.

	readOnly    keyFlags = 1 << iota // the command leaves the value as it is
	readWrite                        // it changes the value in place
	overwritten                      // it replaces the value without looking at it
	removed                          // it deletes the key without looking at the value

	accesses // it tells or copies the value, or a part of it
	updates  // it may change what is there
	inserts  // it only adds
	deletes  // it removes some or all of what is there

	notKey   // the argument is a channel
	variable // the flags depend on the options, and these are the most that a call can have
)

// keyFlagNames has a name for each bit, in the order in which Redis lists them.
var keyFlagNames = []string{"RO", "RW", "OW", "RM", "access", "update", "insert", "delete", "not_key", "variable_flags"}

func (f keyFlags) reply() reply.Value {
	var names []string
	for bit, name := range keyFlagNames {
		if f&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return statusSet("", names)
}

// A row of the command table tells which keys the command reads and writes, but not how it writes them.
// These name the commands that do something else than to update a value in place.
var (
	firstKeyWrites = byCommand(map[keyFlags]string{
		overwritten | inserts: "setnx msetnx",
		overwritten | updates: "set setex psetex mset msetex restore",
		removed | deletes:     "del unlink delex",
		readWrite | inserts: `append hsetnx linsert lpush lpushx rpush rpushx sadd pfadd pfmerge
			xgroup|create xgroup|createconsumer`,
		readWrite | deletes: `getdel rename renamenx hdel hgetdel
			lpop rpop lmpop blpop brpop blmpop lrem ltrim lmove blmove rpoplpush brpoplpush spop srem smove
			zpopmin zpopmax zmpop bzpopmin bzpopmax bzmpop zrem zremrangebylex zremrangebyrank zremrangebyscore
			xdel xdelex xtrim xautoclaim xgroup|delconsumer xgroup|destroy`,
		readWrite | updates | deletes: "xackdel",
		readWrite:                     "pfcount pfdebug", // Redis may store the count, or another encoding, in the value
	})
	otherKeyWrites = byCommand(map[keyFlags]string{
		overwritten | inserts: "renamenx",
		readWrite | inserts:   "lmove blmove rpoplpush brpoplpush smove",
	})
)

// variableFlags has the commands whose options decide their flags, with the most that they can have.
var variableFlags = map[string]keyFlags{
	"set":      readWrite | accesses | updates,
	"bitfield": readWrite | accesses | updates,
	"delex":    readWrite | deletes,
}

// valueTests are the options with which SET and DELEX look at the value that they replace.
var valueTests = []string{"IFEQ", "IFNE", "IFDEQ", "IFDNE"}

func byCommand(commands map[keyFlags]string) map[string]keyFlags {
	flags := map[string]keyFlags{}
	for f, names := range commands {
		for name := range strings.FieldsSeq(names) {
			flags[name] = f
		}
	}
	return flags
}

// flagsOfCall returns the flags of a call's first key, and of its others.
func flagsOfCall(spec *command.Spec, args []string) (first, others keyFlags) {
	if spec.Is(command.PubSub) {
		return notKey, notKey
	}
	firstNeed, othersNeed := spec.Needs(args)
	// A command that reads some keys and only writes another overwrites that one.
	first = keyFlagsFor(firstNeed, firstKeyWrites[spec.Name], othersNeed == acl.Read)
	others = keyFlagsFor(othersNeed, otherKeyWrites[spec.Name], true)
	if variableFlags[spec.Name] != 0 && looksAtValue(spec, args, firstNeed) && firstNeed&acl.Write != 0 {
		first = first&^(overwritten|removed) | readWrite
	}
	if firstNeed == othersNeed {
		return first, first
	}
	return first, others
}

// keyFlagsFor combines the access that a key needs with how the command writes it, if that is stated.
func keyFlagsFor(need acl.Access, stated keyFlags, replaces bool) (flags keyFlags) {
	if need&acl.Read != 0 {
		flags = accesses
	}
	switch {
	case stated != 0:
		return flags | stated
	case need&acl.Write == 0:
		return flags | readOnly
	case replaces && need == acl.Write:
		return overwritten | updates
	}
	return flags | readWrite | updates
}

// looksAtValue reports whether the options of a call make it read the key that it writes.
func looksAtValue(spec *command.Spec, args []string, need acl.Access) bool {
	return need&acl.Read != 0 || slices.ContainsFunc(args[-spec.Arity:], func(option string) bool {
		return slices.Contains(valueTests, command.Keyword(option))
	})
}

// flagsOfCommand returns the flags that cover all calls of a command, for its first key and for its others.
func flagsOfCommand(spec *command.Spec) (first, others keyFlags) {
	if most := variableFlags[spec.Name]; most != 0 {
		return most | variable, most | variable
	}
	return flagsOfCall(spec, make([]string, max(spec.Arity, -spec.Arity)))
}

// KeysAndFlags is the reply to COMMAND GETKEYSANDFLAGS: the keys of the call's guards, and then its own.
func KeysAndFlags(call command.Call) reply.Value {
	var items []reply.Value
	add := func(key string, flags reply.Value) { items = append(items, reply.Array(reply.Bulk(key), flags)) }
	for g := range call.Guard.All() {
		flags, _ := flagsOfCommand(g.Spec)
		add(g.Key(), flags.reply())
	}
	first, others := flagsOfCall(call.Spec, call.Args)
	flags, otherFlags := first.reply(), others.reply()
	for _, key := range call.Keys()[len(items):] {
		add(key, flags)
		flags = otherFlags
	}
	return reply.Array(items...)
}
