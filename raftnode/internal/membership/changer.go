package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// A Configurer changes Raft's configuration, and waits until the change is committed.
type Configurer interface {
	AddVoter(peer.Endpoint) error
	AddNonvoter(peer.Endpoint) error
	Readdress(old, next peer.Endpoint) error
	Remove(peer.ID) error
}

// A Changer changes the membership while this node leads. Repair, Admit and Remove must be called from the
// leader's goroutine.
type Changer struct {
	*Greeter
	Configurer Configurer
	Network    Network
	Cluster    func() members.Cluster
	Log        *slog.Logger
}

// Repair takes one step toward bringing back a member whose disk was erased:
//
//  1. add its new incarnation, without a vote;
//  2. remove the old one;
//  3. give the new one a vote, once it has caught up.
//
// A node that joins takes the last step too. A member that has moved gets its new address recorded, so
// that no other node's flags need to change.
//
// Each step follows from the configuration and from who answers, so a later leader carries on where this
// one stops.
func (c *Changer) Repair() error {
	cluster := c.Cluster()
	for _, m := range cluster.Members {
		h, name := cluster.Health[m.ID], m.ID.Name()
		_, otherIsMember := cluster.Members.Find(h.Other.ID)
		switch {
		case otherIsMember && h.Other.ID != m.ID && h.Other.ID.Name() == name:
			c.Log.Info("removing a member's old incarnation", "member", name)
			return c.Configurer.Remove(m.ID)
		case c.isReplaced(m, cluster):
			c.Log.Warn("a member has another disk than before: taking it back, without a vote until it has caught up", "member", name)
			next := m.Announcing(peer.Endpoint{Addr: cmp.Or(h.Other.Addr, m.Addr)})
			next.ID = h.Other.ID
			return c.Configurer.AddNonvoter(next)
		case h.Reachable && h.Report.Self.ID == m.ID && m.Announcing(h.Report.Self) != m.Endpoint:
			return c.readdress(m.Endpoint, m.Announcing(h.Report.Self))
		case m.ID == c.Self.ID && m.Announcing(c.Self) != m.Endpoint:
			return c.readdress(m.Endpoint, m.Announcing(c.Self))
		case !m.Voter && h.Reachable && h.Report.Ready && len(cluster.Members.Named(name)) == 1:
			c.Log.Info("a member has caught up, and votes", "member", name)
			return c.Configurer.AddVoter(m.Endpoint)
		}
	}
	return nil
}

func (c *Changer) readdress(old, next peer.Endpoint) error {
	c.Log.Info("a member has a new address", "member", next.ID.Name(), "addr", next.Addr)
	return c.Configurer.Readdress(old, next)
}

// isReplaced reports whether the node that answers in m's place is m's node with another disk: an empty
// one, or one with which it was a member before. Its flags must lead to this cluster, so that no node is
// drawn into the wrong one.
func (c *Changer) isReplaced(m members.Member, cluster members.Cluster) bool {
	h, name, clusterID := cluster.Health[m.ID], m.ID.Name(), c.Store.Identity().Cluster
	// At an address that only this node's flags give, the answer may come from the machine that m has moved
	// away from. That is ruled out only when the whole cluster has just restarted at new addresses.
	allMoved := c.moved && h.Report.Version == 0
	if h.OtherAddr != c.Network.Resolve(m.Endpoint) && (!allMoved || !h.Other.Empty) {
		return false
	}
	namesAMember := slices.ContainsFunc(h.Other.Names, func(listed string) bool {
		return listed != name && len(cluster.Members.Named(listed)) > 0
	})
	return h.Other.ID.Name() == name && (h.Other.Empty || h.Other.Cluster == clusterID) && (namesAMember || h.Other.Joining == clusterID)
}

// ProbeJoiner makes sure that this node reaches a joiner at the address that it gave, and that the joiner
// supports the cluster's version. It reports whether the joiner is empty.
func (c *Changer) ProbeJoiner(ctx context.Context, joiner peer.Endpoint, version versions.Version) (empty bool, err error) {
	g, err := c.Network.Probe(ctx, joiner.Addr)
	switch {
	case err != nil:
		return false, fmt.Errorf("the leader, %s, cannot reach this node at %s: %w. See --peer-advertise", c.Name, joiner.Addr, err)
	case g.ID != joiner.ID:
		return false, fmt.Errorf("at %s the leader finds %s, not this node. See --peer-advertise", joiner.Addr, g.ID.Name())
	case g.Version < version:
		return false, fmt.Errorf("the cluster is at version %d, and this node supports only %d. Upgrade it, or start it without --hold-version", version, g.Version)
	}
	return g.Empty, nil
}

// Admit adds a joiner without a vote. Repair gives it one, once it has caught up.
func (c *Changer) Admit(joiner peer.Endpoint, empty bool) error {
	cluster, name := c.Cluster(), joiner.ID.Name()
	known, isMember := cluster.Members.Find(joiner.ID)
	namesakes := cluster.Members.Named(name)
	switch {
	case isMember && known.Endpoint == joiner:
		return nil
	case isMember:
		return c.readdress(known.Endpoint, joiner)
	case !empty:
		return errors.New("this node has data, but is no member. Erase its directory")
	case len(namesakes) > 0 && cluster.Health[namesakes[0].ID].Other.ID == joiner.ID:
		return nil // it was erased, and Repair takes it back
	case len(namesakes) > 0:
		return fmt.Errorf("there is a member called %[1]s already, at %s. Choose another --id, or first run `tenure member remove %[1]s`",
			name, c.Network.Resolve(namesakes[0].Endpoint))
	case len(cluster.Members) >= MaxMembers:
		return fmt.Errorf("a cluster may have at most %d members", MaxMembers)
	}
	c.Log.Info("a node joins, without a vote until it has caught up", "member", name, "addr", joiner.Addr)
	return c.Configurer.AddNonvoter(joiner)
}

// Remove takes out every incarnation of a node.
func (c *Changer) Remove(name string) error {
	for _, m := range c.Cluster().Members.Named(name) {
		if err := c.Configurer.Remove(m.ID); err != nil {
			return err
		}
	}
	c.Log.Info("an operator removed a member", "member", name)
	return nil
}
