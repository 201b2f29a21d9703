package sharding

import (
	"context"
	"strings"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

// A keeper changes what all shards have in common: the users, the policies, the settings and the list of shards. The first shard
// makes each change, and then gives the others all of it anew. So one that has missed any number of changes needs one step.
type keeper struct {
	local *local
	peers *peers
}

func (k *keeper) runForAll(ctx context.Context, user acl.ID, call command.Call) reply.Value {
	if k.local.state.Load().Self == shard.First {
		return k.runHere(ctx, user, call)
	}
	encoded, err := k.askFirst(ctx, fsm.Batch{Pipelines: []fsm.Pipeline{{User: user, Calls: []command.Call{call}}}}.Encode())
	if err != nil {
		return reply.Err(err)
	}
	replies, err := reply.Decode(encoded)
	if err != nil || len(replies) != 1 {
		return reply.Err(reply.Uncertain.Errorf("the reply of the first shard cannot be read"))
	}
	_ = k.local.Node.Sync(ctx) // so that the connection's next command is judged by the new users
	return replies[0]
}

// askFirst makes commonCall once. Its error is an honest reply.
func (k *keeper) askFirst(ctx context.Context, batch []byte) ([]byte, error) {
	first, err := k.peers.find(shard.First)
	if err != nil {
		return nil, err
	}
	addr, err := k.peers.locate(ctx, first)
	if err != nil {
		return nil, reply.ClusterDown.Errorf("not applied: the first shard keeps the users, policies and settings, and %s", messageOf(err))
	}
	ctx, cancel := context.WithTimeout(ctx, 3*k.local.RequestTimeout) // for the change, and then the others
	defer cancel()
	encoded, err := commonCall.send(ctx, k.local, first, addr, batch)
	switch {
	case isAnswer(err):
		return encoded, err
	case wasNotApplied(err):
		return nil, reply.ClusterDown.Errorf("not applied: %s", messageOf(errNoAnswer(first, err)))
	}
	return nil, reply.Uncertain.Errorf("the change may have been made: %s", messageOf(errNoAnswer(first, err)))
}

// serve answers commonCall.
func (k *keeper) serve(ctx context.Context, encoded []byte) ([]byte, error) {
	batch, err := fsm.DecodeBatch(encoded)
	if err != nil {
		return nil, reply.Generic.Errorf("the first shard cannot read the command: %v", err)
	}
	if len(batch.Pipelines) != 1 || len(batch.Pipelines[0].Calls) != 1 || !IsForAll(batch.Pipelines[0].Calls[0]) {
		return nil, reply.Generic.Errorf("the command is not one for all shards")
	}
	p := batch.Pipelines[0]
	return reply.Append(nil, []reply.Value{k.runHere(ctx, p.User, p.Calls[0])}), nil
}

// IsForAll reports whether [Service.RunForAll] takes a call: a command for all shards, or a transaction of nothing else.
func IsForAll(call command.Call) bool {
	if !call.IsTransaction() {
		return call.Spec.Is(command.ForAllShards)
	}
	for _, queued := range call.Body.Calls {
		if !queued.Spec.Is(command.ForAllShards) {
			return false
		}
	}
	return len(call.Body.Calls) > 0
}

func (k *keeper) runHere(ctx context.Context, user acl.ID, call command.Call) reply.Value {
	value := k.local.Run(ctx, user, call)
	if value.IsError() {
		return value
	}
	if err := k.updateAll(ctx); err != nil {
		return reply.Err(err)
	}
	return value
}

// updateAll follows a change on this shard, which is the first.
func (k *keeper) updateAll(ctx context.Context) error {
	if _, err := k.local.current(ctx); err != nil {
		return reply.Uncertain.Errorf("the change has been made, but the other shards may not have it yet. They catch up by themselves")
	}
	ctx, cancel := context.WithTimeout(ctx, k.local.RequestTimeout)
	defer cancel()
	adoption := k.local.Node.LocalState().Adoption()
	others := adoption.Roster.Shards[1:]
	var behind []string
	for i, err := range onEach(others, func(_ int, other shard.Shard) error { return k.update(ctx, other, adoption) }) {
		if err != nil {
			behind = append(behind, others[i].Name)
		}
	}
	if len(behind) > 0 {
		return reply.Uncertain.Errorf("the change has been made, but these shards do not have it yet: %s. They catch up by themselves", strings.Join(behind, ", "))
	}
	return nil
}

func (k *keeper) update(ctx context.Context, other shard.Shard, adoption shard.Adopt) error {
	adoption.To = other.ID
	_, err := k.peers.step(ctx, other, &adoption)
	return err
}
