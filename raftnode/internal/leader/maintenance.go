package leader

import (
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var (
	// ErrNoSuccessor means that this node goes on leading.
	ErrNoSuccessor = errors.New("no other voter is fit to lead")
	// ErrHandOverPending is for a hand-over that Raft has stopped waiting for. It may yet succeed.
	ErrHandOverPending = errors.New("the hand-over has not finished in time")

	errOverdueFromSource = errors.New("some keys are past their deadlines, and only the source that the cluster follows may delete them. " +
		"Run tenure import --abort, rewind, and follow again with --prune")
)

// maintain hands over if that is due, and otherwise repairs the membership.
func (p *Proposer) maintain() {
	cluster := p.leader.Cluster()
	p.version = min(cluster.SupportedVersion(), p.leader.MaxVersion)
	successor, ok := cluster.Successor()
	if ok && p.shouldHandOver(cluster, cluster.Health[successor.ID].Report) {
		_ = p.HandOver(successor) // after a failure, this node leads again and tries again
		return
	}
	_ = p.ChangeMembers(p.leader.RepairMembers) // whoever leads next tries again
}

// ChangeMembers calls a function that changes Raft's configuration. If that fails, this node has most likely
// been deposed, so the proposer gives up.
func (p *Proposer) ChangeMembers(change func() error) error {
	err := change()
	if err != nil {
		p.state.end()
	}
	return err
}

func (p *Proposer) shouldHandOver(cluster members.Cluster, successor wire.Report) bool {
	own := p.leader.Disk.WriteTime()
	if successor.Ready && cluster.IsFarSlower(own, successor.WriteTime) {
		p.leader.Log.Warn("this node's disk is slow, and another voter's is not", "write_time", own.Round(time.Millisecond))
		return true
	}
	return successor.Ready && p.leader.Disk.Low() || p.leader.leaving.Load()
}

// StepDown hands over to the fittest other voter.
func (p *Proposer) StepDown() error {
	successor, ok := p.leader.Cluster().Successor()
	if !ok {
		return ErrNoSuccessor
	}
	return p.HandOver(successor)
}

// HandOver transfers leadership. No entry is in flight, so no write becomes uncertain: the queued
// batches are refused, and their nodes send them to the successor.
func (p *Proposer) HandOver(to members.Member) error {
	defer p.state.end()
	p.state.stopServing()
	p.leader.Log.Info("handing over", "to", to.ID.Name())
	if err := p.leader.Raft.TransferLeadership(to.Endpoint); err != nil {
		return fmt.Errorf("%w, to %s: %w", ErrHandOverPending, to.ID.Name(), err)
	}
	return nil
}

// TrustClock starts cluster time from this node's wall clock, if there is no time yet.
func (p *Proposer) TrustClock() error {
	if err := p.leader.Clock.Trust(); err != nil {
		return err
	}
	p.leader.Log.Warn("an operator started cluster time from this node's wall clock")
	p.state.queue.wake.Send()
	return nil
}

// RewindClock lowers cluster time to that on which a majority of the wall clocks agree. An entry
// rewinds only when nothing is overdue, so it may take several, each of which deletes some. While the
// cluster follows a source they delete nothing, so it tries only one.
func (p *Proposer) RewindClock() error {
	l := p.leader
	if l.Applied.Load().Shard.IsBusy() {
		return errors.New("slots are moving to or from this shard: finish or cancel the move first")
	}
	for era := l.Applied.Load().Era; l.Applied.Load().Era == era; {
		target, err := l.Clock.RewindTarget()
		if err != nil {
			return err
		}
		entry := fsm.Entry{Time: target, Rewind: true, DeleteBudget: fsm.Budget{Items: DeleteItems, Bytes: deleteBytes}}
		if _, err := p.commit(entry); err != nil {
			p.state.end()
			return err
		}
		if after := l.Applied.Load(); after.Following && after.Era == era {
			return errOverdueFromSource
		}
	}
	progress := l.Applied.Load()
	l.Clock.Rewound(progress.Time, progress.Era)
	l.Log.Warn("an operator rewound cluster time", "unix_ms", progress.Time)
	return nil
}
