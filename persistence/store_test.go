package persistence

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// stopped is the panic with which these tests' fatal function does not return.
type stopped struct{ error }

func tryOpen(dir string) (*Store, error) {
	return Open(dir, "n1", func(err error) { panic(stopped{err}) })
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := tryOpen(dir)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fatalError returns what f stopped the node with.
func fatalError(f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = cause.(stopped).error
		}
	}()
	f()
	return nil
}

func appendEntries(t *testing.T, s *Store, from, to, term uint64) {
	t.Helper()
	var entries []*raft.Log
	for i := from; i <= to; i++ {
		entries = append(entries, &raft.Log{Index: i, Term: term, Data: fmt.Appendf(nil, "entry %0200d", i)})
	}
	must(t, s.StoreLogs(entries))
}

func takeSnapshot(t *testing.T, s *Store, index, term uint64) {
	t.Helper()
	members := raft.Configuration{Servers: []raft.Server{{ID: "n1/a", Address: "n1/a@h:1"}}}
	_, transport := raft.NewInmemTransport("")
	sink, err := s.Snapshots().Create(1, index, term, members, 1, transport)
	must(t, err)
	_, err = fmt.Fprintf(sink, "state at %d", index)
	must(t, errors.Join(err, sink.Close()))
}

// contents renders all that a store would tell Raft.
func contents(t *testing.T, s *Store) string {
	t.Helper()
	var b strings.Builder
	id := s.Identity()
	fmt.Fprintln(&b, id.Name, id.Incarnation, id.Cluster, *s.voteStore.current.Load(), s.Snapshot())
	must(t, s.LoadSnapshot(func(r io.Reader) error { _, err := io.Copy(&b, r); return err }))
	list, err := s.Snapshots().List()
	must(t, err)
	for _, meta := range list {
		fmt.Fprintln(&b, meta.Version, meta.Index, meta.Term, meta.Size, meta.Configuration, meta.ConfigurationIndex)
	}
	last, err := s.LastIndex()
	must(t, err)
	for i := s.Snapshot().Index + 1; i <= last; i++ {
		var e raft.Log
		must(t, s.GetLog(i, &e))
		fmt.Fprintln(&b, e.Index, e.Term, e.Type, string(e.Data))
	}
	return b.String()
}

func TestEverythingSurvivesARestart(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	if !s.Empty() {
		t.Error("a new directory is not empty")
	}
	s.SetCluster("c")
	must(t, errors.Join(s.SetUint64([]byte(keyTerm), 7), s.SetUint64([]byte(keyVoteTerm), 6), s.Set([]byte(keyVotedFor), []byte("n2"))))
	appendEntries(t, s, 1, 20, 3)
	takeSnapshot(t, s, 15, 3)
	s.Compact(10)
	want := contents(t, s)
	must(t, s.Close())

	s = open(t, dir)
	if got := contents(t, s); got != want || s.Empty() || s.Identity().Boot != 2 || s.Term() != 7 {
		t.Errorf("boot %d, empty %v, and\n%s\nwant boot 2, not empty, and\n%s", s.Identity().Boot, s.Empty(), got, want)
	}
	if other := open(t, t.TempDir()); other.Identity().Incarnation == s.Identity().Incarnation {
		t.Error("two directories have one incarnation")
	}
}

func TestDirectoriesThatAreNotOurs(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(dir string)
		want    error
		says    string
	}{
		"locked": {func(dir string) { open(t, dir) }, ErrLocked, "another process"},
		"another node's": {func(dir string) {
			s, err := Open(dir, "n2", nil)
			must(t, errors.Join(err, s.Close()))
		}, ErrForeign, `node "n2"`},
		"someone's files": {func(dir string) {
			must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
		}, ErrForeign, "notes.txt"},
		"another program's log": {func(dir string) {
			db, err := raftboltdb.NewBoltStore(filepath.Join(dir, logFile))
			must(t, errors.Join(err, db.StoreLog(&raft.Log{Index: 1}), db.Close()))
		}, ErrForeign, "another program"},
		"a fresh volume": {func(dir string) {
			must(t, errors.Join(os.Mkdir(filepath.Join(dir, "lost+found"), 0o700), os.WriteFile(filepath.Join(dir, ".keep"), nil, 0o600)))
		}, nil, ""},
		"a first write that was torn": {func(dir string) {
			must(t, os.WriteFile(filepath.Join(dir, logFile), make([]byte, 2*os.Getpagesize()), 0o600))
		}, nil, ""},
		"a first start that was cut short": {func(dir string) {
			db, err := raftboltdb.NewBoltStore(filepath.Join(dir, logFile))
			must(t, errors.Join(err, db.Close()))
		}, nil, ""},
	} {
		dir := t.TempDir()
		test.prepare(dir)
		s, err := tryOpen(dir)
		if !errors.Is(err, test.want) || err != nil && !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want %v with %q", name, err, test.want, test.says)
		}
		if err == nil {
			must(t, s.Close())
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	must(t, errors.Join(s.identityStore.records.write(Identity{Format: formatJournal + 1, Name: "n1"}), s.Close()))
	if _, err := tryOpen(dir); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("got %v, want advice to run a newer release", err)
	}
}

