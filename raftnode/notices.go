package raftnode

import (
	"context"

	"github.com/tenuredb/tenure/fsm/command"
)

// An Audience is a node's subscribers. Its methods are called from the goroutine that
// applies the log, and must not wait.
type Audience interface {
	// Deliver passes on the messages of one entry. Each entry's come once, in log order.
	Deliver(messages []command.Message)
	// Gap reports that messages were missed: a snapshot took the place of their entries.
	Gap()
}

// SetSubscribers names who hears what is published from now on.
func (n *Node) SetSubscribers(a Audience) { n.audience.Store(&a) }

// Sync returns once this node has applied all that was committed before the call. A
// subscriber that registers then hears nothing old, not even from a replay after a restart.
// Its error begins with a reply code.
func (n *Node) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.RequestTimeout)
	defer cancel()
	ticket, err := n.awaitTicket(ctx)
	if err == nil {
		_, err = n.awaitIndex(ctx, ticket.Index)
	}
	if err != nil {
		return n.clusterDown()
	}
	return nil
}

func (n *Node) announce(notices command.Notices) {
	if a := n.audience.Load(); a != nil && len(notices.Messages) > 0 {
		(*a).Deliver(notices.Messages)
	}
	if notices.Swapped || notices.Emptied || len(notices.Filled)+len(notices.Dropped) > 0 {
		n.waiters.signal(notices)
	}
}

// announceGap follows a snapshot that moved the state on.
func (n *Node) announceGap() {
	n.refreshUsers()
	if a := n.audience.Load(); a != nil {
		(*a).Gap()
	}
	n.announce(command.Notices{Swapped: true})
	n.invalidate(n.machine.Progress().Index, command.Changes{All: true})
}
