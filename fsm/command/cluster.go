package command

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/fsm/versions"
)

const describingShards = OnShards | Loading | Stale

// CLUSTER began without subcommands, and still has none on a cluster without shards; see [ParseFor].
var clusterCommands = []Spec{
	{
		Name: "cluster", Arity: -2, Group: GroupCluster, refusal: refuseClusterChange,
		Summary: "Commands by which clients find the shards. Without shards it is refused, as by a Redis without Cluster mode.",
	},
	{
		Name: "cluster|slots", Arity: 2, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Lists each range of slots, with its shard's leader and then the shard's other healthy nodes.",
	},
	{
		Name: "cluster|shards", Arity: 2, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Lists each shard, with its slots and its nodes.",
	},
	{
		Name: "cluster|nodes", Arity: 2, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Lists each shard's leader as a master, and its other healthy nodes as replicas.",
	},
	{
		Name: "cluster|replicas", Arity: 3, Flags: describingShards | Admin, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "node-id", Summary: "Lists the healthy followers of a shard's leader.",
	},
	{
		Name: "cluster|slaves", Arity: 3, Flags: describingShards | Admin, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "node-id", Summary: "Is the old name of CLUSTER REPLICAS.",
	},
	{
		Name: "cluster|info", Arity: 2, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Counts the slots, shards and nodes. The state is ok while this node's own shard has a leader.",
	},
	{
		Name: "cluster|myid", Arity: 2, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Returns this node's ID, which lasts as long as its data directory.",
	},
	{
		Name: "cluster|myshardid", Arity: 2, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Summary: "Returns the ID of this node's shard.",
	},
	{
		Name: "cluster|keyslot", Arity: 3, Flags: describingShards, Group: GroupCluster, Since: versions.Sharded,
		Syntax: "name", Summary: "Returns the slot of a key or a shard channel of that name.",
	},
	{
		Name: "cluster|countkeysinslot", Arity: 3, Flags: OnShards | Stale, Group: GroupCluster, Since: versions.Sharded,
		cost: byDatabase, run: countKeysInSlot, Example: "CLUSTER COUNTKEYSINSLOT 7629",
		Syntax: "slot", Summary: "Counts this shard's keys in a slot. Like KEYS, it goes through all the keys.",
	},
	{
		Name: "cluster|getkeysinslot", Arity: 4, Flags: OnShards | Stale, everyKey: acl.Read, Group: GroupCluster, Since: versions.Sharded,
		cost: byDatabase, run: getKeysInSlot, Example: "CLUSTER GETKEYSINSLOT 7629 10",
		Syntax: "slot count", Summary: "Lists some of this shard's keys in a slot. Like KEYS, it may go through all the keys.",
	},
	{
		Name: "asking", Arity: 1, Flags: OnShards | Fast, Group: GroupCluster, Categories: []string{"connection"}, Since: versions.Sharded,
		Summary: "Does nothing, because a shard never answers ASK.",
	},
}

// clusterChanges are the subcommands by which an operator changes a Redis Cluster.
var clusterChanges = []string{
	"ADDSLOTS", "ADDSLOTSRANGE", "BUMPEPOCH", "DELSLOTS", "DELSLOTSRANGE", "FLUSHSLOTS", "FORGET", "MEET", "MIGRATION",
	"REPLICATE", "RESET", "SAVECONFIG", "SET-CONFIG-EPOCH", "SETSLOT", "SYNCSLOTS",
}

func refuseClusterChange(subcommand string) error {
	switch {
	case subcommand == "FAILOVER":
		return replyError("ERR CLUSTER FAILOVER is not supported: each shard elects its leader. 'tenure shard list' shows the leaders, and MEMBER LEAD changes one")
	case slices.Contains(clusterChanges, subcommand):
		return fmt.Errorf("ERR CLUSTER %s is not supported: use 'tenure shard' to add and remove shards, and to move slots", subcommand)
	}
	return nil
}

func isSlot(n int64) bool { return 0 <= n && n < slots.Count }

func countKeysInSlot(tx *Tx, args Args) reply.Value {
	slot, err := ParseInt(args[1])
	if err != nil {
		return reply.Err(err)
	}
	if !isSlot(slot) {
		return reply.Errorf("ERR Invalid slot")
	}
	count := 0
	for range tx.keysInSlot(slots.Slot(slot)) {
		count++
	}
	return reply.Int(count)
}

func getKeysInSlot(tx *Tx, args Args) reply.Value {
	slot, err := ParseInt(args[1])
	if err != nil {
		return reply.Err(err)
	}
	most, err := ParseInt(args[2])
	if err != nil {
		return reply.Err(err)
	}
	if !isSlot(slot) || most < 0 {
		return reply.Errorf("ERR Invalid slot or number of keys")
	}
	var found []string
	for key := range tx.keysInSlot(slots.Slot(slot)) {
		if int64(len(found)) == most {
			break
		}
		found = append(found, key)
	}
	return reply.Bulks(found...)
}

// keysInSlot hashes every key, because a shard keeps no index by slot.
func (tx *Tx) keysInSlot(slot slots.Slot) iter.Seq[string] {
	const hashingByte Work = 4
	return func(yield func(string) bool) {
		for key := range tx.Keys() {
			tx.Spend(hashingByte.Times(len(key)))
			if slots.Of(key) == slot && !yield(key) {
				return
			}
		}
	}
}
