// Package readiness says whether a node can serve and, if it cannot, why not. Its sentences reach operators
// in error replies, in the log and in the node's status.
package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/leader"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A Tracker knows the other members.
type Tracker interface {
	Cluster() members.Cluster
	CaughtUp(term uint64) bool
}

// A Batcher knows what became of this node's latest writes.
type Batcher interface {
	OutOfSpace() bool
	Refusal() string
}

// A Checker looks at the other parts of a node. It has no state of its own.
type Checker struct {
	// Ctx ends when the node stops.
	Ctx        context.Context
	Self       peer.Endpoint
	Store      persistence.Storage
	Clock      *clock.Clock
	Leadership *members.Leadership
	Tracker    Tracker
	Batcher    Batcher
	// IsServing reports whether this node leads, and takes requests.
	IsServing func() bool
	// These say why the node is in no cluster, and which long entry it is applying. Normally they return "".
	JoinObstacle, ApplyDelay func() string
}

// Ready reports whether the node knows a leader, and has caught up with it.
func (c *Checker) Ready() bool {
	view := c.Leadership.View()
	if view.Local {
		return c.IsServing()
	}
	return view.HasLeader() && c.Tracker.CaughtUp(view.Term) && !c.isRemoved(c.Tracker.Cluster())
}

// WaitingFor says why commands would have to wait, or returns "". Besides a node that is not Ready, that
// may be a long entry, or a cluster that is out of space.
func (c *Checker) WaitingFor() string {
	delay := c.ApplyDelay()
	switch {
	case delay != "":
		return delay
	case !c.Ready():
		return c.whyNotReady()
	case c.Batcher.OutOfSpace():
		return leader.OutOfSpace
	}
	return ""
}

// ClusterDown returns the error for a command that had no effect.
func (c *Checker) ClusterDown() error {
	why := "this node is shutting down"
	if c.Ctx.Err() == nil {
		why = cmp.Or(c.WaitingFor(), c.Batcher.Refusal(), "no leader answered with a majority behind it")
	}
	return reply.ClusterDown.Errorf("not applied: %s", why)
}

// Explain turns the failure of a read or a write into the error for its client. It returns nil for nil.
func (c *Checker) Explain(err error) error {
	switch {
	case err == nil, errors.Is(err, batch.ErrTooLarge):
		return err
	case !errors.Is(err, batch.ErrUncertain):
		return c.ClusterDown()
	}
	if delay := c.ApplyDelay(); delay != "" {
		return reply.Uncertain.Errorf("%s: the write may or may not have been applied", delay)
	}
	return err
}

// isRemoved reports whether a leader's configuration lacks this node. The node may have been down when it
// was removed, so its own log does not always say.
func (c *Checker) isRemoved(cluster members.Cluster) bool {
	listed := cluster.LeaderReport().Members
	return listed != nil && !slices.Contains(listed, c.Self.ID) && !c.Store.Empty()
}

func (c *Checker) whyNotReady() string {
	if obstacle := c.JoinObstacle(); obstacle != "" {
		return obstacle
	}
	cluster, view := c.Tracker.Cluster(), c.Leadership.View()
	if c.isRemoved(cluster) {
		return "this node has been removed from the cluster. Stop it. To bring it back, erase its directory and start it with --join"
	}
	for _, m := range cluster.Members {
		if h := cluster.Health[m.ID]; h.Other.ID != "" && h.Other.ID.Name() != m.ID.Name() {
			return fmt.Sprintf("%s answers at the address of %s, %s. A node that has moved needs its new address in its own flags",
				h.Other.ID.Name(), m.ID.Name(), h.OtherAddr)
		}
	}
	leaderClock := cluster.Health[view.Leader.ID].Report.Clock
	if view.Local {
		leaderClock = c.Clock.Read()
	}
	switch {
	case !view.HasLeader():
		return c.whyNoLeader(cluster)
	case leaderClock.LeadsWithoutTime():
		return "no majority of the wall clocks agrees on the time. Set them right or, if " +
			view.Leader.ID.Name() + "'s is right, run `tenure clock trust`"
	case view.Local:
		return "this node is taking office as leader"
	}
	return "this node is catching up with the leader, " + view.Leader.ID.Name()
}

func (c *Checker) whyNoLeader(cluster members.Cluster) string {
	if report := cluster.LeaderReport(); report.Leads > 0 {
		return fmt.Sprintf("%s leads, but its calls do not reach this node, whose peer address is %s", report.Self.ID.Name(), c.Self.Addr)
	}
	away := cluster.Unreachable().Voters()
	replaced := away.Where(func(m members.Member) bool { return cluster.Health[m.ID].Other.ID != "" })
	foreign := replaced.Where(func(m members.Member) bool {
		other := cluster.Health[m.ID].Other
		return !other.Empty && other.Cluster != c.Store.Identity().Cluster
	})
	tolerated := (len(cluster.Members.Voters()) - 1) / 2
	switch {
	case len(away) > tolerated && len(foreign) > 0:
		return fmt.Sprintf("there is no majority, and another cluster has taken %s. If that was made by a recovery, stop this node, "+
			"move its directory away and start it again. Otherwise see \"Two clusters\" in docs/operations.md", foreign.Names(" and "))
	case len(replaced) > tolerated:
		return fmt.Sprintf("there is no majority: this cluster's data is gone from %s. If it cannot be "+
			"brought back, see `tenure recover`", replaced.Names(" and "))
	case len(away) > tolerated:
		return fmt.Sprintf("there is no majority: %s cannot be reached", away.Names(" and "))
	}
	return "no leader has been elected"
}
