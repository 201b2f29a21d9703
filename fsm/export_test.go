package fsm

import "github.com/tenuredb/tenure/fsm/command"

// EntryBudget is the leader's bound on an entry.
const EntryBudget = entryBudget

// Estimate adds up the stated costs of an entry's calls, if they all run.
func (m *Machine) Estimate(e Entry) (work command.Work) {
	estimates, _ := m.estimate(e)
	for _, est := range estimates {
		work += min(est.Work, est.Added)
	}
	return work
}

// Measure applies the batches of an entry to a fork. It returns their answers, all their work,
// and the part of it that was for feeding.
func (m *Machine) Measure(e Entry) (answers []Answer, work, feeding command.Work) {
	x := m.Fork().begin(e, true)
	for _, batch := range e.Batches {
		answers = append(answers, runBatch(x, batch.ID.Node, batch, false)...)
	}
	return answers, x.Meter.Spent + x.Meter.Feeding, x.Meter.Feeding
}

// LastBatch returns the ID of the last batch that was applied for a node.
func (m *Machine) LastBatch(node string) BatchID {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.lastBatches[node]
}