func TestASnapshotDropsOnlyALogThatDisagreesWithIt(t *testing.T) {
	for name, test := range map[string]struct{ index, term, wantLast uint64 }{
		"the log leads on from it":    {index: 15, term: 3, wantLast: 20},
		"the log conflicts with it":   {index: 15, term: 4},
		"the log stops short of it":   {index: 30, term: 4},
		"the log ends where it does":  {index: 20, term: 3, wantLast: 20},
		"the last entry is another's": {index: 20, term: 4},
	} {
		for _, crash := range []bool{false, true} {
			dir := t.TempDir()
			s := open(t, dir)
			appendEntries(t, s, 1, 20, 3)
			takeSnapshot(t, s, test.index, test.term)
			if !crash {
				s.Reconcile()
			}
			must(t, s.Close())
			s = open(t, dir)
			var base raft.Log
			must(t, s.GetLog(test.index, &base))
			if last, _ := s.LastIndex(); last != test.wantLast || base.Term != test.term || s.Empty() {
				t.Errorf("%s, crash %v: last entry %d, term %d at the snapshot; want %d, %d", name, crash, last, base.Term, test.wantLast, test.term)
			}
		}
	}
}

func TestATruncatedTailIsNotMistakenForLoss(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	appendEntries(t, s, 1, 20, 1)
	must(t, errors.Join(s.DeleteRange(11, 20), s.Close()))
	if last, _ := open(t, dir).LastIndex(); last != 10 {
		t.Errorf("the log ends at %d, want 10", last)
	}
}

func TestCompactionStopsAtTheSnapshotAndItsSpaceIsReused(t *testing.T) {
	s := open(t, t.TempDir())
	var sizes []int64
	for round := range uint64(6) {
		const burst = 3 * compactionStep
		appendEntries(t, s, round*burst+1, (round+1)*burst, 1)
		takeSnapshot(t, s, (round+1)*burst-5, 1)
		s.Compact((round + 1) * burst)
		if first, _ := s.FirstIndex(); first != (round+1)*burst-4 {
			t.Fatalf("the log begins at %d, want just after the snapshot at %d", first, s.Snapshot().Index)
		}
		info, err := os.Stat(s.dir.path(logFile))
		must(t, err)
		sizes = append(sizes, info.Size())
	}
	if stats := s.bolt.db.Stats(); sizes[5] > sizes[1] || stats.FreePageN+stats.PendingPageN > 700 {
		t.Errorf("sizes %v with %d free pages: space is not reused", sizes, stats.FreePageN+stats.PendingPageN)
	}
}

func TestALargeEntryIsWrittenOnce(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	const entries, size = 20, 256 << 10
	for i := range uint64(entries) {
		must(t, s.StoreLog(&raft.Log{Index: i + 1, Term: 1, Data: make([]byte, size)}))
	}
	if stats := s.bolt.db.Stats(); stats.TxStats.GetPageAlloc() > entries*size*5/4 {
		t.Errorf("%d bytes were written to store %d", stats.TxStats.GetPageAlloc(), entries*size)
	}
	takeSnapshot(t, s, 5, 1)
	s.Compact(5)
	must(t, errors.Join(s.DeleteRange(11, entries), s.Close()))
	if first, last, err := indexRange(open(t, dir)); first != 6 || last != 10 || err != nil {
		t.Errorf("the log runs from %d to %d (%v), want 6 to 10", first, last, err)
	}
}

func TestWhatACrashLeftOfOtherSnapshotsIsRemoved(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	takeSnapshot(t, s, 9, 1)
	must(t, errors.Join(s.Close(), os.Mkdir(s.dir.path(snapshotsDir, "1-12-1.tmp"), 0o700), os.Mkdir(s.dir.path(snapshotsDir, "1-5-1"), 0o700)))
	s = open(t, dir)
	if left, err := os.ReadDir(s.dir.path(snapshotsDir)); err != nil || len(left) != 1 || s.Snapshot().Index != 9 {
		t.Errorf("left %v, %v; want only the snapshot at 9", left, err)
	}
}

func TestAVoteIsOneWrite(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, errors.Join(s.SetUint64([]byte(keyVoteTerm), 4), s.Set([]byte(keyVotedFor), []byte("n2")), s.SetUint64([]byte(keyVoteTerm), 6)))
	expect := func(want vote) {
		t.Helper()
		if got, err := readRecord[vote](s.bolt.db.Get); got != want || err != nil {
			t.Errorf("the disk has %+v (%v), want %+v", got, err, want)
		}
	}
	expect(vote{VoteTerm: 4, VotedFor: "n2"})
	must(t, s.Set([]byte(keyVotedFor), []byte("n3")))
	expect(vote{VoteTerm: 6, VotedFor: "n3"})
}

func TestAFailedWriteStopsTheNode(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.bolt.Close())
	for name, write := range map[string]func(){
		"entry": func() { _ = s.StoreLog(&raft.Log{Index: 1}) },
		"term":  func() { _ = s.SetUint64([]byte(keyTerm), 9) },
	} {
		if err := fatalError(write); err == nil || !strings.Contains(err.Error(), "free some space") {
			t.Errorf("%s: stopped with %v, want advice", name, err)
		}
	}
	if s.Term() != 0 {
		t.Error("a term that was not stored took effect")
	}
}
