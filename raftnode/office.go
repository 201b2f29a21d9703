package raftnode

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// maxProposals bounds the leader's queue. It has one batch of each member, and reads share
// their ticks, so that is far from reached.
const maxProposals = 256

// An office is this node's leadership of one term: the way in to the proposer.
// It exists only once an entry of the term has been applied, so the node's state
// includes all that earlier leaders committed.
type office struct {
	term   uint64
	ctx    context.Context // ends with the office
	wake   bell
	orders chan order
	open   atomic.Bool // the clock has a time, and no hand-over is under way

	canvasser canvasser

	mu     sync.Mutex
	queue  []*proposal
	tick   *proposal // the queued proposal without a batch, if there is one
	closed bool

	entries uint64            // that have had a batch
	ledAt   map[string]uint64 // the latest of those in which a member's batch came first
}

func newOffice(ctx context.Context, term uint64) *office {
	return &office{term: term, ctx: ctx, wake: newBell(), orders: make(chan order), ledAt: map[string]uint64{}}
}

// A proposal asks for an entry. Without a batch it is a tick: it only moves state time.
type proposal struct {
	batch   *fsm.Batch
	done    chan struct{}
	verdict verdict // set before done is closed
}

// A verdict is a receipt with its replies at hand.
type verdict struct {
	wire.Receipt
	replies []reply.Value
}

func refused(reason string) verdict {
	return verdict{Receipt: wire.Receipt{Fate: wire.Refused, Reason: reason}}
}

const notLeading = "the leader is changing"

func (p *proposal) finish(v verdict) {
	p.verdict = v
	close(p.done)
}

// serving returns this node's office, if it leads and takes requests.
func (n *Node) serving() *office {
	if o := n.office.Load(); o != nil && o.open.Load() {
		return o
	}
	return nil
}

// propose commits a batch, if this node leads.
func (n *Node) propose(ctx context.Context, batch *fsm.Batch) verdict {
	o := n.serving()
	if o == nil {
		return refused(notLeading)
	}
	if refusal, ok := n.checkSpace(batch); !ok {
		return refusal
	}
	return o.propose(ctx, batch)
}

func (o *office) propose(ctx context.Context, batch *fsm.Batch) verdict {
	p := o.enqueue(batch)
	if p == nil {
		return refused(notLeading)
	}
	select {
	case <-p.done:
		return p.verdict
	case <-ctx.Done():
		return verdict{}
	}
}

func (o *office) enqueue(batch *fsm.Batch) *proposal {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed || len(o.queue) >= maxProposals:
		return nil
	case batch == nil && o.tick != nil:
		return o.tick
	}
	if batch != nil {
		o.dropSuperseded(batch.Mark)
	}
	p := &proposal{batch: batch, done: make(chan struct{})}
	if o.queue = append(o.queue, p); batch == nil {
		o.tick = p
	}
	o.wake.ring()
	return p
}

// dropSuperseded removes the batches that a member has given up on, or is sending again. Each
// may be as large as a command can be, and a stalled leader would gather many.
func (o *office) dropSuperseded(by fsm.Mark) {
	o.queue = slices.DeleteFunc(o.queue, func(p *proposal) bool {
		superseded := p.batch != nil && p.batch.Mark.Node == by.Node && !p.batch.Mark.After(by)
		if superseded {
			p.finish(verdict{})
		}
		return superseded
	})
}

// take removes the proposals for the next entry, in the order that they are to have in it.
func (o *office) take() (taken []*proposal) {
	o.mu.Lock()
	defer o.mu.Unlock()
	count := fitting(o.queue, func(p *proposal) int {
		if p.batch == nil {
			return 0
		}
		return p.batch.Size()
	})
	taken, o.queue = o.queue[:count], slices.Clone(o.queue[count:])
	if slices.Contains(taken, o.tick) {
		o.tick = nil
	}
	if len(o.queue) > 0 {
		o.wake.ring()
	}
	o.takeTurns(taken)
	return taken
}

// takeTurns lets the members come first in turn. Only the first costly call of an entry is sure
// not to be deferred, so by order of arrival a near member could keep a far one waiting for ever.
func (o *office) takeTurns(proposals []*proposal) {
	ledAt := func(p *proposal) uint64 {
		if p.batch == nil {
			return math.MaxUint64
		}
		return o.ledAt[p.batch.Mark.Node]
	}
	slices.SortStableFunc(proposals, func(a, b *proposal) int { return cmp.Compare(ledAt(a), ledAt(b)) })
	if len(proposals) > 0 && proposals[0].batch != nil {
		o.entries++
		o.ledAt[strings.Clone(proposals[0].batch.Mark.Node)] = o.entries // the name points into the batch
	}
}

// close refuses what is queued, and all that comes later.
func (o *office) close() {
	o.open.Store(false)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.queue {
		p.finish(refused(notLeading))
	}
	o.queue, o.tick, o.closed = nil, nil, true
}
