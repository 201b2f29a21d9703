package simdisk

import "github.com/tenuredb/tenure/persistence"

// applyState says which entry the node is applying. It is never synced, so a power cut
// takes it back to what it was at the boot.
type applyState struct {
	current uint64 // or 0
	persistence.ApplyRecord
}

// countCrash blames the entry in which the previous process ended, if there is one.
func (a *applyState) countCrash() {
	switch a.current {
	case 0:
	case a.CrashIndex:
		a.Crashes++
	default:
		a.CrashIndex, a.Crashes = a.current, 1
	}
	a.current = 0
}

// ApplyRecord returns what is known about the entries that the node has applied.
func (s *Store) ApplyRecord() persistence.ApplyRecord {
	return read(s, func() persistence.ApplyRecord { return s.applying.ApplyRecord })
}

// BeginApply notes that the node starts to apply the entry at index.
func (s *Store) BeginApply(index uint64) { s.locked(func() { s.applying.current = index }) }

// CancelApply notes that the node gives up the entry.
func (s *Store) CancelApply() { s.locked(func() { s.applying.current = 0 }) }

// EndApply notes that the node has applied the entry at index, and reports whether that cleared the crash index.
func (s *Store) EndApply(index uint64) (cleared bool) {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	a := &s.applying
	a.current, a.Applied = 0, max(a.Applied, index)
	cleared = a.CrashIndex != 0 && a.CrashIndex <= index
	if cleared {
		a.CrashIndex, a.Crashes = 0, 0
	}
	return cleared
}
