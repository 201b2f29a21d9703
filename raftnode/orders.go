package raftnode

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// An order is an operator's command on its way to the proposer.
type order struct {
	carryOut func(*proposer) (going bool, err error) // going is false if the term is over
	done     chan error
}

// StepDown makes the leader hand over to another voter.
func (n *Node) StepDown(ctx context.Context) error { return n.order(ctx, wire.StepDown) }

// TrustClock makes a leader that has no time, because the wall clocks disagree after
// a cold start, begin from its own.
func (n *Node) TrustClock(ctx context.Context) error { return n.order(ctx, wire.TrustClock) }

// RewindClock lowers cluster time to that on which a majority of wall clocks agree.
// It first deletes all that is overdue, which would otherwise come back.
func (n *Node) RewindClock(ctx context.Context) error { return n.order(ctx, wire.RewindClock) }

// Leave prepares for Close. If this node leads it hands over, and it does so again
// should it be elected. It goes on serving its clients, through the new leader.
func (n *Node) Leave(ctx context.Context) {
	n.leaving.Store(true)
	for led := false; ; {
		leader := n.view.load().leader.ID
		led = led || leader == n.self.ID
		_, possible := n.successor()
		if !led || !possible || leader != n.self.ID && leader != "" || !sleep(ctx, retryPause) {
			return
		}
	}
}

// order has the leader carry out a command. Its errors begin with a reply code.
func (n *Node) order(ctx context.Context, command wire.Command) error {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.RequestTimeout)
	defer cancel()
	v, err := n.awaitLeader(ctx)
	if err != nil {
		return n.clusterDown()
	}
	failure, err := askLeader(ctx, n, v, wire.Order, n.obey, command)
	switch {
	case err != nil && command == wire.StepDown && v.ctx.Err() != nil:
		return nil // the view ended, as asked, before the answer came
	case err != nil:
		return fmt.Errorf("UNCERTAIN the leader did not answer: %w", err)
	case failure != "":
		return errors.New(failure)
	}
	return nil
}

func (n *Node) obey(command wire.Command) (failure string) {
	switch command {
	case wire.KillScript:
		return n.killRunningScript()
	case wire.StepDown:
		return n.tellProposer((*proposer).stepDown)
	case wire.TrustClock:
		return n.tellProposer((*proposer).trustClock)
	case wire.RewindClock:
		return n.tellProposer((*proposer).rewind)
	}
	return fmt.Sprintf("ERR the leader does not know the order %q", command)
}

const notInOffice = "CLUSTERDOWN not applied: " + notLeading

// tellProposer has an order carried out between two entries.
func (n *Node) tellProposer(carryOut func(*proposer) (going bool, err error)) (failure string) {
	o := n.office.Load()
	if o == nil {
		return notInOffice
	}
	ord := order{carryOut, make(chan error, 1)}
	select {
	case o.orders <- ord:
	case <-o.ctx.Done():
		return notInOffice
	}
	switch err := <-ord.done; {
	case errors.Is(err, errAskAgain):
		return wire.AskAgain
	case errors.Is(err, errHandOverOpen):
		return "UNCERTAIN " + err.Error()
	case errors.Is(err, raft.ErrLeadershipLost):
		return "UNCERTAIN the leader changed meanwhile: it may or may not have been applied"
	case err != nil:
		return "ERR " + err.Error()
	}
	return ""
}

func (p *proposer) stepDown() (going bool, err error) {
	if successor, ok := p.successor(); ok {
		return false, p.handOver(successor)
	}
	return true, errors.New("no other voter is fit to lead")
}

func (p *proposer) trustClock() (going bool, err error) {
	if err = p.clock.Trust(); err == nil {
		p.log.Warn("an operator started cluster time from this node's wall clock")
		p.office.wake.ring()
	}
	return true, err
}

func (p *proposer) rewind() (going bool, err error) {
	for era := p.applied.load().Era; ; {
		target, err := p.clock.RewindTarget()
		if err != nil {
			return true, err
		}
		if _, err := p.commit(fsm.Entry{Time: target, Rewind: true, Reap: fsm.Budget{Items: reapItems, Bytes: reapBytes}}); err != nil {
			return false, err
		}
		if state := p.applied.load(); state.Era != era {
			p.clock.Rewound(state.Time, state.Era)
			p.log.Warn("an operator rewound cluster time", "unix_ms", state.Time)
			return true, nil
		}
	}
}

// successor picks the voter that is best placed to take over: of those whose disks are not
// slow, the one that is furthest along.
func (n *Node) successor() (best member, ok bool) {
	var leading wire.Report
	for _, m := range n.roll().voters() {
		h := n.members.health(m.ID)
		if !h.reachable || h.report.Unfit || n.isFarSlower(h.report.WriteTime, leading.WriteTime) {
			continue
		}
		if h.report.Applied >= leading.Applied || n.isFarSlower(leading.WriteTime, h.report.WriteTime) {
			best, leading, ok = m, h.report, true
		}
	}
	return best, ok
}

// errHandOverOpen is for a hand-over that Raft has stopped waiting for. It may yet succeed.
var errHandOverOpen = errors.New("the hand-over has not finished in time")

// handOver ends the office. No entry is in flight, so no write becomes uncertain:
// those that wait are refused, and their nodes send them to the successor.
func (p *proposer) handOver(to member) error {
	p.office.close()
	p.log.Info("handing over", "to", to.ID.Name())
	err := p.raft.LeadershipTransferToServer(raft.ServerID(to.ID), to.RaftAddress()).Error()
	if err != nil {
		return fmt.Errorf("%w, to %s: %w", errHandOverOpen, to.ID.Name(), err)
	}
	return nil
}
