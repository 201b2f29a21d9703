package raftnode

import (
	"runtime"
	"sync"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
)

// suspectAfter ends a node as it reads entry 1 for apply, and returns the suspect of its next
// start. The entry is large, and of a format that no release knows.
func suspectAfter(t *testing.T, meanwhile func(*persistence.Store) error) uint64 {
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
	must(store.StoreLog(&raft.Log{Index: 1, Term: 1, Data: make([]byte, maxEntryBytes)}))
	must(store.GetLogOrStub(1, &stub))
	must(meanwhile(store))

	n := &Node{store: store, cfg: Config{Fatal: func(error) { runtime.Goexit() }}}
	var process sync.WaitGroup
	process.Go(func() { applier{n}.Apply(&stub) })
	process.Wait()
	must(store.Close())

	store, err = persistence.Open(dir, "n1", must)
	must(err)
	defer store.Close()
	return store.ApplyRecord().Suspect
}

func TestANodeThatEndsWhileItReadsAnEntryNamesIt(t *testing.T) {
	// The loss of the entry stands in for a lack of memory to read it.
	if got := suspectAfter(t, func(store *persistence.Store) error { return store.DeleteRange(1, 1) }); got != 1 {
		t.Errorf("the suspect is %d", got)
	}
}

func TestAnEntryOfANewerReleaseIsNoSuspect(t *testing.T) {
	if got := suspectAfter(t, func(*persistence.Store) error { return nil }); got != 0 {
		t.Errorf("the suspect is %d", got)
	}
}
