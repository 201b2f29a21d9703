package psync

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// ackInterval is how often a replica tells its master that it is alive.
	ackInterval = time.Second
	// After a snapshot of unknown size, a master begins its stream at the first ACK that comes once it has seen
	// its child process end. So the first quickAcks follow each other at quickAckInterval.
	quickAcks        = 20
	quickAckInterval = 50 * time.Millisecond
)

// An acker tells a master how much of its stream has been applied.
type acker struct {
	out *socket
	// wake has room for one request to send at once.
	wake chan struct{}
	// streaming is set once the snapshot has been read. Until then, the acker sends only empty lines.
	streaming atomic.Bool
	applied   atomic.Int64
	// awaited is the offset of the latest GETACK. Until that is applied, all progress is sent at once.
	awaited atomic.Int64
}

func (a *acker) sendSoon() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *acker) beginStream() {
	if !a.streaming.Swap(true) {
		a.sendSoon()
	}
}

func (a *acker) requested(offset int64) {
	a.awaited.Store(offset)
	a.sendSoon()
}

func (a *acker) advance(offset int64) {
	if a.applied.Swap(offset) < a.awaited.Load() {
		a.sendSoon()
	}
}

// run sends until ctx ends or a write fails. It leaves it to the reads to report a broken link.
func (a *acker) run(ctx context.Context) {
	for acks := 0; ; {
		interval := ackInterval
		if 0 < acks && acks < quickAcks {
			interval = quickAckInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-a.wake:
		case <-time.After(interval):
		}
		message := []byte("\n")
		if a.streaming.Load() {
			message = encode("REPLCONF", "ACK", strconv.FormatInt(a.applied.Load(), 10))
			acks++
		}
		if a.out.write(message) != nil {
			return
		}
	}
}
