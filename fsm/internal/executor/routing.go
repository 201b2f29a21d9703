package executor

import (
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// On a shard, a call runs only if the shard serves the slot of its keys.

// ErrFrozen stops a read, or a script in its rehearsal, that meets a slot which is changing its owner.
var ErrFrozen = errors.New("the call must wait for a move of slots")

var (
	errOtherDatabase = errors.New("ERR the cluster has been sharded, and has only database 0: run SELECT 0")
	errNotFirst      = errors.New("ERR the cluster has just been sharded: send the command again")
	errNotLocal      = errors.New("ERR Script attempted to access a non local key in a cluster node")
)

// MustWait reports whether a call has to wait for a move of slots. Its caller then runs neither it nor the rest of its pipeline.
func (x *Executor) MustWait(call command.Call) bool {
	return (x.Shared.Shard.IsFrozen() || x.Shared.Shard.IsPrepared()) && x.meetsMove(call)
}

func (x *Executor) meetsMove(call command.Call) bool {
	if call.Body != nil && slices.ContainsFunc(call.Body.Calls, x.meetsMove) {
		return true
	}
	s := x.Shared.Shard
	if !call.Ran() && (call.Cost().Flushes || call.Cost().ChangesPolicies && s.IsFrozen()) {
		return true
	}
	return slices.ContainsFunc(call.Keys(), func(key string) bool { return s.Verdict(slots.Of(key)) == shard.Wait })
}

// route returns the reply to a client's call that is not for this shard, or nil.
func (x *Executor) route(call command.Call) error {
	slot, hasKeys, err := call.Slot()
	if s := x.Shared.Shard; err == nil && hasKeys && !s.Owned.Has(slot) {
		return s.Moved(slot)
	}
	return err
}

// routeFromScript is route for a script's call. As in Redis, its keys may be in another slot than the script's.
func (x *Executor) routeFromScript(call command.Call) (refusal, stopped error) {
	if x.Shared.Shard == nil {
		return nil, nil
	}
	if x.MustWait(call) {
		return nil, ErrFrozen
	}
	err := x.route(call)
	if code := reply.CodeOf(err); code == reply.Moved || code == reply.ClusterDown {
		return errNotLocal, nil
	}
	return err, nil
}

// checkOnShard refuses what only a cluster without shards can do.
func (x *Executor) checkOnShard(call command.Call) error {
	switch spec := call.Spec; {
	case spec.Is(command.ForAllShards) && !x.Shared.KeepsCommon():
		return errNotFirst
	case x.Selected() != 0 && !spec.Is(command.SelectsDB) && !spec.Is(command.EndsWatches):
		return errOtherDatabase
	}
	return call.CheckOnShard()
}

// tellOtherShards follows a call that has succeeded. It notes what the other shards must hear of.
func (x *Executor) tellOtherShards(call command.Call) {
	if call.Spec.Is(command.ForAllShards) {
		x.Shared.CommonChanged()
	}
	if message, publishes := call.Message(); publishes && !message.Shard && x.OwnClient {
		x.Journal.Relay(message)
	}
}
