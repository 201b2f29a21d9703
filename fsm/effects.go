package fsm

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/following"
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

// CheckReplica returns why a server must not replace its data with this machine's, or nil. While the cluster follows a
// source, only that source is sure to have every write. replicationID is that of the server's data, or empty.
func (m *Machine) CheckReplica(replicationID string) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	f := &m.shared.Following
	switch {
	case !f.IsOn():
		return nil
	case f.IsCopying() || f.Failure != "":
		return fmt.Errorf("the cluster follows %q, and has no whole copy of it. %s", f.From, adviceForASource)
	case slices.ContainsFunc(f.Sources, func(s following.Source) bool { return s.ID == replicationID }):
		return fmt.Errorf("the cluster still follows %q, whose data this replica has. %s", f.From, adviceForASource)
	}
	return nil
}

// adviceForASource puts REPLICAOF NO ONE first, because a source that goes on asking is served as soon as following ends.
const adviceForASource = "If this is the source, run REPLICAOF NO ONE on it, and cut over before you try again"
