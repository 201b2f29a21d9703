package batch

import (
	"context"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm"
)

// An Inflight is a batch on its way through the log.
type Inflight struct {
	batch    fsm.Batch
	requests []*request // one for each pipeline
	waiting  int        // how many of those are not abandoned; guarded by queue.mu

	ctx context.Context // ends when the batch is complete, or nobody waits for it
	end context.CancelFunc

	completion atomic.Pointer[completion]
	err        error // for its requests, if it ends without a completion
}

type completion struct {
	answers []fsm.Answer
	index   uint64
}

func newInflight(ctx context.Context, id fsm.BatchID, requests []*request) *Inflight {
	f := &Inflight{requests: requests, waiting: len(requests), err: ErrUncertain}
	f.ctx, f.end = context.WithCancel(ctx)
	f.batch = fsm.Batch{ID: id, Pipelines: make([]fsm.Pipeline, len(requests))}
	for i, req := range requests {
		req.inflight = f
		f.batch.Pipelines[i] = req.pipeline
	}
	return f
}

// Is reports whether f, which may be nil, is the batch with that ID.
func (f *Inflight) Is(id fsm.BatchID) bool { return f != nil && f.batch.ID == id }

// Complete delivers the answers from this node's own apply. Its state already includes them.
func (f *Inflight) Complete(answers []fsm.Answer) { f.complete(answers, 0) }

func (f *Inflight) complete(answers []fsm.Answer, index uint64) {
	f.completion.Store(&completion{answers, index})
	f.end()
}

func (f *Inflight) answerRequests() {
	c := f.completion.Load()
	for i, req := range f.requests {
		if c == nil {
			req.err = f.err
		} else {
			req.written = Written{c.answers[i], c.index}
		}
		close(req.done)
	}
}
