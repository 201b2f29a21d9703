package raftnode

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/overlap"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Copies counts the nodes that are known to have synced some writes to disk.
type Copies struct {
	Here   bool
	Others int
}

// A copyCounter finds out which members have synced the log up to the latest acknowledged write.
type copyCounter struct {
	ctx            context.Context // ends when the node stops
	tracker        *members.Tracker
	log            *overlap.Log
	awaitReadIndex func(context.Context) (wire.ReadIndex, error)

	asking notify.Group // the calls to other members, which may outlast await
}

func (c *copyCounter) await(ctx context.Context, enough func(Copies) bool) Copies {
	known := guaranteedCopies(c.tracker.Configuration(), c.tracker.Self)
	if enough(known) {
		return known
	}
	index, err := c.awaitReadIndex(ctx)
	if err != nil {
		return known
	}
	ctx, cancel := notify.Either(ctx, c.ctx)
	defer cancel()
	config := c.tracker.Configuration()
	holders := make(chan peer.ID, len(config))
	for _, m := range config {
		c.asking.Go(func() {
			if c.awaitCopy(ctx, m, index) {
				holders <- m.ID
			}
		})
	}
	for others := 0; !enough(known); {
		select {
		case id := <-holders:
			if id == c.tracker.Self {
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

// guaranteedCopies counts without asking. An acknowledged write is on a majority of the voters, of which at
// most one is self.
func guaranteedCopies(config members.Configuration, self peer.ID) Copies {
	voters := config.Voters()
	return Copies{Here: len(voters) == 1 && voters[0].ID == self, Others: len(voters) / 2}
}

// awaitCopy reports false if ctx ends before m holds the log up to index.
func (c *copyCounter) awaitCopy(ctx context.Context, m members.Member, index wire.ReadIndex) bool {
	for pause := time.Millisecond; ; pause = min(2*pause, members.PollInterval) {
		var held bool
		if m.ID == c.tracker.Self {
			held = c.holds(index)
		} else if c.tracker.Health(m.ID).Reachable {
			// Not with ctx, because a call that is cancelled while it is sent breaks its connection.
			held, _ = wire.Holds.Call(c.ctx, c.tracker.Network, m.Endpoint, index)
		}
		if held || !notify.Sleep(ctx, pause) {
			return held
		}
	}
}

// holds answers [wire.Holds]. The entry at a read index is of that index's term, and two logs that share an
// entry share all before it.
func (c *copyCounter) holds(index wire.ReadIndex) bool {
	return c.tracker.Applied.Load().Index >= index.Index || c.log.Holds(index.Index, index.Term)
}
