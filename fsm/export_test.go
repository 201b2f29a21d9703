package fsm

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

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
	x := m.Fork().begin(e, true, nil)
	for _, batch := range e.Batches {
		answers = append(answers, runBatch(x, batch.ID.Node, batch)...)
	}
	return answers, x.Meter.Spent + x.Meter.Feeding, x.Meter.Feeding
}

// LastBatch returns the ID of the last batch that was applied for a node.
func (m *Machine) LastBatch(node string) BatchID {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.lastBatches[node]
}

// DropLeases deletes the leases, overdue or not, and nothing else.
func (m *Machine) DropLeases() {
	tx := m.keys.Write(0)
	for db := range keyspace.Databases {
		tx.Select(db)
		for _, key := range slices.Collect(tx.Keys()) {
			if tx.PeekType(key) == keyspace.TypeLease {
				tx.Delete(key)
			}
		}
	}
}

// WaitingLists counts the leases that have one.
func (m *Machine) WaitingLists() int { return m.shared.Waiting.Len() }
