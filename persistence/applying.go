package persistence

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"sync"
)

// An ApplyRecord says how far a node has applied the log, and whether an entry has crashed it.
type ApplyRecord struct {
	// Applied is the highest index that the node has ever finished applying. A restart does not
	// lower it. It is 0 if only releases that keep no such record have used the directory.
	Applied uint64
	// CrashIndex is the entry that the node was applying when its process last died, or 0. It is
	// cleared once that entry has been applied.
	CrashIndex uint64
	// Crashes counts the processes in a row that died while applying the entry at CrashIndex.
	Crashes uint64
}

// applyState is the contents of the applyFile, in the order of the fields on disk.
type applyState struct {
	Boot    uint64 // of the process that wrote the file
	Current uint64 // the entry that is being applied, or 0
	ApplyRecord
}

func (s *applyState) forgetCrash() { s.CrashIndex, s.Crashes = 0, 0 }

// readApplyState reads the file after the process of the given boot has ended. If that process was
// in the middle of an entry, the result counts a crash.
func readApplyState(dir dataDir, boot uint64) (applyState, error) {
	data, err := os.ReadFile(dir.path(applyingFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return applyState{}, err
	}
	var state applyState
	// A power cut may leave the file torn. A torn file counts as an empty one.
	if payload, err := stripChecksum(data); err == nil {
		_, _ = binary.Decode(payload, binary.BigEndian, &state)
	}
	switch {
	case state.Boot != boot: // a release that does not write the file has run since
		state.forgetCrash()
	case state.Current != 0 && state.Current == state.CrashIndex:
		state.Crashes++
	case state.Current != 0:
		state.CrashIndex, state.Crashes = state.Current, 1
	}
	return state, nil
}

// An applyFile records which entry the node is applying, so that after a crash the next start can
// name the entry. Writes to it are not synced, because the kernel keeps them when a process dies.
// After a power cut the file may be some seconds old, which is safe: only an operator acts on it.
type applyFile struct {
	dir  dataDir
	file *os.File

	mu    sync.Mutex
	state applyState
}

// openApplyFile opens the file for a new boot, and carries over the record of the previous boot.
func openApplyFile(dir dataDir, boot uint64) (*applyFile, error) {
	previous, err := readApplyState(dir, boot-1)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(dir.path(applyingFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	a := &applyFile{dir: dir, file: file, state: previous}
	err = a.update(func(state *applyState) {
		state.Boot = boot
		state.Current = 0
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return a, nil
}

// update changes the state, and writes it to the file.
func (a *applyFile) update(change func(*applyState)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.state)
	data := make([]byte, 0, 48)
	for _, n := range [...]uint64{a.state.Boot, a.state.Current, a.state.Applied, a.state.CrashIndex, a.state.Crashes} {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	_, err := a.file.WriteAt(appendChecksum(data), 0)
	return err
}

// close syncs the file first, so that a later power cut cannot make a clean stop look like a crash.
func (a *applyFile) close() error { return errors.Join(a.file.Sync(), a.file.Close()) }

// ApplyRecord returns how far the node has applied the log, and whether an entry has crashed it.
func (a *applyFile) ApplyRecord() ApplyRecord {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state.ApplyRecord
}

// BeginApply records that the node is starting to apply the entry at index.
func (a *applyFile) BeginApply(index uint64) {
	a.dir.mustWrite(a.update(func(state *applyState) { state.Current = index }))
}

// CancelApply records that the node has given up on the entry on purpose, so that the next start
// does not report a crash.
func (a *applyFile) CancelApply() {
	a.dir.mustWrite(a.update(func(state *applyState) { state.Current = 0 }))
}

// EndApply records that the node has applied the entry at index. It reports whether this has
// cleared [ApplyRecord.CrashIndex], which means that the node got past the entry that crashed it.
func (a *applyFile) EndApply(index uint64) (cleared bool) {
	a.dir.mustWrite(a.update(func(state *applyState) {
		state.Current = 0
		state.Applied = max(state.Applied, index)
		cleared = state.CrashIndex != 0 && state.CrashIndex <= index
		if cleared {
			state.forgetCrash()
		}
	}))
	return cleared
}

// ForgetCrash clears the record of a crash. It is for when an operator has replaced the entry.
func (a *applyFile) ForgetCrash() { a.dir.mustWrite(a.update((*applyState).forgetCrash)) }
