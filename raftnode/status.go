package raftnode

import (
	"cmp"
	"context"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Status describes the node. It never waits for the cluster.
func (n *Node) Status() Status {
	cluster, identity, progress := n.tracker.Cluster(), n.store.Identity(), n.applied.Load()
	clocks := n.clock.Report(cluster.Members.IDs())
	self, _ := cluster.Members.Find(cluster.Self)
	s := Status{
		ID:             n.ID(),
		Name:           identity.Name,
		Incarnation:    identity.Incarnation,
		ClusterID:      identity.Cluster,
		Role:           n.raft.Role(),
		Leader:         n.leadership.View().Leader.ID.Name(),
		Term:           n.raft.Library().CurrentTerm(),
		CommitIndex:    max(n.raft.CommitIndex(), progress.Index),
		AppliedIndex:   progress.Index,
		ClusterVersion: progress.ClusterVersion,
		HoldVersion:    n.cfg.HoldVersion,
		Voter:          self.Voter,
		Voters:         len(cluster.Members.Voters()),
		Members:        n.memberStatuses(cluster, clocks),
		Foreign:        n.foreign.Find(cluster),
		Waiting:        n.readiness.WaitingFor(),
		Applying:       n.applier.Timer.Elapsed(),
		Clock:          clocks.State,
		DeleteEntries:  n.leader.DeleteEntries(),
		Elections:      n.elections.Counts(),
		LowDisk:        n.disk.Low(),
		FreeDisk:       n.disk.Space().Available(),
		DiskSize:       n.disk.Space().Size,
		MinFreeDisk:    n.cfg.MinFreeDisk,
		JournalBytes:   n.store.Journaled(),
		WriteTime:      n.disk.WorstWriteTime(),
		Snapshot:       n.compactor.Status(),
	}
	if progress.Shard.IsRemoved() { // which outranks any other reason, as it does not pass
		s.Waiting = "this node's shard has been removed from the cluster. Stop the node, and erase its directory"
	}
	s.Ready = s.Waiting == ""
	s.Time, _, _ = n.clock.Now()
	s.Differences = settingDifferences(n.cfg.SharedSettings, s.Members)
	for _, id := range clocks.Strays {
		s.StrayClocks = append(s.StrayClocks, peer.ID(id).Name())
	}
	return s
}

func (n *Node) memberStatuses(cluster members.Cluster, clocks clock.Report) (statuses []MemberStatus) {
	leader := cmp.Or(n.leadership.View().Leader.ID, cluster.LeaderReport().Self.ID)
	for _, m := range cluster.Members {
		h := cluster.Health[m.ID]
		if m.ID == cluster.Self {
			h = members.Health{Reachable: true, Report: n.ownFacts()}
		}
		statuses = append(statuses, MemberStatus{
			ID:           string(m.ID),
			Name:         m.ID.Name(),
			Addr:         n.network.Resolve(m.Endpoint),
			Voter:        m.Voter,
			Reachable:    h.Reachable,
			Leads:        m.ID == leader,
			Contact:      h.Report.Contact,
			AppliedIndex: h.Report.Applied,
			LowDisk:      h.Report.LowDisk,
			Settings:     h.Report.Settings,
			Version:      h.Report.Version,
			HoldVersion:  h.Report.HoldVersion,
			ClockOffset:  clocks.Offsets[string(m.ID)],
		})
	}
	return statuses
}

// ownFacts returns the part of this node's report that a [MemberStatus] shows.
func (n *Node) ownFacts() wire.Report {
	return wire.Report{
		Version:     n.cfg.maxVersion(),
		HoldVersion: n.cfg.HoldVersion,
		Applied:     n.applied.Load().Index,
		Contact:     n.cfg.Contact,
		LowDisk:     n.disk.Low(),
		Settings:    n.cfg.SharedSettings,
	}
}

// report answers another member's poll.
func (n *Node) report() wire.Report {
	report := n.ownFacts()
	report.Clock = n.clock.Read()
	report.Ready = n.Ready()
	report.Unfit = n.leader.IsUnfit()
	report.Self = n.greeter.Endpoint()
	report.OutOfSpace = n.leader.IsOutOfSpace()
	report.WriteTime = n.disk.WorstWriteTime()
	if view, serving := n.leader.Serving(); serving {
		report.Leads = view.Term
		for _, m := range n.raft.Configuration() {
			report.Members = append(report.Members, m.ID)
		}
	}
	return report
}

// Ready reports whether the node knows a leader, and has caught up with it. Unlike [Status.Ready], it
// ignores a long entry, a lack of space and a removed shard. Those are the same for every member, and so are no
// reason to change who leads or votes.
func (n *Node) Ready() bool { return n.readiness.Ready() }

// AwaitLeaderInfo returns the LeaderInfo as soon as it satisfies ready, or as it is when ctx ends.
// The function ready must look only at its argument.
func (n *Node) AwaitLeaderInfo(ctx context.Context, ready func(LeaderInfo) bool) LeaderInfo {
	return n.tracker.AwaitLeaderInfo(ctx, ready)
}

// Stats counts the data that this node holds. During a long entry, it soon gives the previous count instead.
func (n *Node) Stats() fsm.Stats { return n.stats.get() }

// MemberStats asks every member that can be reached about its data, and returns the answers by ID.
func (n *Node) MemberStats(ctx context.Context) map[string]MemberStats {
	return members.AskAll(ctx, n.tracker, n.raft.Configuration(), n.ownMemberStats(), func(ctx context.Context, m members.Member) (MemberStats, error) {
		return wire.Count.Call(ctx, n.network, m.Endpoint, wire.Nothing{})
	})
}

func (n *Node) ownMemberStats() MemberStats {
	stats := n.Stats()
	own := MemberStats{Applied: n.applied.Load().Index, Bytes: stats.Bytes}
	space := n.disk.Space()
	own.Disk = &DiskStats{FreeBytes: space.Available(), SizeBytes: space.Size, MinFreeBytes: n.cfg.MinFreeDisk, WriteUsec: n.disk.WorstWriteTime().Microseconds()}
	own.TaggedCredentials = n.cfg.Credentials.ForMembers()
	for _, db := range stats.Databases {
		own.Keys += db.Keys
		own.Overdue += db.Overdue + db.Unswept
	}
	return own
}
