package leader

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
)

// maxProposals bounds the queue. It holds one batch of each member and one tick, so that is far from reached.
const maxProposals = 256

// A proposal asks for a log entry. One without a batch is a tick, which only advances state time.
type proposal struct {
	batch  *fsm.Batch
	done   chan struct{}
	result batch.Result // set before done is closed
}

func (p *proposal) finish(result batch.Result) {
	p.result = result
	close(p.done)
}

func (p *proposal) size() int {
	if p.batch == nil {
		return 0
	}
	return p.batch.Size()
}

// A queue holds the proposals that wait for the next entry.
type queue struct {
	wake notify.Signal // wakes the proposer

	mu        sync.Mutex
	proposals []*proposal
	tick      *proposal // the queued one, which all who want a tick share
	closed    bool

	entries   uint64            // counts those that have had a batch
	lastFirst map[string]uint64 // for each member, the latest of those in which its batch came first
}

func newQueue() *queue { return &queue{wake: notify.NewSignal(), lastFirst: map[string]uint64{}} }

// propose queues a batch, or a tick for nil, and waits for its result.
func (q *queue) propose(ctx context.Context, b *fsm.Batch) batch.Result {
	p := q.add(b)
	if p == nil {
		return batch.Refused(NotLeading)
	}
	select {
	case <-p.done:
		return p.result
	case <-ctx.Done():
		return batch.Result{}
	}
}

// add returns nil if the queue takes no more.
func (q *queue) add(b *fsm.Batch) *proposal {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed || len(q.proposals) >= maxProposals:
		return nil
	case b == nil && q.tick != nil:
		return q.tick
	}
	p := &proposal{batch: b, done: make(chan struct{})}
	if b == nil {
		q.tick = p
	} else {
		q.dropSuperseded(b.ID)
	}
	q.proposals = append(q.proposals, p)
	q.wake.Send()
	return p
}

// dropSuperseded removes the batches that a member has given up on, or is sending again. Each may be
// as large as a command can be, and a stalled leader would gather many.
func (q *queue) dropSuperseded(by fsm.BatchID) {
	q.proposals = slices.DeleteFunc(q.proposals, func(p *proposal) bool {
		superseded := p.batch != nil && p.batch.ID.Node == by.Node && !p.batch.ID.After(by)
		if superseded {
			p.finish(batch.Result{})
		}
		return superseded
	})
}

// take removes the proposals for the next entry, in the order that they are to have in it.
func (q *queue) take() []*proposal {
	q.mu.Lock()
	defer q.mu.Unlock()
	count := batch.Fitting(q.proposals, (*proposal).size)
	taken := q.proposals[:count]
	q.proposals = slices.Clone(q.proposals[count:])
	if slices.Contains(taken, q.tick) {
		q.tick = nil
	}
	if len(q.proposals) > 0 {
		q.wake.Send()
	}
	q.rotate(taken)
	return taken
}

// takeTick is take for an entry without batches.
func (q *queue) takeTick() []*proposal {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.proposals) > 0 {
		q.wake.Send()
	}
	tick := q.tick
	if tick == nil {
		return nil
	}
	q.proposals, q.tick = slices.DeleteFunc(q.proposals, func(p *proposal) bool { return p == tick }), nil
	return []*proposal{tick}
}

// rotate orders the proposals so that the members take turns at coming first. Only the first costly
// call of an entry is sure not to be deferred. In the order of arrival, a member near the leader could
// keep a far one waiting for ever.
func (q *queue) rotate(proposals []*proposal) {
	lastFirst := func(p *proposal) uint64 {
		if p.batch == nil {
			return math.MaxUint64
		}
		return q.lastFirst[p.batch.ID.Node]
	}
	slices.SortStableFunc(proposals, func(a, b *proposal) int { return cmp.Compare(lastFirst(a), lastFirst(b)) })
	if len(proposals) > 0 && proposals[0].batch != nil {
		q.entries++
		q.lastFirst[strings.Clone(proposals[0].batch.ID.Node)] = q.entries // or the key would keep the batch alive
	}
}

// close refuses what is queued, and all that comes later.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.proposals {
		p.finish(batch.Refused(NotLeading))
	}
	q.proposals, q.tick, q.closed = nil, nil, true
}
