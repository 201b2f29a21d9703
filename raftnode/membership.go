package raftnode

import (
	"cmp"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// mendMembers takes one step toward bringing back a member whose disk was erased:
//
//  1. add its new incarnation, without a vote;
//  2. remove the old one;
//  3. give the new one a vote, once it has caught up.
//
// A node that joins takes the last step too. A member that has moved gets its new address
// recorded, so that no other node's flags need to change.
//
// Each step follows from the configuration and from who answers, so a later leader
// carries on where this one stops.
func (p *proposer) mendMembers() error {
	members := p.roll()
	timeout := p.cfg.ElectionTimeout
	for _, m := range members {
		h := p.members.health(m.ID)
		_, replaced := members.find(h.stranger.ID)
		switch id, log := raft.ServerID(m.ID), p.log.With("member", m.ID.Name()); {
		case replaced && h.stranger.ID != m.ID && h.stranger.ID.Name() == m.ID.Name():
			log.Info("removing a member's old incarnation")
			return p.raft.RemoveServer(id, 0, timeout).Error()
		case p.replaces(h, m, members):
			log.Warn("a member has another disk than before: taking it back, without a vote until it has caught up")
			next := m.withAddr(peer.Endpoint{Addr: cmp.Or(h.stranger.Addr, m.Addr)})
			next.ID = h.stranger.ID
			return p.raft.AddNonvoter(raft.ServerID(next.ID), next.RaftAddress(), 0, timeout).Error()
		case h.reachable && h.report.Self.ID == m.ID && m.withAddr(h.report.Self) != m.Endpoint:
			return p.readdress(m.Endpoint, m.withAddr(h.report.Self))
		case m.ID == p.self.ID && m.withAddr(p.self) != m.Endpoint:
			return p.readdress(m.Endpoint, m.withAddr(p.self))
		case !m.voter && h.reachable && h.report.Ready && len(members.named(m.ID.Name())) == 1:
			log.Info("a member has caught up, and votes")
			return p.raft.AddVoter(id, m.RaftAddress(), 0, timeout).Error()
		}
	}
	return nil
}

// readdress keeps the member's vote, if it has one.
func (p *proposer) readdress(old, m peer.Endpoint) error {
	p.log.Info("a member has a new address", "member", m.ID.Name(), "addr", m.Addr)
	p.vacating.Store(&old)
	defer p.vacating.Store(nil)
	return p.raft.AddNonvoter(raft.ServerID(m.ID), m.RaftAddress(), 0, p.cfg.ElectionTimeout).Error()
}

// replaces reports whether the stranger at m's address is m's node, with an empty disk or
// with one from which it was a member before. Its flags must lead to this cluster, so that
// no node is drawn into the wrong one.
func (n *Node) replaces(h health, m member, members roll) bool {
	stranger, cluster := h.stranger, n.store.Identity().Cluster
	// At an address that only this node's flags give, it may be the machine that m has replaced.
	// That is ruled out only when the whole cluster has just restarted at new addresses.
	allMoved := n.moved && h.report.Version == 0
	if h.strangerAt != n.network.Resolve(m.Endpoint) && (!allMoved || !stranger.Empty) {
		return false
	}
	namesAnother := slices.ContainsFunc(stranger.Names, func(name string) bool { return name != m.ID.Name() && len(members.named(name)) > 0 })
	return stranger.ID.Name() == m.ID.Name() && (stranger.Empty || stranger.Cluster == cluster) &&
		(namesAnother || stranger.Joining == cluster)
}
