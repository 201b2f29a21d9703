package executor

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// expectKeys precedes the handler of a call. The keyspace records the use of each key, and the hit or miss, as the
// handler looks it up.
func (x *Executor) expectKeys(call *command.Call, seed uint64) {
	x.ExpectKeys(call.Spec.KeysIn(call.Args), x.recording(call.Spec), seed)
}

// recording says what to record of a call, so that no node counts it twice.
func (x *Executor) recording(spec *command.Spec) keyspace.Recording {
	uses, reads := spec.Uses(x.TouchMode), spec.Is(command.ReadOnly)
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
	r := x.recording(call.Spec)
	if r.Lookups || r.Uses && x.Shared.Memory.Policy.GoesByReads() {
		x.ExpectKeys(call.Spec.KeysIn(call.Args), r, seed)
		x.FinishKeys(false)
	}
}
