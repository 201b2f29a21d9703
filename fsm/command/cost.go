package command

import (
	"cmp"
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/internal/following"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// Work is a count of steps, each about a nanosecond; see [keyspace.Work].
type Work = keyspace.Work

// Unlimited is more work than any call takes.
const Unlimited Work = math.MaxInt64 / 2

// A Cost states the most work that a command can take. Every command with a handler has one,
// and a test holds it to that. The leader uses it to decide how much goes into one entry. It never
// decides what a command does, so it is no part of any format. The exceptions are Flushes and ChangesPolicies, which
// also make a call wait for a move of slots.
type Cost struct {
	// OnKey is the work on each key that the call names. If it is nil, and OnDatabase is not
	// set, the work is in proportion to the arguments whatever the data.
	OnKey func(args Args, key *KeyState) Work
	// OnDatabase is set if the work can grow with all the keys or watches of a database.
	OnDatabase bool
	// Tight is set if OnKey is close to the command's typical work, and not only a bound on it.
	Tight bool
	// Resizes is set if the call may leave keys at sizes that do not follow from its arguments.
	Resizes bool
	// Pads, unless it is nil, returns the most bytes that the call adds to a key besides its arguments.
	Pads func(args Args) int

	// These three say why the call may first have to pass what is overdue to a feed.
	Moves           bool // it gives a value another name or database
	Flushes         bool // it empties or exchanges databases
	ChangesPolicies bool

	// only, unless it is nil, reports whether this cost applies. If not, byArgs does.
	only func(args Args) bool
	// choose, unless it is nil, returns the cost that applies in the place of this one.
	choose func(args Args) *Cost
}

// A KeyState is what a key may be like when a call begins, after the earlier calls of its entry.
type KeyState struct {
	keyspace.Size
	removal  Work // that has been counted for removing its elements
	textRead bool // a removal has been counted as reading all its text
}

// Grow allows for a write that may have added that many elements and bytes.
func (k *KeyState) Grow(elements, bytes int) {
	k.Elements, k.Bytes = k.Elements+elements, k.Bytes+bytes
	k.Widest = max(k.Widest, elements)
}

// remove returns the work of removing up to count elements, which can happen to each only once.
func (k *KeyState) remove(count int, each Work) Work {
	work := max(0, min(each.Times(min(count, k.Elements)), each.Times(k.Elements)-k.removal))
	k.removal += work
	return work
}

// PassWork returns the most work that it takes to go once through a key of that size.
func PassWork(size keyspace.Size) Work { return combining(nil, &KeyState{Size: size}) }

// The costs that many commands share.
var (
	byArgs = &Cost{}
	// byRecord is for ONCE, which may store a reply or decode a stored one.
	byRecord = &Cost{
		OnKey: func(_ Args, key *KeyState) Work { return decodingWork(key.Bytes) },
		Pads:  func(Args) int { return maxStoredReply },
	}
	// byMoving is byArgs for a command that gives a value another name or database.
	byMoving = &Cost{Resizes: true, Moves: true}
	// byWalking is for a read that may go through a whole collection.
	byWalking = &Cost{OnKey: walking}
	// bySampling is for a read that picks elements at random, and may repeat them.
	bySampling = &Cost{OnKey: sampling}
	// byCombining and byStoring are for the algebra of sets.
	byCombining = &Cost{OnKey: combining}
	byStoring   = &Cost{OnKey: combining, Resizes: true}
	byDatabase  = &Cost{OnDatabase: true}
	// byFlushing is for a command that flushes or swaps a database. Where there is a feed or a lease, the
	// command may first delete all that is overdue.
	byFlushing = &Cost{OnDatabase: true, Resizes: true, Flushes: true}
	// byReconfiguring is byFlushing for a command that may change the policies.
	byReconfiguring = &Cost{OnDatabase: true, Resizes: true, ChangesPolicies: true}
	// byScript is for scripts, whose work only their own limits bound.
	byScript = &Cost{OnDatabase: true, Resizes: true}
	// byFloats allows for a key that holds a number of thousands of digits.
	byFloats      = &Cost{OnKey: func(args Args, _ *KeyState) Work { return slowFloatWork.Times(len(args) + 2) }}
	byFloatOption = &Cost{OnKey: byFloats.OnKey, only: addsFloat}
	// bySources is for a command that lists the masters that the cluster follows.
	bySources = &Cost{OnKey: func(Args, *KeyState) Work { return keyspace.StepWork.Times(following.MaxSources) }}
	// byImporting is for a command that begins or ends following mode, and so turns the policies off or on.
	byImporting = &Cost{OnDatabase: true, ChangesPolicies: true}
	// byUsers is for a change of the users, which copies the list of them all.
	byUsers = &Cost{OnKey: func(Args, *KeyState) Work { return usersWork }, Tight: true}
)

// StoringReply is what ONCE adds to the cost of each command that it wraps.
var StoringReply = &Cost{OnKey: func(_ Args, key *KeyState) Work {
	return keyspace.CopyWork(3 * min(key.Bytes+reply.Framing*key.Elements, maxStoredReply))
}}

// The costs of strings.
var (
	byReading = &Cost{OnKey: func(_ Args, key *KeyState) Work { return keyspace.CopyWork(key.Bytes) }}
	// byDigestOption is byReading for a command that has IFDEQ or IFDNE.
	byDigestOption = &Cost{OnKey: byReading.OnKey, only: hasDigestOption}
	byRange        = &Cost{OnKey: readingRange}
	// byPatching is byArgs for SETRANGE.
	byPatching = &Cost{Pads: patchOffset}
)

// The costs of lists, sets and sorted sets.
var (
	bySearching = &Cost{OnKey: searching}
	byTrimming  = &Cost{OnKey: removing(keyspace.SkipWork, anyNumber)}
	// A pop of one element from a list needs no more than its arguments.
	byListPop      = &Cost{OnKey: removing(popWork, lastArgument), only: func(args Args) bool { return len(args) > 1 }}
	byListMultiPop = &Cost{OnKey: removing(popWork, lastArgument)}
	byMemberPop    = &Cost{OnKey: poppingMembers}
	byRangeRemoval = &Cost{OnKey: func(_ Args, key *KeyState) Work { return removingMembers(math.MaxInt, key) }}
)

// These steps count for more than the keyspace measures.
const (
	popWork       = keyspace.StepWork + 2*keyspace.SkipWork
	combineWork   = 5 * keyspace.EditWork     // all that the algebra does with one member
	floatWork     = 3 * keyspace.EditWork / 2 // to read or write a number such as 1.5
	slowFloatWork = 400 * keyspace.EditWork
	matchWork     = Work(2) // for a pattern's step
	usersWork     = 500 * keyspace.EditWork
)

// Cost returns the cost that applies to the call.
func (c Call) Cost() *Cost {
	stated := c.Spec.cost
	switch {
	case c.Spec.waits != nil && c.hasSlowTimeout():
		return byDatabase
	case stated.only != nil && !stated.only(c.Args[1:]):
		return byArgs
	case stated.choose != nil:
		return stated.choose(c.Args[1:])
	}
	return stated
}

func (c Call) hasSlowTimeout() bool {
	_, timeout := c.Spec.waits(c.Args[1:])
	return numberWork(timeout) > floatWork
}

// DependsOnData reports whether the work can be out of proportion to the arguments.
func (c *Cost) DependsOnData() bool { return c.OnKey != nil || c.OnDatabase }

// IsLight reports whether the call's work is in proportion to its arguments, whatever the data. A
// transaction is light if all its calls are.
func (c Call) IsLight() bool {
	for g := c.Guard; g != nil; g = g.Next {
		if !g.Call().IsLight() {
			return false
		}
	}
	if !c.IsTransaction() {
		return !c.Cost().DependsOnData()
	}
	for _, queued := range c.Body.Calls {
		if !queued.IsLight() {
			return false
		}
	}
	return true
}

// numberWork returns the work of reading or writing the text of a long double. A number with many
// digits or a large exponent takes arithmetic on thousands of bits.
func numberWork(text string) Work {
	const fewDigits = 40
	if len(text) > fewDigits || strings.ContainsAny(text, "eEpP") && strings.ContainsAny(text, "0123456789") {
		return slowFloatWork
	}
	return floatWork
}

// onText is the work of hashing and comparing all of a key's text a few times.
func onText(key *KeyState) Work { return 8 * keyspace.ReadWork(key.Bytes) }

// walking is the work of going through a collection and matching a pattern. For each byte of a name,
// matching takes up to one step for every 64 bytes of the pattern.
func walking(args Args, key *KeyState) Work {
	patterns := min(args.Size(), glob.MaxWild)/64 + 1
	return (3*keyspace.StepWork + keyspace.SeekWork.Times(min(key.Overdue, 1))).Times(key.Elements) + onText(key) + matchWork.Times(patterns*key.Bytes)
}

func sampling(args Args, key *KeyState) Work {
	picks := 1
	if len(args) > 1 {
		count, _ := parseNegatable(args[1])
		picks = int(min(max(count, -count), math.MaxInt32))
	}
	return 3*keyspace.SeekWork.Times(picks) + 2*walking(nil, key)
}

func combining(_ Args, key *KeyState) Work { return combineWork.Times(key.Elements) + 4*onText(key) }

// searching is for a command that compares each element of a list with an argument, and may
// remove or report it.
func searching(args Args, key *KeyState) Work {
	return (keyspace.SkipWork + keyspace.ReadWork(args.Size()) + keyspace.SeekWork).Times(key.Elements)
}

func anyNumber(Args) int { return math.MaxInt }

// lastArgument returns the count that ends a pop. If there is none, the pop takes one element.
func lastArgument(args Args) int {
	count, _ := ParseInt(args[len(args)-1])
	return int(min(max(count, 1), math.MaxInt))
}

// countOption returns the highest number that follows the word COUNT, or math.MaxInt if the arguments
// set no limit.
func countOption(args Args) int {
	most := 0
	for i := 1; i < len(args); i++ {
		if Keyword(args[i-1]) != "COUNT" {
			continue
		}
		count, _ := ParseInt(args[i])
		if count <= 0 {
			return math.MaxInt
		}
		most = max(most, int(count))
	}
	return cmp.Or(most, math.MaxInt)
}

// removing is for a command that takes some work for each element that it removes.
func removing(each Work, count func(Args) int) func(Args, *KeyState) Work {
	return func(args Args, key *KeyState) Work { return key.remove(count(args), each) }
}

func poppingMembers(args Args, key *KeyState) Work {
	const sorted = 512 // SPOP sorts a small set
	return keyspace.StepWork.Times(min(key.Elements, sorted)) + removingMembers(lastArgument(args), key)
}

// removingMembers is the work of removing members by rank. It allows for deleting overdue members
// first, and for skipping those that remain.
func removingMembers(count int, key *KeyState) Work {
	work := key.remove(count, 3*keyspace.EditWork)
	if !key.textRead {
		work, key.textRead = work+onText(key), true
	}
	if key.Overdue > 0 {
		work += 2*keyspace.EditWork.Times(key.Overdue) + 20*walking(nil, key)
	}
	return work
}

func hasDigestOption(args Args) bool {
	for _, arg := range args[1:] {
		if len(arg) == len("IFDEQ") && valueTestOption(Keyword(arg)) >= ifDigestEqual {
			return true
		}
	}
	return false
}

// readingRange is for GETRANGE. The distance between two offsets is known if both count from one end.
func readingRange(args Args, key *KeyState) Work {
	first, _ := ParseInt(args[1])
	last, _ := ParseInt(args[2])
	bytes := int64(key.Bytes)
	if (first < 0) == (last < 0) {
		bytes = min(bytes, max(last-first, 0))
	}
	return keyspace.CopyWork(int(bytes) + 1)
}

// patchOffset is the most zeros that SETRANGE adds.
func patchOffset(args Args) int {
	offset, _ := ParseInt(args[1])
	return int(min(max(offset, 0), MaxReply))
}
