package protocol

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/protocol/internal/topology"
)

// These sections of INFO describe the cluster, as this node sees it.

func (r *report) replicationSection() {
	s := r.status()
	r.field("role", "master")
	r.field("connected_slaves", len(otherMembers(s)))
	for i, m := range otherMembers(s) {
		host, port := splitAddr(m.Contact.Clients)
		// Redis's lag is the whole seconds since a replica was heard from. A member that is within
		// reach is heard from ten times a second.
		r.field("slave"+strconv.Itoa(i), fmt.Sprintf("ip=%s,port=%s,state=online,offset=%d,lag=0", host, port, m.AppliedIndex))
	}
	r.field("master_replid", topology.HexID(s.ClusterID))
	r.field("master_repl_offset", s.AppliedIndex)
	r.redisReplicas()
}

func (r *report) sentinelSection() {
	r.field("sentinel_masters", 1)
	r.field("master0", r.server.sentinel.summary(r.status()))
}

func (r *report) raftSection() {
	s := r.status()
	r.field("raft_node_id", s.Name)
	r.field("raft_role", s.Role)
	r.field("raft_leader_id", s.Leader)
	r.field("raft_term", s.Term)
	r.field("raft_commit_index", s.CommitIndex)
	r.field("raft_applied_index", s.AppliedIndex)
	r.field("raft_time_ms", s.Time)
	r.field("raft_voter", bit(s.Voter))
	r.field("raft_voters", s.Voters)
	r.field("raft_incarnation", s.Incarnation)
	r.field("raft_cluster_id", s.ClusterID)
	r.field("raft_foreign_nodes", len(s.Foreign))
	r.field("raft_cluster_version", s.ClusterVersion)
	r.field("raft_hold_version", s.HoldVersion)
	r.field("raft_ready", bit(s.Ready))
	r.field("raft_waiting", s.Waiting)
	r.field("raft_applying_ms", s.Applying.Milliseconds())
	r.field("raft_clock", s.Clock)
	r.field("raft_stray_clocks", strings.Join(s.StrayClocks, ","))
	r.field("raft_delete_entries", s.DeleteEntries)
	r.field("raft_journal_bytes", s.JournalBytes)
	r.field("raft_snapshot_index", s.Snapshot.Index)
	r.field("raft_snapshots_taken", s.Snapshot.Count)
	r.field("raft_snapshots_installed", s.Snapshot.Installed)
	for i, m := range s.Members {
		r.field("raft_member"+strconv.Itoa(i), fmt.Sprintf("name=%s,addr=%s,voter=%d,reachable=%d,clock_offset_ms=%d",
			m.Name, m.Addr, bit(m.Voter), bit(m.Reachable), m.ClockOffset.Milliseconds()))
	}
}

func (r *report) clusterSection() {
	state := r.node.Shard()
	r.field("cluster_enabled", bit(state != nil))
	if state == nil {
		return
	}
	self, _ := state.Find(state.Self) // a shard that has been removed has no name
	stage, other, moving := describeMove(state)
	peer, _ := state.Find(other)
	r.field("shard_name", self.Name)
	r.field("shard_count", len(state.Shards))
	r.field("shard_slots", state.Owned.Len())
	r.field("shard_move_stage", stage)
	r.field("shard_move_peer", peer.Name)
	r.field("shard_move_slots", moving)
	r.field("shard_held_expiries", r.stats().HeldExpiries+r.stats().OutboxExpiries)
}

// describeMove returns the stage of the move that a shard takes part in, the other shard, and the number of slots.
func describeMove(s *shard.State) (stage string, other shard.ID, moving int) {
	switch {
	case s.Outgoing != nil:
		return s.Stage(), s.Outgoing.To, s.Outgoing.Slots.Len()
	case s.IsPrepared():
		return "prepared", s.Incoming.From, s.Incoming.Slots.Len()
	case s.Incoming != nil:
		return "receiving", s.Incoming.From, s.Incoming.Slots.Len()
	case s.Sweeping:
		return "tidying", 0, 0
	}
	return "none", 0, 0
}
