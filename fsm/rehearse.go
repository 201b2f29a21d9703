package fsm

import (
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/estimate"
)

// Every node must apply an entry to its end, and again at each replay. So the leader decides
// beforehand how much goes into an entry, by the numbers below. The proposed entry records the
// decisions, so none of these numbers is part of any format.
const (
	// entryBudget is the work after which an entry takes no more calls that depend on the size of the
	// data. The rest of their pipelines is deferred. Each pipeline may still use an equal share of a
	// second such budget, so that a cheap call never waits for costly ones.
	entryBudget command.Work = 10_000_000
	// safeEstimate is the estimate up to which an entry is taken as it is.
	safeEstimate = 5 * entryBudget / 2
	// transactionWork is the work that a transaction may take, besides two passes over each key that
	// it names. A transaction cannot be split, so one that takes more is refused.
	transactionWork command.Work = 1_000_000_000
	// safeTransaction is the estimate up to which a transaction, apart from its costliest call,
	// needs no rehearsal: neither its work nor its replies can pass their limits.
	safeTransaction = 5 * entryBudget
	// feedingBytes caps the bytes of a delete budget while there is a feed, as each deletion then
	// writes an entry too.
	feedingBytes = 4 << 20
)

// AwaitsScripts reports whether the entry has scripts that have yet to run.
func (e Entry) AwaitsScripts() bool {
	for _, batch := range e.Batches {
		for _, p := range batch.Pipelines {
			if slices.ContainsFunc(p.Calls, command.Call.AwaitsScript) {
				return true
			}
		}
	}
	return false
}

// Rehearse returns the entry to propose in the place of e, as the next entry that m applies. The
// result has a bounded amount of work, and holds the writes and the reply of each script in the place
// of the script. e is left unchanged.
//
// For most entries, the costs that their commands state prove that they are small. Any other entry,
// and every entry with scripts, is applied to a throw-away fork and measured. Each script then sees
// the writes of all calls before it, and the entry is skipped if another entry is applied first.
func (m *Machine) Rehearse(e Entry, r command.Rehearsal) (Entry, error) {
	estimates, feeds := m.estimate(e)
	if feeds {
		e.DeleteBudget.Bytes = min(e.DeleteBudget.Bytes, feedingBytes)
	}
	var total, loose, largestLoose command.Work
	for _, est := range estimates {
		total += est.Added
		if est.Loose {
			loose, largestLoose = loose+est.Work, max(largestLoose, est.Work)
		}
	}
	if total <= safeEstimate { // and so it has no script, whose work is unknown
		return e, nil
	}
	scripts := e.AwaitsScripts()
	if scripts && r.Runner == nil {
		return Entry{}, errors.New("the entry has scripts, and there is nothing to run them")
	}

	p := newPlan(e, estimates, r)
	if !scripts && loose-largestLoose <= safeEstimate && !slices.ContainsFunc(estimates, needsRehearsal) {
		p.decide(nil)
		return p.entry, nil
	}
	for done := false; !done; {
		fork := m.Fork()
		p.entry.Base = fork.index
		done = p.decide(&fork.state)
	}
	m.reads.Count(p.keys.Lookups()) // the reads of scripts run nowhere else
	m.reads.share(p.keys.UsesToShare())
	return p.entry, nil
}

// needsRehearsal reports whether only running a call to its end can show that it may be applied.
func needsRehearsal(est estimate.Estimate) bool {
	return est.Feeding > entryBudget || est.Largest > 0 && est.Work-est.Largest > safeTransaction
}

// estimate returns an estimate for each call of the entry, or none if all calls are light. It also
// reports whether there is any feed.
func (m *Machine) estimate(e Entry) (estimates []estimate.Estimate, feeds bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	now := max(m.time, e.Time)
	keys := m.keys.Read(now, now)
	keys.KeepOverdue(m.shared.Following.IsOn()) // as the source's writes do
	estimator := estimate.New(keys, m.shared)
	for _, batch := range e.Batches {
		for _, p := range batch.Pipelines {
			for _, call := range p.Calls {
				estimator.Prepare(call)
			}
		}
	}
	if estimator.AllLight() {
		return nil, m.shared.HasFeeds()
	}
	for _, batch := range e.Batches {
		for _, p := range batch.Pipelines {
			estimator.Select(p.DB)
			for _, call := range p.Calls {
				estimates = append(estimates, estimator.Estimate(call))
			}
		}
	}
	return estimates, m.shared.HasFeeds()
}
