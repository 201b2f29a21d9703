// Package linger decides how long the next batch waits for more requests before it is sent.
//
// Clients that send again as soon as they are answered fall into two groups. Each group's requests
// arrive just after the other's batch has left. If the next batch waits for the clients that the
// last one answered, the groups merge, and one sync serves them all.
//
// Waiting only delays clients that send regardless of replies. Their requests come late, or keep
// coming while a batch is in flight. After such a wait, a Pacer stops waiting for a number of
// batches, and that number grows each time.
package linger

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// A batch waits as long as the last round trip took, which is what it saves, plus perClient for
	// answering each client and hearing from it again.
	perClient = 50 * time.Microsecond
	maxWait   = 15 * time.Millisecond

	// A wait that pays earns one credit, and one that does not costs the penalty.
	maxCredit, penalty = 32, 6
	// When the credit runs out, some batches leave without waiting. These bound how many.
	minBackoff, maxBackoff = 16, 4096
)

// A Pacer times batches that are sent one after another. Arrive is safe for concurrent use. The
// other methods belong to the goroutine that sends the batches.
type Pacer struct {
	missing atomic.Int64  // the expected requests that have yet to arrive
	allBack notify.Signal // sent when the last of them does

	timeout              time.Duration // of the next Wait
	waited               bool          // the batch in flight waited, and all its clients came
	credit               int
	backoff, lastBackoff int
}

// New returns a Pacer.
func New() *Pacer { return &Pacer{allBack: notify.NewSignal()} }

// Arrive is called when a request has joined the queue.
func (p *Pacer) Arrive() {
	if p.missing.Add(-1) == 0 {
		p.allBack.Send()
	}
}

// Expect is called when a round trip is over, before its requests are answered. Queued counts the
// requests that arrived meanwhile.
func (p *Pacer) Expect(answered, queued int, took time.Duration) {
	if p.waited {
		p.score(4*queued <= answered)
	}
	p.waited = false
	if p.backoff > 0 {
		p.backoff--
	} else if answered+queued > 1 {
		p.timeout = min(took+time.Duration(answered)*perClient, maxWait)
		p.missing.Store(int64(answered))
	}
}

// Wait is called when the requests have been answered. It returns when the next batch should leave.
func (p *Pacer) Wait(ctx context.Context) {
	timeout, began := p.timeout, time.Now()
	if timeout == 0 {
		return
	}
	p.timeout = 0
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for p.missing.Load() > 0 && ctx.Err() == nil {
		select {
		case <-p.allBack:
		case <-ctx.Done():
		}
	}
	// A short timer may fire a millisecond late, so the clock decides.
	p.waited = time.Since(began) < timeout
	if !p.waited {
		p.score(false)
	}
}

// score records whether a wait paid.
func (p *Pacer) score(paid bool) {
	switch {
	case paid:
		p.credit = min(p.credit+1, maxCredit)
		if p.credit == maxCredit {
			p.lastBackoff = 0
		}
	case p.credit >= penalty:
		p.credit -= penalty
	default:
		p.lastBackoff = min(max(4*p.lastBackoff, minBackoff), maxBackoff)
		p.credit, p.backoff = 0, p.lastBackoff
	}
}
