package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
)

// Slots is the reply to CLUSTER SLOTS.
func (t Topology) Slots() reply.Value {
	var entries []reply.Value
	for _, g := range t.groups {
		nodes := make([]reply.Value, len(g.nodes))
		for i, n := range g.nodes {
			nodes[i] = reply.Array(reply.Bulk(n.host), reply.Int(n.port), reply.Bulk(n.id), reply.Map())
		}
		for _, r := range g.ranges {
			entries = append(entries, reply.Array(append(bounds(r), nodes...)...))
		}
	}
	slices.SortFunc(entries, func(a, b reply.Value) int { return cmp.Compare(a.Items[0].Int, b.Items[0].Int) })
	return reply.Array(entries...)
}

func bounds(r slots.Range) []reply.Value {
	return []reply.Value{reply.Int(int(r.First)), reply.Int(int(r.Last))}
}

// Shards is the reply to CLUSTER SHARDS. Every offset is 0, as no node's reads are behind those of another.
func (t Topology) Shards() reply.Value {
	var entries []reply.Value
	for _, g := range t.groups {
		var ranges, nodes []reply.Value
		for _, r := range g.ranges {
			ranges = append(ranges, bounds(r)...)
		}
		role := "master"
		for _, n := range g.nodes {
			nodes = append(nodes, reply.Map(
				reply.Bulk("id"), reply.Bulk(n.id),
				reply.Bulk("port"), reply.Int(n.port),
				reply.Bulk("ip"), reply.Bulk(n.host),
				reply.Bulk("endpoint"), reply.Bulk(n.host),
				reply.Bulk("role"), reply.Bulk(role),
				reply.Bulk("replication-offset"), reply.Int(0),
				reply.Bulk("health"), reply.Bulk("online"),
			))
			role = "replica"
		}
		entries = append(entries, reply.Map(reply.Bulk("slots"), reply.Array(ranges...), reply.Bulk("nodes"), reply.Array(nodes...)))
	}
	return reply.Array(entries...)
}

// Nodes is the reply to CLUSTER NODES.
func (t Topology) Nodes() reply.Value {
	var text strings.Builder
	for _, g := range t.groups {
		for _, line := range t.lines(g) {
			text.WriteString(line + "\n")
		}
	}
	return reply.Verbatim(text.String())
}

// Replicas is the reply to CLUSTER REPLICAS. An error quotes the id.
func (t Topology) Replicas(id string) reply.Value {
	for _, g := range t.groups {
		switch i := slices.IndexFunc(g.nodes, func(n node) bool { return n.id == id }); {
		case i == 0:
			return reply.Bulks(t.lines(g)[1:]...)
		case i > 0:
			return reply.Errorf("ERR The specified node is not a master")
		}
	}
	return reply.Errorf("ERR Unknown node %s", id)
}

// lines describes each node of a group for CLUSTER NODES. The peer port stands for that of the cluster bus.
// There is no gossip, so the times of the last ping and pong are 0.
func (t Topology) lines(g group) []string {
	lines, self := make([]string, len(g.nodes)), HexID(t.local.Self)
	for i, n := range g.nodes {
		flags, master, ranges := "slave", g.nodes[0].id, ""
		if i == 0 {
			flags, master = "master", "-"
			for _, r := range g.ranges {
				ranges += " " + r.String()
			}
		}
		if n.id == self {
			flags = "myself," + flags
		}
		lines[i] = fmt.Sprintf("%s %s:%d@%d %s %s 0 0 %d connected%s", n.id, n.host, n.port, n.peerPort, flags, master, g.epoch, ranges)
	}
	return lines
}

// Info is the reply to CLUSTER INFO. A node knows at first hand only of its own shard, so it counts the slots
// of the others as working.
func (t Topology) Info() reply.Value {
	var assigned, failed, nodes, size int
	var ownEpoch uint64
	for _, g := range t.groups {
		assigned, nodes, size = assigned+g.slotCount(), nodes+len(g.nodes), size+min(len(g.ranges), 1)
		if g.id == t.state.Self {
			ownEpoch = g.epoch
		}
	}
	state := "ok"
	if !t.local.HasLeader {
		state, failed = "fail", t.state.Owned.Len()
	}
	return reply.Verbatim(fmt.Sprintf(infoFormat, state, assigned, assigned-failed, failed, nodes, size, t.state.Map.Epoch(), ownEpoch))
}

const infoFormat = "cluster_state:%s\r\n" +
	"cluster_slots_assigned:%d\r\n" +
	"cluster_slots_ok:%d\r\n" +
	"cluster_slots_pfail:0\r\n" +
	"cluster_slots_fail:%d\r\n" +
	"cluster_known_nodes:%d\r\n" +
	"cluster_size:%d\r\n" +
	"cluster_current_epoch:%d\r\n" +
	"cluster_my_epoch:%d\r\n" +
	"cluster_stats_messages_sent:0\r\n" +
	"cluster_stats_messages_received:0\r\n"
