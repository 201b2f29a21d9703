package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Spec describes one command or subcommand.
type Spec struct {
	// Name is in lower case. A subcommand's has the form "client|id" or "expiry|policy|set".
	Name string
	// Arity counts the arguments, the name included. An arity of -n means n or more.
	Arity int
	Flags Flags
	Keys  Keys
	Group Group
	// Categories are the ACL categories beyond those that follow from Flags and Group.
	Categories []string
	// Syntax is what follows the name, as a manual page has it:
	// "key value [NX | XX] [EX seconds | KEEPTTL]", "key [key ...]".
	Syntax  string
	Summary string
	// Example is a valid call, for the tests that run every command. It is needed only if the
	// one that they derive from Syntax fails; see fsmtest.Example.
	Example string
	// Since is the cluster version that introduced the command, if not the first. A new command
	// takes the version after the last released one, because older nodes cannot run it.
	Since versions.Version

	// These are filled in by the table.
	Parent      *Spec // of a subcommand
	Subcommands []*Spec
	ACL         acl.Categories
	Row         int // its number in the table, below [Rows]

	hasOneKey bool // Keys is oneKey

	needs    keyNeeds   // nil for the most that its flags allow
	everyKey acl.Access // the access that the command needs to keys that it does not name
	// outsideGroupCategory keeps the command out of the ACL category of its Group.
	outsideGroupCategory bool

	run     handler          // nil if only the connection can answer the command
	cost    *Cost            // of the handler
	waits   waitFinder       // of a Blocking command that pops
	query   pubSubQuery      // of a subcommand of PUBSUB
	secrets secretFinder     // nil if all arguments may be shown
	guard   guardFunc        // of a command with the flag IsGuard
	onShard func(Args) error // unless it is nil, returns why a shard refuses the call
	// refusal, unless it is nil, may explain why a subcommand of Redis, in upper case, has no row.
	refusal func(subcommand string) error
	// scriptSHA returns the SHA-1 of the script that a command runs, from its first argument.
	scriptSHA func(arg string) string
	// existing, if not 0, is a type. A DenyOOM command adds nothing to a key of that type, and so
	// is allowed on one past maxmemory.
	existing keyspace.Type
}

type handler func(tx *Tx, args Args) reply.Value

// HasHandler reports whether the state machine can run the command, and so whether it
// can be part of a transaction or a script.
func (s *Spec) HasHandler() bool { return s.run != nil }

// TouchesData reports whether a connection hands the command straight to its node. Any other command
// is about the connection or the node, and the connection decides how to answer it.
func (s *Spec) TouchesData() bool { return s.run != nil && !s.Is(Local) }

// IsLogged reports whether the command goes through the log.
func (s *Spec) IsLogged() bool { return s.Flags&(Write|Logged) != 0 }

// Is reports whether the command has all of the flags f.
func (s *Spec) Is(f Flags) bool { return s.Flags&f == f }

// KeysIn is [Keys.In] for a caller that needs no reason, and is quicker for most commands.
func (s *Spec) KeysIn(args []string) (keys []string) {
	if s.hasOneKey {
		return args[1:2:2]
	}
	keys, _ = s.Keys.In(args)
	return keys
}

// Group is the family of a command, as COMMAND DOCS reports it.
type Group string

// The groups.
const (
	GroupString       Group = "string"
	GroupBitmap       Group = "bitmap"
	GroupHyperLogLog  Group = "hyperloglog"
	GroupGeneric      Group = "generic"
	GroupHash         Group = "hash"
	GroupList         Group = "list"
	GroupSet          Group = "set"
	GroupSortedSet    Group = "sorted-set"
	GroupGeo          Group = "geo"
	GroupStream       Group = "stream"
	GroupLease        Group = "lease"
	GroupOnce         Group = "once"
	GroupTransactions Group = "transactions"
	GroupScripting    Group = "scripting"
	GroupPubSub       Group = "pubsub"
	GroupConnection   Group = "connection"
	GroupSentinel     Group = "sentinel"
	GroupCluster      Group = "cluster"
	GroupServer       Group = "server"
)

// Keys says which arguments of a command are keys. The name is argument 0.
type Keys struct {
	// First, Last and Step give fixed positions. A negative Last counts from the end.
	First, Last, Step int
	// CountAt, if not 0, is the position of the number of keys. They follow it, Step apart,
	// and come after any at fixed positions.
	CountAt int
	// StreamsFrom, if not 0, says that the keys are the first half of what follows the word
	// STREAMS, and is the earliest position for that word.
	StreamsFrom int
	// Destination, unless it is nil, finds the keys that follow an option such as STORE. They come last.
	Destination *Destination
}

// The common arrangements of keys.
var (
	oneKey  = Keys{First: 1, Last: 1, Step: 1}
	twoKeys = Keys{First: 1, Last: 2, Step: 1}
	allKeys = Keys{First: 1, Last: -1, Step: 1}
)

// In returns the keys among args, which have the right arity. It reports false if
// their stated number does not fit.
func (k Keys) In(args []string) (keys []string, ok bool) {
	if k.StreamsFrom != 0 {
		return streamsIn(args[1:])
	}
	take := func(first, last int) bool {
		if last >= len(args) {
			return false
		}
		if keys == nil && k.Step == 1 && first <= last {
			keys = slices.Clip(args[first : last+1])
			return true
		}
		for i := first; i <= last; i += k.Step {
			keys = append(keys, args[i])
		}
		return true
	}
	if k.Last < 0 {
		k.Last += len(args)
	}
	if k.First != 0 && !take(k.First, k.Last) {
		return nil, false
	}
	if k.Destination != nil {
		return k.Destination.appendKeys(keys, args), true
	}
	if k.CountAt == 0 {
		return keys, true
	}
	n, err := ParseInt(args[k.CountAt])
	if err != nil || n < 0 || n > int64(len(args)) || !take(k.CountAt+1, k.CountAt+1+(int(n)-1)*k.Step) {
		return nil, false
	}
	return keys, true
}
