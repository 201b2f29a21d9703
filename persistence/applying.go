package persistence

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"sync"
)

// An ApplyRecord is what a directory says about the entries that its node has applied.
type ApplyRecord struct {
	// Applied is the highest index that the node has ever finished. A restart does not
	// lower it. It is 0 if only older releases have used the directory.
	Applied uint64
	// Suspect is the entry in which a process last ended, until that has been applied; or 0.
	Suspect uint64
	// Deaths counts the processes in a row that ended in it.
	Deaths uint64
}

// applyState is the contents of the file.
type applyState struct {
	Boot    uint64 // of the process that wrote it
	Current uint64 // the entry that is being applied, or 0
	ApplyRecord
}

// An applyFile notes which entry the node is applying, so that the next start can tell
// what a dead process was doing. It is not synced, as a write outlives its process anyway.
// After a power cut it may be some seconds old. Only an operator acts on it.
type applyFile struct {
	file *os.File

	mu    sync.Mutex
	state applyState
}

// readApplyRecord returns the record that the process of a boot left in the file at path.
func readApplyRecord(path string, boot uint64) (ApplyRecord, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return ApplyRecord{}, err
	}
	var state applyState
	// A power cut may leave the file torn. It then says nothing.
	if payload, torn := unseal(data); torn == nil {
		_, _ = binary.Decode(payload, binary.BigEndian, &state)
	}
	switch {
	case state.Boot != boot: // an older release has run since
		state.Suspect, state.Deaths = 0, 0
	case state.Current != 0 && state.Current == state.Suspect:
		state.Deaths++
	case state.Current != 0:
		state.Suspect, state.Deaths = state.Current, 1
	}
	return state.ApplyRecord, nil
}

// openApplyFile carries the record of the previous boot over to this one.
func openApplyFile(path string, boot uint64) (*applyFile, error) {
	record, err := readApplyRecord(path, boot-1)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	a := &applyFile{file: file}
	err = a.change(func(state *applyState) { state.Boot, state.ApplyRecord = boot, record })
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return a, nil
}

func (a *applyFile) change(edit func(*applyState)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit(&a.state)
	data := make([]byte, 0, 48)
	for _, n := range [...]uint64{a.state.Boot, a.state.Current, a.state.Applied, a.state.Suspect, a.state.Deaths} {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	_, err := a.file.WriteAt(seal(data), 0)
	return err
}

// Close syncs the file, so that no power cut turns a clean stop into a death.
func (a *applyFile) Close() error { return errors.Join(a.file.Sync(), a.file.Close()) }

// ApplyRecord returns what is known about the entries that this node has applied.
func (s *Store) ApplyRecord() ApplyRecord {
	s.applying.mu.Lock()
	defer s.applying.mu.Unlock()
	return s.applying.state.ApplyRecord
}

// BeginApply notes that the node starts to apply the entry at index.
func (s *Store) BeginApply(index uint64) {
	s.mustWrite(s.applying.change(func(state *applyState) { state.Current = index }))
}

// CancelApply notes that the node gives up the entry, for a reason that makes it no suspect.
func (s *Store) CancelApply() {
	s.mustWrite(s.applying.change(func(state *applyState) { state.Current = 0 }))
}

// EndApply notes that the node has applied the entry at index. It reports whether that
// cleared the suspect.
func (s *Store) EndApply(index uint64) (cleared bool) {
	s.mustWrite(s.applying.change(func(state *applyState) {
		state.Current, state.Applied = 0, max(state.Applied, index)
		if cleared = state.Suspect != 0 && state.Suspect <= index; cleared {
			state.Suspect, state.Deaths = 0, 0
		}
	}))
	return cleared
}

// ForgetSuspect clears the suspect, for when an operator has replaced it.
func (s *Store) ForgetSuspect() {
	s.mustWrite(s.applying.change(func(state *applyState) { state.Suspect, state.Deaths = 0, 0 }))
}
