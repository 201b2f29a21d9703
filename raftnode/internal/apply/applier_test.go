package apply

import (
	"runtime"
	"sync"
	"testing"

	"github.com/hashicorp/raft"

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
