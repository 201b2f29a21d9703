package consensus

import (
	"context"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/election"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/transport"
)

// transportNode implements [transport.Node].
type transportNode struct {
	persistence.Storage
	raft     *Raft
	network  *peer.Network
	tracker  *members.Tracker
	detector *election.Detector
	recorder *election.Recorder
}

func (n transportNode) Heard(term uint64, leader []byte) { n.detector.Heard(term, leader) }

func (n transportNode) Campaigning(term uint64, skippedPreVote bool) {
	n.recorder.Campaigning(term, skippedPreVote)
}

func (n transportNode) DiskStalled() bool { return n.Stalled() > members.StalledDisk }

func (n transportNode) Synced(index uint64) uint64 { return n.raft.Log.Synced(index) }

func (n transportNode) Reachable(id raft.ServerID) bool {
	return n.tracker.Health(peer.ID(id)).Reachable
}

func (n transportNode) Upload(ctx context.Context, to raft.ServerAddress, req raft.AppendEntriesRequest, data []byte) (raft.AppendEntriesResponse, error) {
	return transport.LargeAppend.Call(ctx, n.network, peer.ParseRaftAddress(to), req, data)
}

func (n transportNode) AnyVoter() raft.ServerID {
	voters := n.raft.Configuration().Voters()
	if len(voters) == 0 {
		return ""
	}
	return raft.ServerID(voters[0].ID)
}

func (n transportNode) Readdressing(from raft.ServerAddress) bool {
	old := n.raft.oldAddress.Load()
	return old != nil && old.RaftAddress() == from
}

func (n transportNode) Replicating(term uint64, to raft.ServerAddress) bool {
	if !n.raft.Leads(term) {
		return false
	}
	return slices.ContainsFunc(n.raft.Configuration(), func(m members.Member) bool { return m.RaftAddress() == to })
}
