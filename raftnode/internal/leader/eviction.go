package leader

import (
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/versions"
)

// The leader alone evicts. Its [fsm.Evictor] names the victims in the entries that carry the clients' writes, so
// eviction takes entries of its own only if it has fallen behind, or maxmemory was lowered.

// evictionPause comes before each such entry. A client's next write can then share it.
const evictionPause = time.Millisecond

// takeProposals returns those of the next entry. Batches wait while eviction is too far behind them.
func (p *Proposer) takeProposals(progress fsm.Progress) []*proposal {
	if p.evictor.IsBehind(progress) {
		return p.state.queue.takeTick()
	}
	return p.state.queue.take()
}

// stampMemory puts this node's flags in an entry, as far as the cluster's version allows.
func (l *Leader) stampMemory(e *fsm.Entry, progress fsm.Progress) {
	switch version := progress.ClusterVersion; {
	case version.Has(versions.Eviction):
		e.MaxMemory, e.Policy = l.MaxMemory, l.Policy
	case version.Has(versions.MaxMemory):
		e.MaxMemory = l.MaxMemory
	default:
		e.OverMemory = l.MaxMemory > 0 && progress.Bytes > l.MaxMemory
	}
}

// flagsAreRecorded reports whether the state has this node's flags, if it can hold them.
func (l *Leader) flagsAreRecorded(progress fsm.Progress) bool {
	return !progress.ClusterVersion.Has(versions.Eviction) || progress.LeaderFlags == eviction.Flags{MaxMemory: l.MaxMemory, Policy: l.Policy}
}
