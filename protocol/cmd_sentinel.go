package protocol

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
	"github.com/tenuredb/tenure/protocol/internal/topology"
	"github.com/tenuredb/tenure/raftnode"
)

// leaderTimeout is how long a question about the master waits for a leader. It covers an election
// at the default settings, and is less than most clients wait for a sentinel.
const leaderTimeout = time.Second

// A sentinelNode knows who leads its cluster.
type sentinelNode interface {
	statusNode
	// AwaitLeaderInfo returns what the node knows of the leader, once ready accepts that or ctx ends.
	AwaitLeaderInfo(ctx context.Context, ready func(raftnode.LeaderInfo) bool) raftnode.LeaderInfo
	StepDown(ctx context.Context) error
}

// A sentinel describes the cluster to Sentinel clients. To them, every node is a sentinel and the
// Raft leader is the master. Any node would serve them, but only the leader is known to have a majority.
type sentinel struct {
	ctx        context.Context
	node       sentinelNode
	masterName string
	ownPort    bool // see [Config.Sentinel]
}

// announceLeaders tells the hub's subscribers of each new leader, until ctx ends.
func (s *sentinel) announceLeaders(ctx context.Context, hub *pubsub.Hub) {
	for old := ""; ctx.Err() == nil; {
		next := s.node.AwaitLeaderInfo(ctx, func(leader raftnode.LeaderInfo) bool { return leader.Clients != old }).Clients
		if old != "" && next != old {
			oldHost, oldPort := splitAddr(old)
			host, port := splitAddr(next)
			news := strings.Join([]string{s.masterName, oldHost, oldPort, host, port}, " ")
			hub.Announce(events.Message{Channel: events.SwitchChannel, Payload: news})
		}
		old = next
	}
}

// awaitLeader holds a question through an election, because not all clients would ask again.
func (s *sentinel) awaitLeader() raftnode.LeaderInfo {
	ctx, cancel := context.WithTimeout(s.ctx, leaderTimeout)
	defer cancel()
	return s.node.AwaitLeaderInfo(ctx, func(leader raftnode.LeaderInfo) bool { return leader.Up })
}

// summary returns the master's line in INFO. It does not wait for a leader.
func (s *sentinel) summary(status raftnode.Status) string {
	leader := s.node.AwaitLeaderInfo(s.ctx, func(raftnode.LeaderInfo) bool { return true })
	state := "sdown"
	if leader.Up {
		state = "ok"
	}
	return fmt.Sprintf("name=%s,status=%s,address=%s,slaves=%d,sentinels=%d",
		s.masterName, state, leader.Clients, len(followers(status, leader)), len(s.otherSentinels(status))+1)
}

// otherSentinels describes the other members, except those whose address this node has never learned.
func (s *sentinel) otherSentinels(status raftnode.Status) (found []reply.Value) {
	for _, m := range status.Members {
		addr := m.Contact.Clients
		if s.ownPort {
			addr = m.Contact.Sentinel
		}
		if m.ID != status.ID && addr != "" {
			found = append(found, describeInstance(topology.HexID(m.ID), addr, m.ID, instanceFlags("sentinel", m.Reachable)))
		}
	}
	return found
}

// followers leaves out the members whose address this node has never learned.
func followers(status raftnode.Status, leader raftnode.LeaderInfo) (found []raftnode.MemberStatus) {
	for _, m := range status.Members {
		if m.ID != leader.ID && m.Contact.Clients != "" {
			found = append(found, m)
		}
	}
	return found
}

// countVoters returns how many voters this node can reach, and how many make a majority.
func countVoters(status raftnode.Status) (reachable, majority int) {
	for _, m := range status.Members {
		reachable += bit(m.Voter && m.Reachable)
	}
	return reachable, status.Voters/2 + 1
}

func instanceFlags(role string, up bool) string {
	if up {
		return role
	}
	return "s_down," + role + ",disconnected"
}

// describeInstance gives the fields that masters, replicas and sentinels share, followed by more
// names and values.
func describeInstance(name, addr, id, flags string, more ...string) reply.Value {
	host, port := splitAddr(addr)
	fields := append([]string{"name", name, "ip", host, "port", port, "runid", topology.HexID(id), "flags", flags}, more...)
	return reply.Map(reply.Bulks(fields...).Items...)
}

