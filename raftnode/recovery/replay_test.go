package recovery

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

var alone = members.Configuration{{Endpoint: peer.Endpoint{ID: peer.NewID("n1", "a"), Addr: "h:1"}, Voter: true}}

// dirWithWrites returns a directory whose entries 2 to 4, of term 2, each set a key named by the index.
// finish has the last word on the store.
func dirWithWrites(t *testing.T, finish func(*persistence.Store) error) string {
	t.Helper()
	dir := t.TempDir()
	store, err := persistence.Open(dir, "n1", func(err error) { t.Fatal(err) })
	if err != nil {
		t.Fatal(err)
	}
	logs := []*raft.Log{alone.LogEntry(1, 1)}
	for index := uint64(2); index <= 4; index++ {
		batch := fsm.Batch{
			ID:        fsm.BatchID{Node: alone.IDs()[0], Boot: 1, Seq: index},
			Pipelines: []fsm.Pipeline{{Calls: simcluster.Calls(t, fmt.Sprintf("SET %d v", index))}},
		}
		limits := command.Limits{String: 100, Command: 100, Args: 100}
		entry := fsm.Entry{Term: 2, Time: 1000, ClusterVersion: command.LatestVersion(), Limits: limits, Batches: []fsm.Batch{batch}}
		logs = append(logs, &raft.Log{Index: index, Term: 2, Data: entry.Encode()})
	}
	if err := errors.Join(store.StoreLogs(logs), finish(store), store.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAReplayGoesPastWhatIsKnownToBeCommitted(t *testing.T) {
	dir := dirWithWrites(t, func(store *persistence.Store) error {
		store.BeginApply(4) // and the node dies
		return nil
	})
	for before, want := range map[uint64]struct {
		keys   int
		warned []uint64
	}{0: {3, []uint64{4}}, 4: {2, nil}, 2: {0, nil}} {
		var warned []uint64
		machine, c, err := Replay(dir, before, func(e EntrySummary) { warned = append(warned, e.Index) })
		if err != nil {
			t.Fatal(err)
		}
		if keys := keysIn(t, machine); keys != want.keys || !slices.Equal(warned, want.warned) {
			t.Errorf("before entry %d: %d keys, and warned of %v", before, keys, warned)
		}
		if c.Index != 4 || c.Applied != 3 || len(c.Unapplied) != 1 {
			t.Errorf("before entry %d: %+v", before, c)
		}
	}
	if _, _, err := Replay(dir, 5, func(EntrySummary) {}); err == nil || !strings.Contains(err.Error(), "ends at entry 4") {
		t.Errorf("before an entry that the log lacks: %v", err)
	}
}

func TestAReplayDropsALogThatConflictsWithTheSnapshot(t *testing.T) {
	for term, want := range map[uint64]struct {
		keys int
		last uint64
	}{2: {1, 4}, 3: {0, 3}} {
		dir := dirWithWrites(t, func(store *persistence.Store) error {
			machine := fsm.New()
			machine.SetMembers(3, alone.IDs())
			sink, err := store.Snapshots().Create(raft.SnapshotVersionMax, 3, term, raft.DecodeConfiguration(alone.LogEntry(1, 1).Data), 1, nil)
			if err != nil {
				return err
			}
			return errors.Join(machine.WriteSnapshot(sink), sink.Close())
		})
		machine, c, err := Replay(dir, 0, nil)
		if err != nil {
			t.Fatal(err)
		}
		if keys := keysIn(t, machine); keys != want.keys || c.Index != want.last || c.Term != term {
			t.Errorf("after a snapshot of term %d: %d keys, %+v", term, keys, c)
		}
		if _, _, err := Replay(dir, 3, nil); err == nil || !strings.Contains(err.Error(), "the snapshot of n1") {
			t.Errorf("before an entry of the snapshot: %v", err)
		}
	}
}

// keysIn counts the keys in a backup of the machine.
func keysIn(t *testing.T, machine *fsm.Machine) int {
	t.Helper()
	var file bytes.Buffer
	writeErr := machine.WriteBackup(&file)
	info, err := backup.Verify(&file)
	if err := errors.Join(writeErr, err); err != nil {
		t.Fatal(err)
	}
	return info.Keys
}
