package raftnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// Status is what a node knows about itself and its cluster, without asking anyone.
type Status struct {
	ID          string // its name and incarnation
	Name        string
	Incarnation string
	ClusterID   string // empty until the node has formed or joined a cluster
	Role        string // leader, follower or candidate
	Leader      string // its name; empty if unknown

	Term           uint64
	CommitIndex    uint64
	AppliedIndex   uint64
	ClusterVersion versions.Version

	Voter   bool // whether this incarnation votes
	Voters  int
	Members []MemberStatus

	// Foreign and Differences should be empty.
	Foreign     []ForeignNode
	Differences []SettingDifference

	// Ready is true while the node knows a leader, has caught up with it, is not in a long
	// apply, and the cluster is not out of space. Otherwise Waiting says, in one line, what it waits for.
	Ready   bool
	Waiting string
	// Applying is how long the entry that is being applied has taken so far, or 0.
	Applying time.Duration

	// Time is the node's estimate of cluster time, in Unix milliseconds.
	Time  int64
	Clock ClockState
	// StrayClocks names the members whose wall clocks disagree with the majority.
	StrayClocks []string

	// DeleteEntries counts the delete entries that this process has proposed.
	DeleteEntries uint64

	// LowDisk is set while there is less free space than MinFreeDisk.
	LowDisk bool
	// FreeDisk is that space, with the free pages of the log's file.
	FreeDisk int64
	// WriteTime is how long the disk has lately taken for a small write.
	WriteTime time.Duration

	Snapshot SnapshotStatus
}

// MemberStatus describes one member, as seen from the reporting node.
type MemberStatus struct {
	ID        string // its name and incarnation
	Name      string
	Addr      string // of its peer port
	Voter     bool
	Reachable bool
	// Leads is true for the leader, even if that does not reach the reporting node.
	Leads bool
	// Contact and AppliedIndex are as it last reported them; zero if it never has.
	Contact      Contact
	AppliedIndex uint64
	Version      versions.Version // the highest cluster version that it supports
	LowDisk      bool
	Settings     map[string]string
	// ClockOffset is how far its wall clock is ahead of cluster time, if Reachable.
	ClockOffset time.Duration
}

// ClockState says how cluster time relates to the members' wall clocks.
type ClockState = clock.State

// The states of the cluster clock.
const (
	ClockWaiting   = clock.Waiting
	ClockAgreed    = clock.Agreed
	ClockUnsteered = clock.Unsteered
	ClockAhead     = clock.Ahead
)

// SnapshotStatus describes the node's snapshots.
type SnapshotStatus struct {
	Index      uint64    // of the latest
	Taken      time.Time // when this process last finished one, or else when it started
	Count      uint64    // taken by this process
	Installed  uint64    // received from a leader by this process
	InProgress bool
	Failed     bool // the latest attempt did
}

// Status describes the node. It never waits for the cluster.
func (n *Node) Status() Status {
	r, v, members := n.raft.Load(), n.view.load(), n.roll()
	identity, progress, clocks := n.store.Identity(), n.applied.load(), n.clock.Report(members.ids())
	self, _ := members.find(n.self.ID)
	s := Status{
		ID:             string(n.self.ID),
		Name:           identity.Name,
		Incarnation:    identity.Incarnation,
		ClusterID:      identity.Cluster,
		Role:           "follower",
		Leader:         v.leader.ID.Name(),
		Term:           r.CurrentTerm(),
		CommitIndex:    max(n.commitIndex(), progress.Index),
		AppliedIndex:   progress.Index,
		ClusterVersion: progress.ClusterVersion,
		Voter:          self.voter,
		Voters:         len(members.voters()),
		Ready:          n.ready(v),
		Clock:          clocks.State,
		LowDisk:        n.lowDisk.Load(),
		FreeDisk:       n.space.load().Available(),
		WriteTime:      n.writeTime(),
		Foreign:        n.foreignNodes(members),
		Differences:    n.settingDifferences(members),
		DeleteEntries:  n.deleteEntries.Load(),
		Snapshot:       n.snapshots.update(func(*SnapshotStatus) {}),
	}
	s.Snapshot.Index = n.store.Snapshot().Index
	s.Time, _, _ = n.clock.Now()
	if state := r.State(); state == raft.Leader || state == raft.Candidate {
		s.Role = strings.ToLower(state.String())
	}
	delay := n.applying.delay()
	_, s.Applying = n.applying.read()
	switch {
	case delay != "":
		s.Ready, s.Waiting = false, delay
	case !s.Ready:
		s.Waiting = n.waitingFor(v)
	case n.batcher.outOfSpace.Load():
		s.Ready, s.Waiting = false, outOfSpace
	}
	leader := cmp.Or(v.leader.ID, n.members.leaderReport().Self.ID)
	for _, id := range clocks.Strays {
		s.StrayClocks = append(s.StrayClocks, peer.ID(id).Name())
	}
	for _, m := range members {
		h := n.healthOf(m.ID)
		s.Members = append(s.Members, MemberStatus{
			ID:           string(m.ID),
			Name:         m.ID.Name(),
			Addr:         n.network.Resolve(m.Endpoint),
			Voter:        m.voter,
			Reachable:    h.reachable,
			Leads:        m.ID == leader,
			Contact:      h.report.Contact,
			AppliedIndex: h.report.Applied,
			LowDisk:      h.report.LowDisk,
			Settings:     h.report.Settings,
			Version:      h.report.Version,
			ClockOffset:  clocks.Offsets[string(m.ID)],
		})
	}
	return s
}

