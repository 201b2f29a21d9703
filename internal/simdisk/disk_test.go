package simdisk

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

func open(t *testing.T, d *Disk) *Store {
	t.Helper()
	return d.Open(func(err error) { t.Error(err) })
}

func appendRange(s *Store, from, to uint64) {
	var entries []*raft.Log
	for index := from; index <= to; index++ {
		entries = append(entries, &raft.Log{Index: index, Term: 1, Data: make([]byte, 1000)})
	}
	_ = s.StoreLogs(entries)
}

func wantLast(t *testing.T, s *Store, want uint64) {
	t.Helper()
	if last, _ := s.LastIndex(); last != want {
		t.Fatalf("the log ends at %d, want %d", last, want)
	}
}

func TestPowerCutLosesTheAppendThatCouldAlreadyBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New("n1")
		s := open(t, d)
		appendRange(s, 1, 2)
		hold := d.HoldNextAppend()
		go func() {
			appendRange(s, 3, 4)
			s.RaiseTerm(7)
		}()
		time.Sleep(time.Minute)
		wantLast(t, s, 4)
		if hold.Index() != 3 || s.Stalled() != time.Minute || !d.HasSynced(2) || d.HasSynced(3) {
			t.Fatalf("entry %d has been held for %v", hold.Index(), s.Stalled())
		}
		if loss := d.CutPower(); loss.Writes != 1 || !slices.Equal(loss.Entries, []uint64{3, 4}) {
			t.Fatalf("the cut lost %+v", loss)
		}
		synctest.Wait()
		next := open(t, d)
		wantLast(t, next, 2)
		if s.Term() != 7 || next.Term() != 0 {
			t.Errorf("the dead process is in term %d, and the next in term %d", s.Term(), next.Term())
		}
	})
}

func TestKillKeepsTheAppendThatIsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New("n1")
		go appendRange(open(t, d), 1, 2)
		synctest.Wait()
		d.Kill()
		wantLast(t, open(t, d), 2)
	})
}

func TestAppendsTakeTurnsAndWaitOutAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New("n1")
		s := open(t, d)
		d.SetSyncTime(time.Second)
		time.AfterFunc(time.Minute, d.Stall())
		began := time.Now()
		go appendRange(s, 1, 1)
		synctest.Wait()
		appendRange(s, 2, 2)
		if took := time.Since(began); took != time.Minute+time.Second || !d.HasSynced(1) || !d.HasSynced(2) {
			t.Errorf("the second append took %v", took)
		}
		if s.WriteTime() != time.Minute {
			t.Errorf("the typical write takes %v", s.WriteTime())
		}
	})
}

func TestTermOvertakesAHeldAppend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New("n1")
		s, hold := open(t, d), d.HoldNextAppend()
		go appendRange(s, 1, 1)
		<-hold.Reached()
		s.RaiseTerm(2)
		if d.SyncedTerm() != 2 || d.HasSynced(1) {
			t.Error("the term did not come first")
		}
		hold.Release()
		time.Sleep(time.Second)
		if !d.HasSynced(1) {
			t.Error("the append was not released")
		}
	})
}

func TestFullDiskFailsASnapshotAndStopsTheProcessAtAnAppend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := New("n1")
		var fatal error
		s := d.Open(func(err error) { fatal = err })
		d.SetFree(1500)
		appendRange(s, 1, 1)
		sink, _ := s.Snapshots().Create(1, 1, 1, raft.Configuration{}, 1, nil)
		if _, err := sink.Write(make([]byte, 1000)); !errors.Is(err, syscall.ENOSPC) || fatal != nil {
			t.Fatalf("writing a snapshot: %v, and fatally %v", err, fatal)
		}
		appendRange(s, 2, 2)
		if !errors.Is(fatal, syscall.ENOSPC) {
			t.Fatalf("appending: %v", fatal)
		}
		wantLast(t, open(t, d), 1)
	})
}
