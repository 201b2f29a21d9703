package election

import (
	"log/slog"
	"sync"
	"time"
)

// A Cause is why a node began an election.
type Cause string

// The causes. For the first three, a majority of the voters suspected the leader, and the cause is what
// the candidate itself saw.
const (
	Refused    Cause = "refused"     // the leader's connections closed, and a new dial was refused
	NotLeading Cause = "not_leading" // they closed, and it said that it no longer leads, as after a restart
	Silent     Cause = "silent"      // it was not heard for an election timeout
	Timeout    Cause = "timeout"     // the library's own timer fired, as at a start or after a split vote
	HandOver   Cause = "hand_over"   // the leader asked this node to take over
)

// A Recorder logs and counts the elections that this node begins. It is safe for concurrent use.
type Recorder struct {
	Log *slog.Logger

	mu       sync.Mutex
	expected suspicion // for which the Campaigner has told Raft to campaign
	term     uint64    // of the latest election
	counts   map[Cause]uint64
}

func (r *Recorder) expect(s suspicion) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected = s
}

// Campaigning is called whenever this node asks another for its vote.
func (r *Recorder) Campaigning(term uint64, skippedPreVote bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if term <= r.term {
		return
	}
	cause, log := HandOver, r.Log
	switch s := r.expected; {
	case !skippedPreVote:
		cause = Timeout
	case s.cause != "" && s.term+1 == term:
		cause, log = s.cause, log.With("was", s.leader.ID.Name(), "last_heard", time.Since(s.at).Round(time.Millisecond))
	}
	if r.counts == nil {
		r.counts = map[Cause]uint64{}
	}
	r.term = term
	r.counts[cause]++
	log.Info("starting an election", "cause", cause, "term", term)
}

// Counts returns how many elections this process has begun, for every cause.
func (r *Recorder) Counts() map[Cause]uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[Cause]uint64{}
	for _, cause := range []Cause{Refused, NotLeading, Silent, Timeout, HandOver} {
		counts[cause] = r.counts[cause]
	}
	return counts
}
