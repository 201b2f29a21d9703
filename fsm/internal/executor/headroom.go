package executor

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
)

// earnsHeadroom reports whether the leader has found so little to evict that it matters what a write adds.
func (x *Executor) earnsHeadroom(spec *command.Spec) bool {
	return x.Shared.Evicts() && x.Headroom < store.MemoryLeeway && spec.Is(command.Write)
}

// handleForHeadroom runs a write. What that adds to a key that may be evicted does not count against the later writes of
// the entry, as the next entry can take it away.
func (x *Executor) handleForHeadroom(call command.Call, seed uint64) reply.Value {
	before := x.Bytes()
	value := x.Handle(call, seed)
	grown, keys := x.Bytes()-before, call.Spec.KeysIn(call.Args)
	if grown > 0 && len(keys) > 0 && x.IsEvictable(keys[0]) {
		x.Headroom += int64(grown)
	}
	return value
}
