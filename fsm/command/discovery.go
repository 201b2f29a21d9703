package command

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/versions"
)

// These commands are about the nodes, so none has a handler.

var replicationCommands = []Spec{
	{
		Name: "role", Arity: 1, Flags: NoScript | Loading | Stale | Fast, Group: GroupServer,
		Categories: []string{"admin", "dangerous"},
		Summary:    "Answers master on every node, with the other nodes that it can reach. INFO raft has the Raft role.",
	},
	{
		Name: "wait", Arity: 3, Flags: Blocking, Group: GroupServer, Categories: []string{"connection"},
		Syntax: "numreplicas timeout", Summary: "Waits until that many other nodes have synced the writes so far, and counts them.",
	},
	{
		Name: "waitaof", Arity: 4, Flags: Blocking, Group: GroupServer, Categories: []string{"connection"},
		Syntax: "numlocal numreplicas timeout", Summary: "Does what WAIT does, and can also wait for this node's own disk.",
	},
	{
		Name: "psync", Arity: -3, Flags: Admin | NoScript | NoMulti, everyKey: acl.Read, Group: GroupServer, Since: versions.Migration,
		Syntax: "replicationid offset", Summary: "Makes the connection a Redis replica's link: a whole snapshot, and then the effects of each write.",
	},
	{
		Name: "sync", Arity: 1, Flags: Admin | NoScript | NoMulti, everyKey: acl.Read, Group: GroupServer, Since: versions.Migration,
		Summary: "Is PSYNC without offsets, as redis-cli --rdb sends it.",
	},
	{
		Name: "replconf", Arity: -1, Flags: Admin | NoScript | Loading | Stale | AllowBusy, everyKey: acl.Read, Group: GroupServer, Since: versions.Migration,
		Syntax: "[option value [option value ...]]", Summary: "Describes a replica, before its SYNC or PSYNC.",
	},
	{
		Name: "readonly", Arity: 1, Flags: Loading | Stale | Fast, Group: GroupCluster, Categories: []string{"connection"},
		Summary: "Lets this node answer the connection's reads by itself, so they may be stale. Writes still work.",
	},
	{
		Name: "readwrite", Arity: 1, Flags: Loading | Stale | Fast, Group: GroupCluster, Categories: []string{"connection"},
		Summary: "Makes the connection's reads linearizable again.",
	},
}

var sentinelCommands = []Spec{
	{
		Name: "sentinel", Arity: -2, Flags: Admin, Group: GroupSentinel,
		Summary: "Commands by which clients find a node that works.",
	},
	{
		Name: "sentinel|get-master-addr-by-name", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Returns the leader's host and port, or null if none emerges in time.",
	},
	{
		Name: "sentinel|master", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Describes the leader.",
	},
	{
		Name: "sentinel|masters", Arity: 2, Flags: Admin, Group: GroupSentinel,
		Summary: "Describes the leader, in a list of one.",
	},
	{
		Name: "sentinel|replicas", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Describes the followers.",
	},
	{
		Name: "sentinel|slaves", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Is the old name of SENTINEL REPLICAS.",
	},
	{
		Name: "sentinel|sentinels", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Describes the other nodes, as sentinels.",
	},
	{
		Name: "sentinel|myid", Arity: 2, Flags: Admin, Group: GroupSentinel,
		Summary: "Returns this node's ID among the sentinels.",
	},
	{
		Name: "sentinel|ckquorum", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Checks that this node can reach a majority of the voters.",
	},
	{
		Name: "sentinel|failover", Arity: 3, Flags: Admin, Group: GroupSentinel,
		Syntax: "master-name", Summary: "Makes the leader hand over to another node.",
	},
}
