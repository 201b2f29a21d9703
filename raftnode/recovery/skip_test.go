package recovery

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
)

// dirWith returns the directory of a node that has applied none of its entries, all of term 2.
func dirWith(t *testing.T, entries ...fsm.Entry) string {
	t.Helper()
	dir := t.TempDir()
	store, err := persistence.Open(dir, "n1", func(err error) { t.Fatal(err) })
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	store.AllowEntryFiles()
	for i, entry := range entries {
		_ = store.StoreLog(&raft.Log{Index: uint64(i + 1), Term: 2, Data: entry.Encode()})
	}
	return dir
}

func TestASkippedEntryKeepsAllButItsWork(t *testing.T) {
	id := fsm.BatchID{Node: "n2/a", Boot: 3, Seq: 4}
	want := fsm.Entry{Term: 2, Time: 1000, ClusterVersion: command.LatestVersion(), Batches: []fsm.Batch{{ID: id}}}
	fatal, calls := want, simcluster.Calls(t, "SET k v")
	calls[0].Args[2] = string(make([]byte, 3<<20))
	fatal.DeleteBudget = fsm.Budget{Items: 1, Bytes: 1}
	fatal.Batches = []fsm.Batch{{ID: id, Pipelines: []fsm.Pipeline{{Calls: calls}}}}
	dir := dirWith(t, fatal, fsm.Entry{Term: 2})

	stop := func(err error) { t.Fatal(err) }
	if err := Recover(Plan{Dir: dir, Name: "n1", Peers: membership.Peers{{Name: "n1", Addr: "h:1"}}, Skip: 1, Fatal: stop}); err != nil {
		t.Fatal(err)
	}
	store, err := persistence.Open(dir, "n1", stop)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var log raft.Log
	_ = store.GetLog(1, &log)
	got, err := fsm.DecodeEntry(log.Data)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || log.Term != 2 || diff != "" {
		t.Errorf("term %d, %v\n%s", log.Term, err, diff)
	}
}

func TestALaterEntryCanShowThatALeaderAppliedOne(t *testing.T) {
	for name, test := range map[string]struct {
		later fsm.Entry
		want  error
	}{
		"the first of a term":    {fsm.Entry{Term: 2}, nil},
		"one of an earlier term": {fsm.Entry{Term: 1, Time: 2000}, nil},
		"an ordinary one":        {fsm.Entry{Term: 2, Time: 2000}, ErrApplied},
		"one computed on it":     {fsm.Entry{Term: 2, Time: 2000, Base: 1}, ErrApplied},
	} {
		held, err := Inspect(dirWith(t, fsm.Entry{Term: 2, Time: 1000}, test.later))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := held.Skippable(1); !errors.Is(err, test.want) {
			t.Errorf("before %s: got %v, want %v", name, err, test.want)
		}
	}
}
