package persistence

import (
	"errors"
	"os"
	"testing"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/errgroup"
)

// afterABurst returns a store whose log has had 12 MiB, and keeps the entries from 25 to 30.
func afterABurst(t *testing.T) *Store {
	t.Helper()
	s := open(t, t.TempDir())
	s.SetCluster("c")
	s.AllowEntryFiles()
	must(t, errors.Join(s.SetUint64([]byte(keyTerm), 7), s.SetUint64([]byte(keyVoteTerm), 6), s.Set([]byte(keyVotedFor), []byte("n2"))))
	for index := uint64(1); index <= 24; index++ {
		must(t, s.StoreLog(&raft.Log{Index: index, Term: 1, Data: make([]byte, 512<<10)}))
	}
	must(t, s.StoreLogs([]*raft.Log{{Index: 25, Term: 1, Data: make([]byte, minEntryFileBytes)}, {Index: 26, Term: 1, Data: make([]byte, minSpacedBytes)}}))
	appendEntries(t, s, 27, 30, 1)
	takeSnapshot(t, s, 24, 1)
	s.Compact(24)
	return s
}

func space(t *testing.T, s *Store) Space {
	t.Helper()
	space, err := s.Space()
	must(t, err)
	return space
}

func TestShrinkingLosesNothingWhileTheLogIsInUse(t *testing.T) {
	s := afterABurst(t)
	if before := space(t, s); before.Reusable < 12<<20 || before.Used > 1<<20 {
		t.Fatalf("after the burst, the space is %+v", before)
	}
	var using errgroup.Group
	using.Go(s.Shrink)
	using.Go(func() (err error) {
		for i := 0; i < 1000 && err == nil; i++ {
			err = s.GetLog(26, new(raft.Log))
		}
		return err
	})
	for index := uint64(31); index <= 50; index++ {
		appendEntries(t, s, index, index, 1)
	}
	must(t, using.Wait())
	if after := space(t, s); after.Reusable+after.Used > 1<<20 {
		t.Errorf("the space is still %+v", after)
	}
	if _, err := tryOpen(s.dir.root); !errors.Is(err, ErrLocked) {
		t.Errorf("a second process gets %v", err)
	}

	want := contents(t, s)
	must(t, s.Close())
	if s = open(t, s.dir.root); contents(t, s) != want {
		t.Error("the contents differ after a restart")
	}
	if first, last, err := indexRange(s); first != 25 || last != 50 || err != nil {
		t.Errorf("the log runs from %d to %d (%v), want 25 to 50", first, last, err)
	}
}

func TestAnEmptiedLogShrinksAndGoesOn(t *testing.T) {
	s := afterABurst(t)
	takeSnapshot(t, s, 30, 1)
	s.Compact(30)
	must(t, errors.Join(s.Shrink(), s.Close()))
	s = open(t, s.dir.root)
	if after := space(t, s); s.Empty() || s.Term() != 7 || after.Reusable > 1<<20 {
		t.Fatalf("it is empty: %v, in term %d, with the space %+v", s.Empty(), s.Term(), after)
	}
	appendEntries(t, s, 31, 32, 1)
	must(t, s.Close())
	if first, last, err := indexRange(open(t, s.dir.root)); first != 31 || last != 32 || err != nil {
		t.Errorf("the log runs from %d to %d (%v), want 31 to 32", first, last, err)
	}
}

func TestACopyThatACrashCutShortIsRemoved(t *testing.T) {
	s := open(t, t.TempDir())
	appendEntries(t, s, 1, 3, 1)
	want, path := contents(t, s), s.dir.path(logFile+copySuffix)
	must(t, errors.Join(s.Close(), os.WriteFile(path, []byte("torn"), 0o600)))
	got := contents(t, open(t, s.dir.root))
	if _, err := os.Stat(path); got != want || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the copy is there (%v), or the contents differ:\n%s", err, got)
	}
}

func TestTheStandInForASnapshotsLastEntryCannotBeSent(t *testing.T) {
	s := open(t, t.TempDir())
	appendEntries(t, s, 1, 5, 2)
	takeSnapshot(t, s, 5, 2)
	s.Compact(5)
	var entry raft.Log
	must(t, s.GetLogOrStub(5, &entry))
	if loaded, err := s.Load(&entry); entry.Term != 2 || !errors.Is(err, raft.ErrLogNotFound) {
		t.Errorf("%+v loads as %+v, %v", entry, loaded, err)
	}
}
