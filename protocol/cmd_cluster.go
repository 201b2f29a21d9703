package protocol

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/internal/topology"
	"github.com/tenuredb/tenure/raftnode"
)

// topologyTimeout is how long a question about the nodes waits for this shard to have a leader. It is less
// than the second after which ioredis asks another node.
const topologyTimeout = 750 * time.Millisecond

// A shardNode may be part of a sharded cluster.
type shardNode interface {
	// Shard returns the node's copy of its shard's state, without waiting. That is nil on a cluster without
	// shards, and is never nil again once it has been set.
	Shard() *shard.State
	// ReplayedShard is Shard, but is also nil while a restarted node replays its log.
	ReplayedShard() *shard.State
	// AwaitReplay waits for the end of that, or gives up as a request does.
	AwaitReplay(context.Context)
}

// A clusterNode knows the other shards, and the members of its own.
type clusterNode interface {
	shardNode
	statusNode
	AwaitLeaderInfo(ctx context.Context, ready func(raftnode.LeaderInfo) bool) raftnode.LeaderInfo
}

// clusterCmd serves CLUSTER. Only on a shard do its subcommands pass [command.ParseFor].
type clusterCmd struct {
	ctx  context.Context
	node clusterNode
}

var clusterCommands = family(func(c *conn) clusterCmd { return clusterCmd{c.server.stopping, c.server.node} }, methods[clusterCmd]{
	"cluster":           clusterCmd.refuse,
	"cluster|slots":     describing(topology.Topology.Slots),
	"cluster|shards":    describing(topology.Topology.Shards),
	"cluster|nodes":     describing(topology.Topology.Nodes),
	"cluster|info":      describing(topology.Topology.Info),
	"cluster|replicas":  clusterCmd.replicas,
	"cluster|slaves":    clusterCmd.replicas,
	"cluster|myid":      clusterCmd.myID,
	"cluster|myshardid": clusterCmd.myShardID,
	"cluster|keyslot":   clusterCmd.keySlot,
	"asking":            clusterCmd.asking,
})

// refuse answers on a cluster without shards. It uses Redis's words, by which rueidis recognises a standalone server.
func (clusterCmd) refuse(command.Call) reply.Value {
	return reply.Errorf("ERR This instance has cluster support disabled")
}

func describing(describe func(topology.Topology) reply.Value) func(clusterCmd, command.Call) reply.Value {
	return func(c clusterCmd, _ command.Call) reply.Value { return describe(c.topology()) }
}

// topology holds the question through an election, because a client that is told of a dead master uses up its attempts on it.
func (c clusterCmd) topology() topology.Topology {
	ctx, cancel := context.WithTimeout(c.ctx, topologyTimeout)
	defer cancel()
	c.node.AwaitReplay(ctx)
	leader := c.node.AwaitLeaderInfo(ctx, func(leader raftnode.LeaderInfo) bool { return leader.Up })
	status := c.node.Status()
	local := topology.Local{Self: status.ID, HasLeader: leader.Up}
	for _, m := range status.Members {
		local.Members = append(local.Members, shard.Member{
			ID: m.ID, Addr: m.Contact.Clients, PeerAddr: m.Addr, Leads: m.ID == leader.ID, Healthy: m.Voter && m.Reachable,
		})
	}
	return topology.New(c.node.Shard(), local)
}

func (c clusterCmd) replicas(call command.Call) reply.Value {
	return c.topology().Replicas(excerpt(call.Args[2]))
}

func (c clusterCmd) myID(command.Call) reply.Value {
	return reply.Bulk(topology.HexID(c.node.Status().ID))
}

func (c clusterCmd) myShardID(command.Call) reply.Value {
	return reply.Bulk(topology.ShardID(c.node.Shard()))
}

func (clusterCmd) keySlot(call command.Call) reply.Value {
	return reply.Int(int(slots.Of(call.Args[2])))
}

func (clusterCmd) asking(command.Call) reply.Value { return reply.OK() }
