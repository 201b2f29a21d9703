package persistence

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence/journal"
)

// These tests run in virtual time, in which a bulk write begins only when the test sleeps.

// openJournaled returns a store with the entries 1 to 3 in raft.db, and with 4 to 6 and a vote in the
// journal alone. Each of those entries has a record of one block.
func openJournaled(t *testing.T) *Store {
	t.Helper()
	s := open(t, t.TempDir())
	s.RaiseTerm(1)
	appendEntries(t, s, 1, 3, 1)
	s.AllowJournal()
	must(t, errors.Join(s.SetUint64([]byte(keyTerm), 7), s.SetUint64([]byte(keyVoteTerm), 6), s.Set([]byte(keyVotedFor), []byte("n2"))))
	for index := uint64(4); index <= 6; index++ {
		appendEntries(t, s, index, index, 2)
	}
	wantLastInBolt(t, s, 3)
	return s
}

func wantLastInBolt(t *testing.T, s *Store, want uint64) {
	t.Helper()
	if last, err := s.stored.LastIndex(); last != want || err != nil {
		t.Fatalf("%s ends at entry %d (%v), want %d", logFile, last, err, want)
	}
}

// killed returns the directory as it would be if the store's process were killed now.
func killed(t *testing.T, s *Store) specimen {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(s.dir.root)))
	return specimen{dir: dir, contents: contents(t, s)}
}

func inspectedIndexes(dir string) (indexes []uint64, err error) {
	_, err = Inspect(dir, Inspector{
		Record:   func(ApplyRecord) {},
		Snapshot: func(*raft.SnapshotMeta, io.Reader) error { return nil },
		Entry: func(entry *raft.Log) error {
			indexes = append(indexes, entry.Index)
			return nil
		},
	})
	return indexes, err
}

func TestWhatIsOnlyInTheJournalIsInspectedAndRecovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sp := killed(t, openJournaled(t))
		files := func() []byte { return append(sp.read(t, logFile), sp.read(t, journalFile)...) }
		before := files()
		if indexes, err := inspectedIndexes(sp.dir); len(indexes) != 6 || err != nil || !bytes.Equal(files(), before) {
			t.Errorf("Inspect found the entries %v (%v), or changed the directory", indexes, err)
		}
		s := open(t, sp.dir)
		wantLastInBolt(t, s, 6)
		if got := contents(t, s); got != sp.contents || s.Term() != 7 {
			t.Errorf("got\n%s\nwant\n%s", got, sp.contents)
		}
	})
}

func TestTheVoteInBoltHoldsUntilTheJournalHasOne(t *testing.T) {
	s := open(t, t.TempDir())
	s.RaiseTerm(4)
	s.AllowJournal()
	must(t, s.Close())
	if s = open(t, s.dir.root); s.Term() != 4 || s.Identity().Format != formatJournal {
		t.Errorf("the term is %d, and the format %d", s.Term(), s.Identity().Format)
	}
}

func TestAJournalThatACrashLeftBeforeTheFormatIsIgnored(t *testing.T) {
	s := open(t, t.TempDir())
	appendEntries(t, s, 1, 3, 1)
	must(t, errors.Join(s.Close(), os.WriteFile(s.dir.path(journalFile), []byte("torn"), 0o600)))
	s = open(t, s.dir.root)
	s.AllowJournal()
	appendEntries(t, s, 4, 4, 1)
	want := contents(t, s)
	must(t, s.Close())
	if got := contents(t, open(t, s.dir.root)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestBoltCatchesUpWithTheJournal(t *testing.T) {
	for name, event := range map[string]func(*testing.T, *Store){
		"after a while":     func(*testing.T, *Store) { time.Sleep(2 * journal.MaxDelay) },
		"before a snapshot": func(t *testing.T, s *Store) { t.Helper(); takeSnapshot(t, s, 6, 2) },
		"at a clean stop":   func(t *testing.T, s *Store) { t.Helper(); must(t, s.closeJournal()) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := openJournaled(t)
				if space := space(t, s); space.Journaled != 3*journal.BlockSize || space.Available() != space.Free+space.Reusable-space.Journaled {
					t.Errorf("the space is %+v", space)
				}
				event(t, s)
				wantLastInBolt(t, s, 6)
			})
		})
	}
}

func TestDamageToTheJournalIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sp := killed(t, openJournaled(t))
		path, file := filepath.Join(sp.dir, journalFile), sp.read(t, journalFile)
		other := killed(t, openJournaled(t))
		const inEntry = 100
		for says, data := range map[string][]byte{
			"journal: log entry 4 is missing or fails its checksum": flipped(file, journal.BlockSize+inEntry, 0),
			"journal: log entry 5 is missing or fails its checksum": flipped(file, 2*journal.BlockSize, 0),
			"the log ends at entry 5, but had reached entry 6":      flipped(file, 3*journal.BlockSize+inEntry, 0),
			"journal: its header fails its checksum":                flipped(file, 31, 0), // in the term
			"is that of another directory":                          other.read(t, journalFile),
			"journal: it has no header":                             make([]byte, len(file)),
			"journal: it has 8192 bytes":                            file[:2*journal.BlockSize],
			"journal: no such file":                                 nil,
		} {
			if must(t, os.RemoveAll(path)); data != nil {
				must(t, os.WriteFile(path, data, 0o600))
			}
			_, inspected := inspectedIndexes(sp.dir)
			_, opened := tryOpen(sp.dir)
			for _, err := range []error{inspected, opened} {
				if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), says) {
					t.Errorf("got %v, want %q", err, says)
				}
			}
		}
		// None of those starts has made matters worse.
		must(t, os.WriteFile(path, file, 0o600))
		if got := contents(t, open(t, sp.dir)); got != sp.contents {
			t.Errorf("got\n%s\nwant\n%s", got, sp.contents)
		}
	})
}

func TestARecordThatWasNeverSyncedIsDroppedIfTorn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openJournaled(t)
		sp := killed(t, s)
		appendEntries(t, s, 7, 7, 2)
		if sp.refuses(t, journalFile, flipped(killed(t, s).read(t, journalFile), 4*journal.BlockSize+100, 0)) {
			t.Error("it was taken for damage")
		}
	})
}

func TestLargeEntriesKeepTheirPlaceAmongThoseInTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openJournaled(t)
		must(t, s.StoreLog(largeLog(7, 2, minStubbedBytes)))
		var stub raft.Log
		must(t, s.GetLogOrStub(7, &stub))
		if whole, err := s.Load(&stub); stub.Data != nil || err != nil || len(whole.Data) != minStubbedBytes {
			t.Errorf("Raft is given %d bytes to queue, and loading them gives %v", len(stub.Data), err)
		}
		must(t, s.StoreLog(largeLog(8, 2, minEntryFileBytes)))
		appendEntries(t, s, 9, 9, 2)
		wantLastInBolt(t, s, 8)
		sp := killed(t, s)
		if contents(t, open(t, sp.dir)) != sp.contents || len(entryFiles(sp.dir)) != 1 {
			t.Errorf("the contents differ after a restart, or the files are %v", entryFiles(sp.dir))
		}
	})
}

func TestAReplacedEntryDoesNotComeBackFromTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openJournaled(t)
		s.Replace(&raft.Log{Index: 5, Term: 2, Data: []byte("skipped")})
		if got := contents(t, open(t, killed(t, s).dir)); !strings.Contains(got, "5 2 LogCommand skipped\n6 2") {
			t.Errorf("got\n%s", got)
		}
	})
}

func TestNeitherAnAppendNorAVoteWaitsForBolt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openJournaled(t)
		s.bolt.writing.Lock()
		defer s.bolt.writing.Unlock()
		s.RaiseTerm(8)
		appendEntries(t, s, 7, 7, 8)
		if next := open(t, killed(t, s).dir); next.Term() != 8 || contents(t, next) != contents(t, s) {
			t.Errorf("after a restart it has\n%s", contents(t, next))
		}
	})
}

func TestAFailedBulkWriteStopsTheNodeAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := killed(t, openJournaled(t))
		failures := make(chan error, 1)
		s, err := Open(want.dir, "n1", func(err error) { failures <- err })
		must(t, err)
		appendEntries(t, s, 7, 7, 2)
		want.contents = contents(t, s)
		must(t, s.bolt.Close())
		if err := <-failures; !strings.Contains(err.Error(), "free some space") || s.Close() == nil {
			t.Errorf("it stopped with %v, or closed without an error", err)
		}
		if got := contents(t, open(t, want.dir)); got != want.contents {
			t.Errorf("got\n%s\nwant\n%s", got, want.contents)
		}
	})
}
