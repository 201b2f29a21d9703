package fsm

import (
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// MeterWith applies an entry to a fork that records effects, and returns all that was metered.
func (m *Machine) MeterWith(e Entry, o effects.Options) keyspace.Meter {
	x := m.Fork().begin(e, false, effects.NewRecorder(o))
	for _, batch := range e.Batches {
		runBatch(x, batch.ID.Node, batch)
	}
	return x.Meter
}