// Ready reports whether the node knows a leader, and has caught up with it. Unlike
// [Status.Ready] it ignores a long apply and a lack of space, which are no reasons to change
// who leads or votes: they are the same for every member.
func (n *Node) Ready() bool { return n.ready(n.view.load()) }

func (n *Node) ready(v view) bool {
	if v.leader.ID == n.self.ID {
		return n.serving() != nil
	}
	return v.leader.ID != "" && n.caughtUpIn.Load() == v.term && !n.isRemoved()
}

// waitingFor says why the node is not ready.
func (n *Node) waitingFor(v view) string {
	if obstacle := n.outside.load(); n.store.Empty() && obstacle != "" {
		return obstacle
	}
	if n.isRemoved() {
		return "this node has been removed from the cluster. Stop it. To bring it back, erase its directory and start it with --join"
	}
	for _, m := range n.roll() {
		if h := n.members.health(m.ID); h.stranger.ID != "" && h.stranger.ID.Name() != m.ID.Name() {
			return fmt.Sprintf("%s answers at the address of %s, %s. A node that has moved needs its new address in its own flags",
				h.stranger.ID.Name(), m.ID.Name(), h.strangerAt)
		}
	}
	if v.leader.ID == "" {
		return n.whyNoLeader()
	}
	leaderClock := n.members.health(v.leader.ID).report.Clock
	if v.leader.ID == n.self.ID {
		leaderClock = n.clock.Read()
	}
	switch {
	case leaderClock.Leading && !leaderClock.Known:
		return "no majority of the wall clocks agrees on the time. Set them right or, if " +
			v.leader.ID.Name() + "'s is right, run `tenure clock trust`"
	case v.leader.ID == n.self.ID:
		return "this node is taking office as leader"
	}
	return "this node is catching up with the leader, " + v.leader.ID.Name()
}

// isRemoved reports whether a leader does without this node. It may have been down when
// that was decided, so its own log does not always say.
func (n *Node) isRemoved() bool {
	latest := n.members.leaderReport()
	return latest.Members != nil && !slices.Contains(latest.Members, n.self.ID) && !n.store.Empty()
}

func (n *Node) whyNoLeader() string {
	if leader := n.members.leaderReport(); leader.Leads > 0 {
		return fmt.Sprintf("%s leads, but its calls do not reach this node, whose peer address is %s", leader.Self.ID.Name(), n.self.Addr)
	}
	voters := n.roll().voters()
	var away, lost, foreign []string
	for _, m := range voters {
		if h := n.members.health(m.ID); m.ID != n.self.ID && !h.reachable {
			if away = append(away, m.ID.Name()); h.stranger.ID != "" {
				lost = append(lost, m.ID.Name())
			}
			if h.stranger.ID != "" && !h.stranger.Empty && h.stranger.Cluster != n.store.Identity().Cluster {
				foreign = append(foreign, m.ID.Name())
			}
		}
	}
	switch spare := (len(voters) - 1) / 2; {
	case len(away) > spare && len(foreign) > 0:
		return fmt.Sprintf("there is no majority, and another cluster has taken %s. If that was made by a recovery, stop this node, "+
			"move its directory away and start it again. Otherwise see \"Two clusters\" in docs/operations.md", strings.Join(foreign, " and "))
	case len(lost) > spare:
		return fmt.Sprintf("there is no majority: this cluster's data is gone from %s. If it cannot be "+
			"brought back, see `tenure recover`", strings.Join(lost, " and "))
	case len(away) > spare:
		return fmt.Sprintf("there is no majority: %s cannot be reached", strings.Join(away, " and "))
	}
	return "no leader has been elected"
}
