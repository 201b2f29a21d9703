package command

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/hll"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var hyperLogLogCommands = []Spec{
	{
		Name: "pfadd", Arity: -2, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupHyperLogLog,
		Since: versions.Caching, cost: byAddingToSketch, run: pfadd,
		Syntax: "key [element ...]", Example: "PFADD D ( V )",
		Summary: "Adds elements to a HyperLogLog, and answers 1 if that changed or created it.",
	},
	{
		Name: "pfcount", Arity: -2, Flags: ReadOnly, Keys: allKeys, Group: GroupHyperLogLog, Since: versions.Caching, cost: byCountingSketches, run: pfcount,
		Syntax: "key [key ...]", Example: "PFCOUNT ( S )",
		Summary: "Estimates how many different elements were added to any of some HyperLogLogs.",
	},
	{
		Name: "pfmerge", Arity: -2, Flags: Write | DenyOOM, Keys: allKeys, needs: needing(acl.Read|acl.Write, acl.Read), Group: GroupHyperLogLog,
		Since: versions.Caching, cost: byMergingSketches, run: pfmerge,
		Syntax: "destination [source ...]", Example: "PFMERGE D ( D )", Summary: "Adds the elements of other HyperLogLogs to one.",
	},
	{
		Name: "pfdebug", Arity: 3, Flags: Write | DenyOOM | Admin, Keys: keyAfterSubcommand, needs: needing(acl.Read, 0), Group: GroupHyperLogLog,
		Since: versions.Caching, cost: byDebuggingSketch, run: pfdebug,
		Syntax: "<ENCODING | DECODE | GETREG | TODENSE> key", Example: "PFDEBUG ENCODING P",
		Summary: "Shows how a HyperLogLog is stored, or makes it dense.",
	},
}

const (
	// registersWork is the work of going once through the registers of a sketch.
	registersWork Work = hll.RegisterCount
	// rewritingWork allows for making a sketch dense, and for storing it.
	rewritingWork = 4 * registersWork
)

// A sketch's size is bounded, and so is the work on it.
var (
	byAddingToSketch   = &Cost{Pads: denseSize}
	byCountingSketches = &Cost{OnKey: func(Args, *KeyState) Work { return 2 * registersWork }}
	byMergingSketches  = &Cost{Pads: denseSize, OnKey: func(_ Args, key *KeyState) Work {
		return registersWork + mergingRuns(key.Bytes) + 2*rewritingWork
	}}
	byDebuggingSketch = &Cost{Pads: denseSize, OnKey: func(Args, *KeyState) Work {
		return 2*rewritingWork + keyspace.StepWork.Times(hll.MaxSize)
	}}
)

func denseSize(Args) int { return hll.DenseSize }

// mergingRuns is the work of merging a sparse sketch of that size into another. A byte holds up to four registers.
func mergingRuns(bytes int) Work { return keyspace.StepWork.Times(min(4*bytes, hll.RegisterCount)) }

// loadSketch returns the HyperLogLog at key, or an empty one if there is no such key.
func (tx *Tx) loadSketch(key string) (s hll.Sketch, exists bool, err error) {
	item, exists, err := tx.LookupString(key)
	if !exists {
		return hll.Empty(), false, err
	}
	s, err = hll.Parse(item.Value)
	return s, true, err
}

// storeSketch stores a HyperLogLog, unless it is over the limit. The key keeps its deadline.
func (tx *Tx) storeSketch(key string, s hll.Sketch) error {
	if len(s.String()) > tx.Limits.String {
		return ErrTooLong
	}
	// A replica may have cached a count in its own header, which must be marked stale again.
	tx.Revise(key, s.String(), hll.HeaderSize)
	return nil
}

func pfadd(tx *Tx, args Args) reply.Value {
	sketch, exists, err := tx.loadSketch(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	elements := args[1:]
	tx.Spend(keyspace.CopyWork(len(sketch.String())+elements.Size()) + keyspace.SeekWork.Times(len(elements)))
	sketch, changed, err := sketch.Add(elements)
	switch {
	case err != nil:
		return reply.Err(err)
	case exists && !changed:
		return reply.Int(0)
	}
	if err := tx.storeSketch(args.Key(), sketch); err != nil {
		return reply.Err(err)
	}
	tx.Notify(events.String, "pfadd", args.Key())
	return reply.Int(1)
}

// A sketchUnion is the union of some HyperLogLogs.
type sketchUnion struct {
	registers   hll.Registers
	anyDense    bool
	sparseBytes int
}

// uniteSketches reads each of the keys once, however often it is named.
func (tx *Tx) uniteSketches(keys Args) (*sketchUnion, error) {
	union, seen := new(sketchUnion), map[string]bool{}
	for _, key := range keys {
		sketch, exists, err := tx.loadSketch(key)
		if err != nil {
			return nil, err
		}
		if !exists || seen[key] {
			continue
		}
		seen[key] = true
		tx.Spend(registersWork)
		if err := union.registers.Include(sketch); err != nil {
			return nil, err
		}
		if sketch.IsDense() {
			union.anyDense = true
		} else {
			union.sparseBytes += len(sketch.String())
		}
	}
	return union, nil
}

// pfcount uses the count that Redis has cached in a sketch, but never stores one: a read changes nothing.
func pfcount(tx *Tx, args Args) reply.Value {
	if len(args) == 1 {
		sketch, _, err := tx.loadSketch(args.Key())
		if err != nil {
			return reply.Err(err)
		}
		if count, ok := sketch.CachedCount(); ok {
			return reply.Int(count)
		}
	}
	union, err := tx.uniteSketches(args)
	if err != nil {
		return reply.Err(err)
	}
	tx.Spend(registersWork)
	return reply.Int(union.registers.Count())
}

// pfmerge leaves the destination sparse only if all the sketches are, and the result fits.
func pfmerge(tx *Tx, args Args) reply.Value {
	union, err := tx.uniteSketches(args)
	if err != nil {
		return reply.Err(err)
	}
	tx.Spend(rewritingWork + mergingRuns(union.sparseBytes))
	sketch, _, err := tx.loadSketch(args.Key())
	if err == nil && union.anyDense {
		sketch, err = sketch.Dense()
	}
	if err == nil {
		sketch, err = sketch.Merge(&union.registers)
	}
	if err == nil {
		err = tx.storeSketch(args.Key(), sketch)
	}
	if err != nil {
		return reply.Err(err)
	}
	tx.Notify(events.String, "pfadd", args.Key())
	return reply.OK()
}
