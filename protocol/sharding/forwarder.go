package sharding

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// lookPause separates the searches for outboxes that nobody is emptying.
	lookPause = 2 * time.Millisecond
	// The pause after a delivery of which the feed took nothing doubles from the first of these to the second.
	minDeliveryPause, maxDeliveryPause = 5 * time.Millisecond, 250 * time.Millisecond
	// An outbox that has not shrunk for stuckTime is logged, once in each warningInterval.
	stuckTime, warningInterval = 10 * time.Second, time.Minute
)

var errFeedFull = errors.New("the feed is full, or its key holds another type")

// A forwarder empties the outboxes, while its node leads. Each has a goroutine, so a feed that is full or down holds up no other.
type forwarder struct {
	local *local
	peers *peers
}

func (f *forwarder) run(term context.Context) {
	var (
		running  sync.WaitGroup
		emptying sync.Map // has the feeds whose goroutines run
		seen     uint64
	)
	defer running.Wait()
	for notify.Sleep(term, lookPause) {
		// A goroutine that ends just as its outbox is filled again has no entry to wake this loop.
		idle, cancel := context.WithTimeout(term, maxDeliveryPause)
		progress, _ := f.local.Node.AwaitProgress(idle, func(p fsm.Progress) bool { return p.InOutboxes > 0 && p.Index > seen })
		cancel()
		seen = progress.Index
		for _, outbox := range f.local.Node.LocalState().Ledger().Outboxes {
			if f.local.state.Load().Owned.HasKey(outbox.Feed) {
				continue // the leader's delete entries see to it
			}
			if _, taken := emptying.LoadOrStore(outbox.Feed, true); !taken {
				running.Go(func() {
					defer emptying.Delete(outbox.Feed)
					f.empty(term, outbox.Feed)
				})
			}
		}
	}
}

// empty returns once the outbox of a feed is empty, or this shard owns the feed.
func (f *forwarder) empty(ctx context.Context, feed string) {
	for pause, warnAt := minDeliveryPause, time.Now().Add(stuckTime); ctx.Err() == nil; {
		delivery, held := f.local.Node.LocalState().Delivery(feed)
		s := f.local.state.Load()
		if !held || s.Owned.HasKey(feed) {
			return
		}
		taken, err := f.peers.stepAt(ctx, s.Map.At(slots.Of(feed)).Owner, &delivery)
		if err == nil && taken >= delivery.First {
			_, err = f.local.step(ctx, &shard.Acknowledge{Feed: feed, Last: taken})
		}
		if err == nil && taken >= delivery.First {
			pause, warnAt = minDeliveryPause, time.Now().Add(stuckTime)
			continue
		}
		if time.Now().After(warnAt) && ctx.Err() == nil {
			f.local.Log.Warn("expiries are held for a feed in another shard", "feed", feed, "held", delivery.Backlog, "why", messageOf(cmp.Or(err, errFeedFull)))
			warnAt = time.Now().Add(warningInterval)
		}
		notify.Sleep(ctx, pause)
		pause = min(2*pause, maxDeliveryPause)
	}
}
