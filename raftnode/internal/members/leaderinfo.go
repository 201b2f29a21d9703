package members

import (
	"context"

	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// LeaderInfo says where to send a client that asks for the leader.
type LeaderInfo struct {
	// These describe the latest leader whose Contact was known. They are zero if there has been none.
	ID   string
	Term uint64
	wire.Contact
	// Up is true while that member still leads, and answers.
	Up bool
}

// AwaitLeaderInfo returns the LeaderInfo as soon as it satisfies ready, or as it is when ctx ends.
// It calls ready with a lock held, so ready must look only at its argument.
func (t *Tracker) AwaitLeaderInfo(ctx context.Context, ready func(LeaderInfo) bool) LeaderInfo {
	info, _ := t.leaderInfo.Await(ctx, ready)
	return info
}

// refreshLeaderInfo follows a change in who leads, or in a member's health. The caller holds t.mu.
func (t *Tracker) refreshLeaderInfo() {
	view := t.Leadership.View()
	var contact wire.Contact
	if view.Local {
		contact = t.Contact
	} else if h := t.health[view.Leader.ID]; h.Reachable {
		contact = h.Report.Contact
	}
	current := t.leaderInfo.Load()
	next := current
	next.Up = false
	if contact.Clients != "" {
		next = LeaderInfo{ID: string(view.Leader.ID), Term: view.Term, Contact: contact, Up: true}
	}
	if next != current {
		t.leaderInfo.Store(next)
	}
}
