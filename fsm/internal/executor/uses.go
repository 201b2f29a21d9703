package executor

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
)

// handle runs the handler of a call, and records its keys' uses, hits and misses.
func (x *Executor) handle(call command.Call, seed uint64) reply.Value {
	if call.Spec.Keys == (command.Keys{}) {
		return x.Handle(call, seed)
	}
	keys, _ := call.Spec.Keys.In(call.Args)
	x.ExpectKeys(keys, x.recording(call), seed)
	var value reply.Value
	if x.earnsHeadroom(call) {
		value = x.handleForHeadroom(call, keys, seed)
	} else {
		value = x.Handle(call, seed)
	}
	if value.IsError() {
		x.ForgetRemainingKeys()
	}
	x.RecordRemainingKeys()
	return value
}

// recording says what to record of a call, so that no node counts it twice.
func (x *Executor) recording(call command.Call) keyspace.Recording {
	uses, reads := call.Uses(x.TouchMode), call.Spec.Is(command.ReadOnly)
	switch {
	case x.Rehearsal != nil: // all else will be applied, and recorded then
		onlyHere := reads && x.inScript
		return keyspace.Recording{Uses: uses && onlyHere, Lookups: onlyHere, Shares: true}
	case !x.IsWritable():
		return keyspace.Recording{Uses: uses, Lookups: reads, Shares: true}
	}
	return keyspace.Recording{Uses: uses, Lookups: reads && x.OwnClient && !x.inScript}
}

// recordSkipped records a read in the log that this node does not run, as far as that is of any use here.
func (x *Executor) recordSkipped(call command.Call, seed uint64) {
	r := x.recording(call)
	if r.Lookups || r.Uses && x.Shared.Memory.Policy.GoesByReads() {
		keys, _ := call.Spec.Keys.In(call.Args)
		x.ExpectKeys(keys, r, seed)
		x.RecordRemainingKeys()
	}
}

// earnsHeadroom reports whether the leader has found so little to evict that it matters what a call adds.
func (x *Executor) earnsHeadroom(call command.Call) bool {
	return x.Headroom < store.MemoryLeeway && x.Shared.Memory.Evicts() && call.Spec.Is(command.Write)
}

// handleForHeadroom runs a write. What that adds to a key that may be evicted does not count against the later writes of
// the entry, as the next entry can take it away.
func (x *Executor) handleForHeadroom(call command.Call, keys []string, seed uint64) reply.Value {
	before := x.Bytes()
	value := x.Handle(call, seed)
	grown := x.Bytes() - before
	if grown > 0 && len(keys) > 0 && x.IsEvictable(keys[0]) {
		x.Headroom += int64(grown)
	}
	return value
}