// sentinelCmd serves SENTINEL.
type sentinelCmd struct {
	*sentinel
	authorizer *authorizer
}

var sentinelCommands = family(func(c *conn) sentinelCmd { return sentinelCmd{c.server.sentinel, &c.authorizer} }, methods[sentinelCmd]{
	"sentinel|get-master-addr-by-name": sentinelCmd.masterAddr,
	"sentinel|master":                  withMasterName(sentinelCmd.master),
	"sentinel|masters":                 sentinelCmd.masters,
	"sentinel|replicas":                withMasterName(sentinelCmd.replicas),
	"sentinel|slaves":                  withMasterName(sentinelCmd.replicas),
	"sentinel|sentinels":               withMasterName(sentinelCmd.sentinels),
	"sentinel|ckquorum":                withMasterName(sentinelCmd.checkQuorum),
	"sentinel|failover":                withMasterName(sentinelCmd.failover),
	"sentinel|myid":                    sentinelCmd.myID,
})

// withMasterName first checks the name that most subcommands take.
func withMasterName(serve func(sentinelCmd, command.Call) reply.Value) func(sentinelCmd, command.Call) reply.Value {
	return func(s sentinelCmd, call command.Call) reply.Value {
		if call.Args[2] != s.masterName {
			return reply.Errorf("ERR No such master with that name")
		}
		return serve(s, call)
	}
}

// masterAddr answers null without a leader, which sends a client on to the next sentinel.
func (s sentinelCmd) masterAddr(call command.Call) reply.Value {
	if call.Args[2] != s.masterName {
		return reply.NullArray()
	}
	leader := s.awaitLeader()
	if !leader.Up {
		return reply.NullArray()
	}
	return reply.Bulks(splitAddr(leader.Clients))
}

func (s sentinelCmd) master(command.Call) reply.Value {
	leader := s.awaitLeader()
	if leader.ID == "" {
		return reply.Err(reply.ClusterDown.Errorf("this node has yet to hear of a leader"))
	}
	status := s.node.Status()
	_, majority := countVoters(status)
	return describeInstance(s.masterName, leader.Clients, leader.ID, instanceFlags("master", leader.Up),
		"role-reported", "master",
		"config-epoch", decimal(leader.Term),
		"num-slaves", strconv.Itoa(len(followers(status, leader))),
		"num-other-sentinels", strconv.Itoa(len(s.otherSentinels(status))),
		"quorum", strconv.Itoa(majority))
}

func (s sentinelCmd) masters(call command.Call) reply.Value {
	master := s.master(call)
	if master.IsError() {
		return reply.Array()
	}
	return reply.Array(master)
}

func (s sentinelCmd) replicas(command.Call) reply.Value {
	leader := s.awaitLeader()
	host, port := splitAddr(leader.Clients)
	var listed []reply.Value
	for _, m := range followers(s.node.Status(), leader) {
		link := "err"
		if m.Reachable && leader.Up {
			link = "ok"
		}
		listed = append(listed, describeInstance(m.Contact.Clients, m.Contact.Clients, m.ID, instanceFlags("slave", m.Reachable),
			"master-link-status", link, "master-host", host, "master-port", port, "slave-repl-offset", decimal(m.AppliedIndex)))
	}
	return reply.Array(listed...)
}

func (s sentinelCmd) sentinels(command.Call) reply.Value {
	return reply.Array(s.otherSentinels(s.node.Status())...)
}

func (s sentinelCmd) myID(command.Call) reply.Value {
	return reply.Bulk(topology.HexID(s.node.Status().ID))
}

func (s sentinelCmd) checkQuorum(command.Call) reply.Value {
	reachable, majority := countVoters(s.node.Status())
	if reachable < majority {
		return reply.Errorf("NOQUORUM %d usable Sentinels. Not enough available Sentinels to reach the majority and authorize a failover", reachable)
	}
	return reply.Status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", reachable))
}

func (s sentinelCmd) failover(call command.Call) reply.Value {
	reachable, _ := countVoters(s.node.Status())
	if reachable < 2 {
		return reply.Errorf("NOGOODSLAVE No suitable replica to promote")
	}
	if err := s.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	return okOr(s.node.StepDown(s.ctx))
}
