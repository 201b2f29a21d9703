package raftnode

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// pollInterval is how often a node asks each member for its clock and progress, and
// looks after its own.
const pollInterval = 100 * time.Millisecond

// retryPause is the wait before asking a leader again that has just said no.
const retryPause = 5 * time.Millisecond

// A view is a node's belief about who leads.
type view struct {
	leader peer.Endpoint // zero if nobody is known to
	term   uint64
	ctx    context.Context // ends when the belief changes
	end    context.CancelFunc
}

// awaitLeader returns the current view, once it has a leader.
func (n *Node) awaitLeader(ctx context.Context) (view, error) {
	return n.view.await(ctx, func(v view) bool { return v.leader.ID != "" && v.ctx.Err() == nil })
}

// watch keeps the view current, and does the node's periodic chores.
func (n *Node) watch() {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	health := healthLog{differences: map[string][]string{}}
	for {
		v, members := n.refreshView(), n.roll()
		n.pollMembers(members, v.leader)
		n.refreshGuide()
		n.followLeadersSpace(v)
		n.paceElections(members)
		n.clock.Steer(members.voters().ids())
		select {
		case <-n.observed:
		case <-ticker.C:
			n.checkHealth(&health)
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *Node) refreshView() view {
	r, current := n.raft.Load(), n.view.load()
	address, _ := r.LeaderWithID()
	next := n.newView(peer.ParseRaftAddress(address), r.CurrentTerm())
	if next.leader == current.leader && next.term == current.term {
		next.end()
		return current
	}
	n.view.store(next)
	current.end()
	n.logLeader(current, next)
	return next
}

func (n *Node) newView(leader peer.Endpoint, term uint64) view {
	ctx, end := context.WithCancel(n.ctx)
	return view{leader, term, ctx, end}
}

func (n *Node) logLeader(previous, current view) {
	switch {
	case current.leader.ID != "":
		n.log.Info("new leader", "leader", current.leader.ID.Name(), "term", current.term)
	case previous.leader.ID != "" && n.ctx.Err() == nil:
		n.log.Info("no leader", "was", previous.leader.ID.Name(), "term", current.term)
	}
}
