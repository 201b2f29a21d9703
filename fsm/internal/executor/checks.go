package executor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/versions"
)

// growthCeiling is how far past maxmemory the commands with the flag [command.Grows] may go. Workers
// need some of those commands to make room in a feed, and feeds stop at [store.MemoryLeeway].
const growthCeiling = 2 * store.MemoryLeeway

var errOOM = errors.New("OOM command not allowed when used memory > 'maxmemory'.")

// check returns why a call must not run, or nil. The client's node has checked the same, but its
// copy of the users may lag, and the leader's limits may be tighter than its own.
func (x *Executor) check(call command.Call) error {
	if call.Ran() {
		return nil // it passed at its rehearsal, on this very state
	}
	if call.Spec.Is(command.Internal) {
		return call.CheckVersion(x.ClusterVersion)
	}
	if err := x.authorize(call); err != nil {
		return err
	}
	if x.Shared.Shard != nil {
		if err := x.checkOnShard(call); err != nil {
			return err
		}
	}
	spec := call.Spec
	switch {
	case spec.Since > x.ClusterVersion:
		return call.CheckVersion(x.ClusterVersion)
	case !spec.IsLogged():
		return nil
	case spec.Is(command.Write) && !x.takesWrites():
		return command.ErrReadOnly
	case spec.Is(command.DenyOOM) && x.isFull() && !call.AddsNothing(&x.Tx):
		return errOOM
	case spec.Is(command.Grows) && x.ClusterVersion.Has(versions.GrowthLimit) && x.Excess() > growthCeiling:
		return errOOM
	case len(call.Args) > x.Limits.Args:
		return fmt.Errorf("ERR the command has more than the leader's limit of %d arguments", x.Limits.Args)
	case call.Size() > x.Limits.Command && call.Body == nil:
		return fmt.Errorf("ERR the command is larger than the leader's limit of %d bytes", x.Limits.Command)
	}
	for _, arg := range call.Args {
		if len(arg) > x.Limits.String {
			return command.ErrTooLong
		}
	}
	return cmp.Or(x.checkFeeds(call), x.checkProtected(call))
}

func (x *Executor) authorize(call command.Call) error {
	if call.Spec.Is(command.EndsWatches) {
		return nil
	}
	if x.user == nil {
		return acl.ErrNoAuth
	}
	if denial := call.Denial(x.user); denial != nil {
		return denial
	}
	return nil
}

// isFull reports whether the data must not grow. A transaction or script that has written gets
// some leeway, as a refusal would leave it half done. A function with the flag allow-oom gets as much as
// any command.
func (x *Executor) isFull() bool {
	if x.MaxMemory == 0 {
		return x.OverMemory
	}
	excess := x.Excess()
	if x.quota.allowsOOM {
		return excess > growthCeiling
	}
	return excess > store.MemoryLeeway || excess > 0 && !x.wrote
}

// checkFeeds refuses a write for another type that names a feed, even a feed that has no stream
// yet. The commands for keys of any type have checks of their own.
func (x *Executor) checkFeeds(call command.Call) error {
	spec, policies := call.Spec, x.Policies()
	if len(policies.Feeds) == 0 || !spec.Is(command.Write) || spec.Group == command.GroupStream || spec.Group == command.GroupGeneric {
		return nil
	}
	keys := spec.KeysIn(call.Args)
	if slices.ContainsFunc(keys, policies.IsFeed) {
		return store.ErrFeedType
	}
	return nil
}

// checkProtected refuses a write that names a lease or a record of ONCE, unless its row allows that.
func (x *Executor) checkProtected(call command.Call) error {
	if !x.HasProtected() || !call.Spec.Is(command.Write) || call.Spec.Is(command.TakesProtected) {
		return nil
	}
	for _, key := range call.Keys() {
		if kind := x.PeekType(key); kind.IsProtected() {
			return command.ErrProtected(kind)
		}
	}
	return nil
}
