package fsm

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/effects"
)

// RecordEffects makes Apply put each entry's effects in its notices, for the readers that the options name, in the place
// of any that were named before. Without readers it stops that.
//
// It returns a [Machine.Fork] of that very moment: the effects of the entries after the fork's index follow on
// from the fork's keys, overdue ones included. They do not follow on across a [Machine.Restore].
func (m *Machine) RecordEffects(o effects.Options) *Machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	o.Readers = slices.Clone(o.Readers)
	m.recording = o
	return m.fork()
}
