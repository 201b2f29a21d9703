package command

import (
	"github.com/tenuredb/tenure/fsm/internal/steps"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/versions"
)

const managingShards = Admin | NoScript | NoMulti

var shardCommands = []Spec{
	{
		Name: "shard", Arity: -2, Flags: TenureOnly, Group: GroupCluster, Since: versions.Sharded,
		Summary: "What tenure shard sends.",
	},
	{
		Name: "shard|init", Arity: -2, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "[name]", Summary: "Makes this cluster the first shard, which owns every slot.",
	},
	{
		Name: "shard|add", Arity: -4, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "name peer-address [peer-address ...]", Summary: "Makes an empty cluster a shard without slots, and returns its name. An empty name stands for the next of s2, s3 and so on.",
	},
	{
		Name: "shard|move", Arity: 4, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "slots name", Summary: "Begins to move slots, such as 0-99,200, from the one shard that has them to the named shard.",
	},
	{
		Name: "shard|cancel", Arity: 3, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "name", Summary: "Ends the move from the named shard, unless it has released the slots.",
	},
	{
		Name: "shard|remove", Arity: -3, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "name [FORCE]", Summary: "Takes a shard without slots out of the cluster. With FORCE, the shard need not answer.",
	},
	{
		Name: "shard|list", Arity: 2, Flags: Admin | NoScript, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Describes the shards, their slots and their moves, in JSON.",
	},
	{
		Name: "shard|pause", Arity: 4, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "token milliseconds", Summary: "Keeps slots and expiries from passing between shards, for a backup or a restore. Clients are served as ever. Each try needs a new token.",
	},
	{
		Name: "shard|resume", Arity: 3, Flags: managingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "token", Summary: "Ends that pause. It fails if the pause had run out on any shard.",
	},
	{
		Name: "shard|step", Arity: 3, Flags: managingShards | Logged | Internal, secrets: secretsFrom(2), Group: GroupCluster, Since: versions.Sharded, cost: byStep, run: shardStep,
		Syntax: "bytes", Summary: "Is how a node changes the state of its shard. No client can send it.",
	},
}

// byStep is byArgs for most steps. The format of the log bounds a sweep.
var byStep = &Cost{choose: func(args Args) *Cost {
	switch {
	case shard.Is[*shard.Adopt](args[1]):
		return byReconfiguring
	case shard.Is[*shard.Take](args[1]):
		return byTaking
	}
	return byArgs
}}

// byTaking is for the step after which the entry's calls may meet keys of any size, which were hidden before it.
var byTaking = &Cost{Resizes: true}

// ShardStep returns the call that takes an encoded step through the log.
func ShardStep(encoded string) Call {
	return Call{Spec: Lookup("shard|step"), Args: []string{"SHARD", "STEP", encoded}}
}

// BringsData reports whether the call is a step that stores another shard's keys or expiries.
func (c Call) BringsData() bool {
	return c.Spec.Is(Internal) && (shard.Is[*shard.Load](c.Args[2]) || shard.Is[*shard.Deliver](c.Args[2]))
}

func shardStep(tx *Tx, args Args) reply.Value {
	return steps.Apply(&tx.Tx, args[1], Vocabulary(tx.ClusterVersion))
}
