package raftnode

import (
	"context"
	"sync"

	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A Contact is the addresses at which a member asks clients to reach it. The others learn
// them by polling, so they may change at any restart.
type Contact = wire.Contact

// A LeaderInfo says where to send a client that asks for the leader.
type LeaderInfo struct {
	// The latest leader whose Contact was known. They are zero if there has been none.
	ID   string
	Term uint64
	Contact
	// Up is true while it still leads, and answers.
	Up bool
}

type guides struct {
	updating sync.Mutex
	watched[LeaderInfo]
}

// AwaitLeaderInfo returns the LeaderInfo as soon as it satisfies ready, or as it is when ctx ends.
func (n *Node) AwaitLeaderInfo(ctx context.Context, ready func(LeaderInfo) bool) LeaderInfo {
	guide, _ := n.guide.await(ctx, ready)
	return guide
}

// refreshGuide follows a change in who leads, or in a member's health.
func (n *Node) refreshGuide() {
	n.guide.updating.Lock()
	defer n.guide.updating.Unlock()
	v, current := n.view.load(), n.guide.load()
	next := current
	next.Up = false
	if h := n.healthOf(v.leader.ID); h.reachable && h.report.Contact.Clients != "" {
		next = LeaderInfo{ID: string(v.leader.ID), Term: v.term, Contact: h.report.Contact, Up: true}
	}
	if next != current {
		n.guide.store(next)
	}
}
