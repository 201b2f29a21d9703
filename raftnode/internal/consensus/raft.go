// Package consensus runs hashicorp/raft for one node.
//
// The library keeps some state that only a restart clears, so the [Supervisor] may stop and start it
// within the process. The rest of the node holds a [Raft], which always refers to the current run.
package consensus

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/overlap"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/transport"
)

// A Raft is the current run of the library. It is safe for concurrent use.
//
// Only the leader's goroutine, which the Supervisor runs, may call the methods that append to the log
// or transfer leadership. They wait for a future, and a future that is pending when the library shuts
// down may never resolve.
type Raft struct {
	// Log is the store as the library sees it.
	Log *overlap.Log

	store           persistence.Storage
	electionTimeout time.Duration
	current         atomic.Pointer[raft.Raft]           // nil before the first run
	transport       atomic.Pointer[transport.Transport] // of that run
	events          chan raft.Observation
	restarts        chan func()
	oldAddress      atomic.Pointer[peer.Endpoint] // of a member, while Readdress replaces it
	committed       struct{ term, index uint64 }  // Apply's latest entry; only the leader's goroutine uses it
}

// New returns a Raft on store. It does nothing until a Supervisor starts it.
func New(store persistence.Storage, electionTimeout time.Duration) *Raft {
	r := &Raft{store: store, electionTimeout: electionTimeout, events: make(chan raft.Observation, 1), restarts: make(chan func(), 1)}
	r.Log = overlap.New(logStore{store, r.isLeader}, r.isLeader)
	return r
}

// logStore is the store as the library reads it.
type logStore struct {
	persistence.Storage
	isLeader func() bool
}

// GetLog gives stubs in place of large entries.
//
// It also hides the first entry from a leader that has a snapshot, so that an empty node is sent the
// snapshot. Otherwise the node might replay the very entry that made the operator erase it.
func (s logStore) GetLog(index uint64, entry *raft.Log) error {
	if index == 1 && s.Snapshot().Index > 1 && s.isLeader() {
		return raft.ErrLogNotFound
	}
	return s.GetLogOrStub(index, entry)
}

// Library returns the current run itself.
func (r *Raft) Library() *raft.Raft { return r.current.Load() }

func (r *Raft) isLeader() bool {
	library := r.Library()
	return library != nil && library.State() == raft.Leader
}

// Events receives an item when the leader, the role or the members may have changed.
func (r *Raft) Events() <-chan raft.Observation { return r.events }

// Leader returns the leader that the library knows, if any, and the current term.
func (r *Raft) Leader() (peer.Endpoint, uint64) {
	library := r.Library()
	address, _ := library.LeaderWithID()
	return peer.ParseRaftAddress(address), library.CurrentTerm()
}

// Configuration returns the latest one that this node holds, committed or not.
func (r *Raft) Configuration() members.Configuration {
	library := r.Library()
	if library == nil { // the first run can ask before NewRaft has returned
		return nil
	}
	return members.FromRaft(library.GetConfiguration().Configuration())
}

// CommitIndex returns the last entry that this node knows to be on the disks of a majority.
func (r *Raft) CommitIndex() uint64 { return r.Log.Synced(r.Library().CommitIndex()) }

// LastIndex returns the last entry that this node holds.
func (r *Raft) LastIndex() uint64 { return r.Library().LastIndex() }

// SetElectionTime sets how long this node waits for its votes, and for a transfer of leadership.
// On slow disks, an election would otherwise be given up before its votes were stored. How soon a
// silent leader is noticed does not change.
func (r *Raft) SetElectionTime(d time.Duration) {
	library := r.Library()
	if cfg := library.ReloadableConfig(); cfg.ElectionTimeout != d {
		cfg.ElectionTimeout = d
		_ = library.ReloadConfig(cfg) // it refuses only a timeout below the configured one
	}
}

// Restart asks the Supervisor to stop the library, call between, and start it again. It reports
// false if a restart has been asked for already.
func (r *Raft) Restart(between func()) bool {
	select {
	case r.restarts <- between:
		return true
	default:
		return false
	}
}

// Snapshot has the library take one, and waits for it.
func (r *Raft) Snapshot() error { return r.Library().Snapshot().Error() }

// NextConfiguration returns the index of the first change of members that the log holds after an entry.
func (r *Raft) NextConfiguration(after uint64) (index uint64, found bool) {
	var entry raft.Log
	for index, last := after+1, r.LastIndex(); index <= last && r.Log.GetLog(index, &entry) == nil; index++ {
		if entry.Type == raft.LogConfiguration {
			return index, true
		}
	}
	return 0, false
}

// Apply commits an entry, and waits until this node has applied it.
func (r *Raft) Apply(entry []byte) (apply.Result, error) {
	future := r.Library().Apply(entry, 0)
	if err := future.Error(); err != nil {
		return apply.Result{}, err
	}
	result := future.Response().(apply.Result)
	if result.Err == nil {
		r.committed.term, r.committed.index = result.Term, future.Index()
	}
	return result, result.Err
}

// AnnounceCommit tells the followers of the latest entry that Apply has committed. It does not wait.
func (r *Raft) AnnounceCommit() {
	r.transport.Load().AnnounceCommit(r.committed.term, r.committed.index)
}

// TransferLeadership makes another voter the leader.
func (r *Raft) TransferLeadership(to peer.Endpoint) error {
	return r.Library().LeadershipTransferToServer(raft.ServerID(to.ID), to.RaftAddress()).Error()
}

// AddVoter gives a member a vote.
func (r *Raft) AddVoter(m peer.Endpoint) error {
	return r.Library().AddVoter(raft.ServerID(m.ID), m.RaftAddress(), 0, r.electionTimeout).Error()
}

// AddNonvoter adds a member without a vote.
func (r *Raft) AddNonvoter(m peer.Endpoint) error {
	return r.Library().AddNonvoter(raft.ServerID(m.ID), m.RaftAddress(), 0, r.electionTimeout).Error()
}

// Readdress records a member's new address. The member keeps its vote, if it has one.
func (r *Raft) Readdress(old, next peer.Endpoint) error {
	r.oldAddress.Store(&old)
	defer r.oldAddress.Store(nil)
	return r.AddNonvoter(next) // for an existing member, the library changes only the address
}

// Remove takes a member out of the configuration.
func (r *Raft) Remove(id peer.ID) error {
	return r.Library().RemoveServer(raft.ServerID(id), 0, r.electionTimeout).Error()
}

// Role returns "leader", "candidate" or "follower".
func (r *Raft) Role() string {
	if state := r.Library().State(); state == raft.Leader || state == raft.Candidate {
		return strings.ToLower(state.String())
	}
	return "follower"
}
