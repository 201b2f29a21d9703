package fsm

import (
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/estimate"
	"github.com/tenuredb/tenure/fsm/internal/executor"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// A plan decides what becomes of each call of an entry: it stays, is deferred along with the
// rest of its pipeline, or is refused. It goes by measured work while it has a fork to run the
// calls on, and by their estimates when it has none.
type plan struct {
	entry     Entry
	estimates []estimate.Estimate // of the calls, which are numbered through the whole entry
	rehearsal executor.Rehearsal
	share     command.Work // of each pipeline

	x     *executor.Executor // on the fork; nil if there is none, or a call was left half done on it
	keys  *keyspace.Tx       // of the latest fork
	spent command.Work
	// decided counts the calls whose fate is settled. When the rehearsal begins again, these calls are
	// repeated without a new decision, because the scripts among them have seen their effects.
	decided int
	resumed bool // the call after those had been admitted
}

func newPlan(e Entry, estimates []estimate.Estimate, r command.Rehearsal) *plan {
	// The calls of e belong to their nodes, which may yet send them to another leader.
	pipelines := 0
	e.Batches = slices.Clone(e.Batches)
	for i := range e.Batches {
		batch := &e.Batches[i]
		batch.Pipelines = slices.Clone(batch.Pipelines)
		for j := range batch.Pipelines {
			p := &batch.Pipelines[j]
			p.Calls = slices.Clone(p.Calls)
			for k, call := range p.Calls {
				p.Calls[k] = call.Clone()
			}
			pipelines++
		}
	}
	return &plan{entry: e, estimates: estimates, rehearsal: executor.Rehearsal{Rehearsal: r}, share: entryBudget / command.Work(pipelines)}
}

// decide goes through the entry, and runs its calls on fork unless that is nil. It reports false if a
// script was stopped after it had written. The rehearsal must then begin again on a new fork.
func (p *plan) decide(fork *state) (done bool) {
	p.x, p.rehearsal.Spoiled = nil, false
	if fork != nil {
		p.x = fork.begin(p.entry, false, nil)
		p.x.Rehearsal, p.keys = &p.rehearsal, p.x.Tx.Tx.Tx
	}
	first := 0
	for _, batch := range p.entry.Batches {
		runs := fork == nil || fork.admit(batch.ID) == Applied
		for _, pipeline := range batch.Pipelines {
			if runs && !p.decidePipeline(pipeline, batch.ID.Node, first) {
				return false
			}
			first += len(pipeline.Calls)
		}
	}
	return true
}

// decidePipeline is decide for one pipeline, whose first call has that number within the entry.
func (p *plan) decidePipeline(pipeline Pipeline, node string, first int) (done bool) {
	if p.x != nil {
		pipeline.enter(p.x, node)
	}
	var used command.Work
	for i, call := range pipeline.Calls {
		est, seed := p.estimates[first+i], pipeline.Seed+uint64(i)
		if first+i < p.decided {
			p.repeat(call, seed)
			continue
		}
		if p.x != nil && p.x.MustWait(call) {
			fill(pipeline.Calls[i:], command.StandIn(command.UntilMoved))
			break
		}
		if !p.resumed && !p.admits(call, est, used) {
			fill(pipeline.Calls[i:], command.StandIn(command.UntilNextEntry))
			break
		}
		whole := p.resumed || mustFinish(call, est)
		hasBacklog := p.x != nil && p.x.HasOverdue()
		work, stopped := p.measure(call, seed, est, whole)
		used, p.spent, p.resumed = used+work, p.spent+work, false
		switch {
		// A transaction that restores a backup can bring its own backlog, which no wait removes.
		case errors.Is(stopped, executor.ErrBacklog) && hasBacklog:
			fill(pipeline.Calls[i:], command.StandIn(command.UntilDeletes))
			return true
		case errors.Is(stopped, executor.ErrFrozen):
			fill(pipeline.Calls[i:], command.StandIn(command.UntilMoved))
			return true
		case errors.Is(stopped, executor.ErrReplies):
			pipeline.Calls[i] = command.Aborted("its replies would take too much memory: split it")
		case stopped != nil && whole:
			pipeline.Calls[i] = command.Aborted("it would keep all other writes waiting for too long: split it")
		case p.x != nil && p.rehearsal.Spoiled:
			p.decided, p.resumed = first+i, true
			return false
		}
	}
	return true
}

func fill(calls []command.Call, with command.Call) {
	for i := range calls {
		calls[i] = with
	}
}

func mustFinish(call command.Call, est estimate.Estimate) bool {
	return call.AwaitsScript() || needsRehearsal(est)
}

// admits reports whether the entry has room for a call, after its pipeline has used some work.
func (p *plan) admits(call command.Call, est estimate.Estimate, used command.Work) bool {
	switch {
	case p.x == nil && mustFinish(call, est):
		return false
	case call.Spec.Is(command.Scripted):
		return p.rehearsal.AdmitScripts(p.entry.Limits)
	case est.Work > 0 && p.spent >= entryBudget && used+est.Work > p.share:
		return false
	}
	return !call.AwaitsScript() || p.rehearsal.AdmitScripts(p.entry.Limits)
}

// measure returns the work of a call, and the reason if it had to be stopped.
//
// Unless whole is set, the call is stopped once it turns out long. It still stays in the entry, as it
// cannot be split, but the leader is spared doing its work twice.
func (p *plan) measure(call command.Call, seed uint64, est estimate.Estimate, whole bool) (work command.Work, stopped error) {
	if p.x == nil {
		return est.Work, nil
	}
	quota := executor.Quota{Work: entryBudget, Feeding: entryBudget}
	switch {
	case whole && est.Largest > 0: // a transaction
		quota.Work = transactionWork + 2*est.Pass
	case whole:
		quota.Work = command.Unlimited
	}
	before := p.x.Meter
	_, stopped = p.x.RunWithin(call, seed, quota)
	work = p.x.Meter.Spent - before.Spent + p.x.Meter.Feeding - before.Feeding
	if stopped != nil {
		p.x = nil
	}
	return work, stopped
}

// repeat runs a call that was decided in an earlier pass.
func (p *plan) repeat(call command.Call, seed uint64) {
	_, _ = p.x.RunWithin(call, seed, executor.Quota{Work: command.Unlimited, Feeding: command.Unlimited})
}
