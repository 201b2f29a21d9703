package raftnode

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// The errors of the methods that go to the leader are [reply.Error] values.

// StepDown makes the leader hand over to another voter.
func (n *Node) StepDown(ctx context.Context) error { return n.tellLeader(ctx, wire.StepDown) }

// TrustClock makes the leader start cluster time from its own wall clock. It is for a cold start at which
// no majority of the wall clocks agrees.
func (n *Node) TrustClock(ctx context.Context) error { return n.tellLeader(ctx, wire.TrustClock) }

// RewindClock lowers cluster time to that on which a majority of the wall clocks agree. It first deletes
// all that is overdue, which would otherwise come back.
func (n *Node) RewindClock(ctx context.Context) error { return n.tellLeader(ctx, wire.RewindClock) }

// KillScript stops the script that the leader is running. It does not queue behind that script.
func (n *Node) KillScript(ctx context.Context) error { return n.tellLeader(ctx, wire.KillScript) }

func (n *Node) tellLeader(ctx context.Context, command wire.AdminCommand) error {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.RequestTimeout)
	defer cancel()
	return n.admin.Do(ctx, command)
}

// Remove takes a node out of the cluster.
func (n *Node) Remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, n.changeTimeout())
	defer cancel()
	return n.admin.Change(ctx, wire.ChangeRequest{Remove: name})
}

// TransferLead makes the named voter lead or, for "", any other than leads now. It returns the name of the
// new leader, once that serves.
func (n *Node) TransferLead(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, n.changeTimeout())
	defer cancel()
	return n.admin.TransferLead(ctx, name)
}

// changeTimeout is the request timeout, plus what slow disks add to a change of leader.
func (n *Node) changeTimeout() time.Duration {
	election := n.tracker.Cluster().ElectionTime(n.disk.WriteTime())
	return n.cfg.RequestTimeout + 2*(election-n.cfg.ElectionTimeout)
}

// Leave prepares for Close. If this node leads, Leave returns once another does, or none can. The node goes
// on serving its clients through the new leader, and hands over again should it be elected.
func (n *Node) Leave(ctx context.Context) {
	n.leader.Leave()
	if !n.leadership.View().Local {
		return
	}
	for {
		view := n.leadership.View()
		_, hasSuccessor := n.tracker.Cluster().Successor()
		if view.HasLeader() && !view.Local || !hasSuccessor || !notify.Sleep(ctx, members.RetryPause) {
			return
		}
	}
}

// Snapshot saves this node's state, while writes go on. It then shortens the log, and gives back the space
// that no member needs.
func (n *Node) Snapshot() error { return n.compactor.Snapshot() }

// Digest identifies the data that this node holds; see [fsm.Machine.Digest].
func (n *Node) Digest() string { return n.machine.Digest() }

// SkewClock makes this node's wall clock read that far from true.
func (n *Node) SkewClock(by time.Duration) { n.clock.Skew(by) }

// SetActiveExpire lets this node issue delete entries when it leads, or stops it.
func (n *Node) SetActiveExpire(on bool) { n.leader.PauseDeletes(!on) }
