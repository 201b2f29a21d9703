package reader

import (
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
)

// predictedReads is how many reads are looked at in advance, after one that had to renew a key.
const predictedReads = 64

// A renewalPredictor finds the reads that must go through the log before they have waited for a read index.
// It asks this node's state, which may be behind. A wrong answer costs time and nothing else: a read may be
// logged without need, and one that is missed is stopped when it runs.
//
// It asks only while renewals are frequent, so other reads do not pay for it.
type renewalPredictor struct {
	machine *fsm.Machine
	clock   *clock.Clock
	left    atomic.Int64 // of predictedReads
}

// expectMore follows a read that had to renew a key.
func (r *renewalPredictor) expectMore() { r.left.Store(predictedReads) }

// seemsDue reports whether the first call of a pipeline is expected to renew a key.
func (r *renewalPredictor) seemsDue(p fsm.Pipeline) bool {
	if r.left.Load() <= 0 {
		return false
	}
	now, _, _ := r.clock.Now()
	if !r.machine.IsRenewalDue(p, now) {
		r.left.Add(-1)
		return false
	}
	r.expectMore()
	return true
}
