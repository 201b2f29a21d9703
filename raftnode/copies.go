package raftnode

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Copies counts the nodes that are known to have synced some writes to disk.
type Copies struct {
	Here   bool
	Others int
}

// AwaitCopies counts the copies of all the writes that were acknowledged before the call,
// until there are enough or ctx ends.
func (n *Node) AwaitCopies(ctx context.Context, enough func(Copies) bool) Copies {
	known := guaranteedCopies(n.roll(), n.self.ID)
	if enough(known) {
		return known
	}
	ticket, err := n.awaitTicket(ctx)
	if err != nil {
		return known
	}
	ctx, cancel := either(ctx, n.ctx)
	defer cancel()
	members := n.roll()
	holders := make(chan member, len(members))
	for _, m := range members {
		n.asking.Go(func() {
			if n.awaitCopy(ctx, m, ticket) {
				holders <- m
			}
		})
	}
	for others := 0; !enough(known); {
		select {
		case m := <-holders:
			if m.ID == n.self.ID {
				known.Here = true
			} else {
				others++
			}
			known.Others = max(known.Others, others)
		case <-ctx.Done():
			return known
		}
	}
	return known
}

// guaranteedCopies counts without asking. An acknowledged write is on a majority of the
// voters, of which at most one is self.
func guaranteedCopies(members roll, self peer.ID) Copies {
	voters := members.voters()
	return Copies{Here: len(voters) == 1 && voters[0].ID == self, Others: len(voters) / 2}
}

// awaitCopy reports false if ctx ends before m holds the log up to the ticket.
func (n *Node) awaitCopy(ctx context.Context, m member, ticket wire.Ticket) bool {
	for pause := time.Millisecond; ; pause = min(2*pause, pollInterval) {
		var held bool
		if m.ID == n.self.ID {
			held = n.holds(ticket)
		} else if n.members.health(m.ID).reachable {
			// A call that is cancelled while it is being sent takes its connection with it.
			held, _ = wire.Holds.Call(n.ctx, n.network, m.Endpoint, ticket)
		}
		if held || !sleep(ctx, pause) {
			return held
		}
	}
}

// holds serves wire.Holds. The entry at a ticket's index is of the ticket's term, and two
// logs that share an entry share all before it.
func (n *Node) holds(ticket wire.Ticket) bool {
	return n.applied.load().Index >= ticket.Index || n.disk.Holds(ticket.Index, ticket.Term)
}
