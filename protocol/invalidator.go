package protocol

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
	"github.com/tenuredb/tenure/protocol/session"
)

// A node that is cut off hears of no change. So while any client caches, the node checks at each
// cutOffInterval that it can catch up with a leader within cutOffTimeout.
const (
	cutOffInterval = 500 * time.Millisecond
	cutOffTimeout  = time.Second
)

// A trackingNode reports the keys that change, for client-side caching.
type trackingNode interface {
	syncer
	// SetTracker names the receiver of those reports. With nil, the node makes none.
	SetTracker(session.Tracker)
	// Identify returns the number by which a report names the session that made a change.
	Identify(s *session.Session) uint64
	// Horizon returns a log index that later reads will see.
	Horizon(ctx context.Context) uint64
}

// An invalidator connects a server's table of tracked keys to the node.
type invalidator struct {
	ctx   context.Context
	node  trackingNode
	table *tracking.Table
}

// newInvalidator charges the table to account, up to maxMemory bytes.
func newInvalidator(ctx context.Context, node trackingNode, maxMemory int64, account *budget.Account) *invalidator {
	v := &invalidator{ctx: ctx, node: node}
	// Reports cost the node work for every write, so it makes them only while a client tracks.
	v.table = tracking.NewTable(tracking.DefaultLimits(maxMemory), account, func(used bool) {
		if used {
			node.SetTracker(v.table)
		} else {
			node.SetTracker(nil)
		}
	})
	return v
}

// catchUp reports whether the table has been told of every change that was committed before.
func (v *invalidator) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, cutOffTimeout)
	defer cancel()
	return v.node.Sync(ctx) == nil
}

// flushWhileCutOff empties the clients' caches whenever the node may be missing changes. It
// returns when ctx ends.
func (v *invalidator) flushWhileCutOff(ctx context.Context) {
	for notify.Sleep(ctx, cutOffInterval) {
		if v.table.Stats().Clients > 0 && !v.catchUp(ctx) && ctx.Err() == nil {
			v.table.Flush()
		}
	}
}
