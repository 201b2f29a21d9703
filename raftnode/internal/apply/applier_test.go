package apply

import (
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
)

// crashIndexAfter ends a node as it reads entry 1 for apply, and returns the crash index at its next
// start. The entry is large, and of a format that no release knows.
func crashIndexAfter(t *testing.T, meanwhile func(*persistence.Store) error) uint64 {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	store, err := persistence.Open(dir, "n1", must)
	must(err)
	var stub raft.Log
	must(store.StoreLog(&raft.Log{Index: 1, Term: 1, Data: make([]byte, batch.MaxBytes)}))
	must(store.GetLogOrStub(1, &stub))
	must(meanwhile(store))

	a := &Applier{Store: store, Fatal: func(error) { runtime.Goexit() }}
	var process sync.WaitGroup
	process.Go(func() { a.Apply(&stub) })
	process.Wait()
	must(store.Close())

	store, err = persistence.Open(dir, "n1", must)
	must(err)
	defer store.Close()
	return store.ApplyRecord().CrashIndex
}

func TestANodeThatEndsWhileItReadsAnEntryNamesIt(t *testing.T) {
	// The loss of the entry stands in for a lack of memory to read it.
	if got := crashIndexAfter(t, func(store *persistence.Store) error { return store.DeleteRange(1, 1) }); got != 1 {
		t.Errorf("the crash index is %d", got)
	}
}

func TestAnEntryOfANewerReleaseIsNotTakenForACrash(t *testing.T) {
	if got := crashIndexAfter(t, func(*persistence.Store) error { return nil }); got != 0 {
		t.Errorf("the crash index is %d", got)
	}
}

func TestAStoredSnapshotThatCannotBeLoadedIsReportedAsDamage(t *testing.T) {
	store, err := persistence.Open(t.TempDir(), "n1", func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	sink, err := store.Snapshots().Create(raft.SnapshotVersionMax, 5, 1, raft.Configuration{}, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = sink.Write([]byte("this is no snapshot"))
	if err := errors.Join(err, sink.Close()); err != nil {
		t.Fatal(err)
	}
	a := &Applier{Store: store, Machine: fsm.New()}
	if err := a.LoadSnapshot(); !errors.Is(err, persistence.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

// failedLog is a log whose latest append could not be synced.
type failedLog struct{ err error }

func (l failedLog) Await(uint64) error { return l.err }
func (l failedLog) Flush() error       { return l.err }

func TestAnEntryThatCouldNotBeSyncedIsNeitherAppliedNorSnapshotted(t *testing.T) {
	failure := errors.New("the disk has failed")
	a := &Applier{Store: simdisk.New("n1").Open(nil), RaftLog: failedLog{failure}, Machine: fsm.New()}
	result := a.Apply(&raft.Log{Index: 1, Term: 1, Data: fsm.Entry{Term: 1}.Encode()}).(Result)
	_, err := a.Snapshot()
	if !errors.Is(result.Err, failure) || !errors.Is(err, failure) || a.Machine.Progress().Index != 0 {
		t.Errorf("applying gave %v, a snapshot %v, and the machine is at entry %d", result.Err, err, a.Machine.Progress().Index)
	}
}
