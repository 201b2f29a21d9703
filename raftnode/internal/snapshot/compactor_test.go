package snapshot

import (
	"errors"
	"log/slog"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A testStore has only the figures that a Compactor goes by.
type testStore struct {
	persistence.Storage

	mu        sync.Mutex
	snapshot  persistence.SnapshotInfo
	free      int64
	used      int64
	failure   error
	attempts  int
	compacted uint64
	follower  uint64 // how far it has applied
	change    uint64 // the index of a change of members

	// These stand for the time that a snapshot and a trim take, if they are set.
	duringSnapshot, duringTrim func()
}

func (s *testStore) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *testStore) Snapshot() (info persistence.SnapshotInfo) {
	s.locked(func() { info = s.snapshot })
	return info
}

func (s *testStore) Space() (space persistence.Space, err error) {
	s.locked(func() { space.Free, space.Used = s.free, s.used })
	return space, nil
}

func (s *testStore) Compact(index uint64) {
	if s.duringTrim != nil {
		s.duringTrim()
	}
	s.locked(func() { s.compacted = index })
}

const entryBytes, entriesPerSnapshot = 1 << 10, 1000

type testNode struct {
	*Compactor
	t     *testing.T
	store *testStore
}

func compact(t *testing.T, test func(testNode)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s, applied, log := &testStore{free: 1 << 30, follower: math.MaxUint64}, new(notify.Value[fsm.Progress]), slog.New(slog.DiscardHandler)
		c := NewCompactor(t.Context(), Env{
			Store: s, Disk: &Disk{Store: s, Applied: applied, Log: log}, Applied: applied, SnapshotBytes: entriesPerSnapshot * entryBytes, Log: log,
			Cluster: func() (c members.Cluster) {
				c.Members = members.Configuration{{Endpoint: peer.Endpoint{ID: "a"}}}
				s.locked(func() {
					c.Health = map[peer.ID]members.Health{"a": {Reachable: true, Report: wire.Report{Applied: s.follower}}}
				})
				return c
			},
			NextConfiguration: func(after uint64) (index uint64, found bool) {
				s.locked(func() { index = s.change })
				return index, index > after
			},
			TakeSnapshot: func() (err error) {
				if s.duringSnapshot != nil {
					s.duringSnapshot()
				}
				s.locked(func() {
					s.attempts++
					err = s.failure
					if err == nil {
						s.snapshot.Index = applied.Load().Index
					}
				})
				return err
			},
		})
		c.Disk.Measure()
		go c.Run()
		test(testNode{c, t, s})
	})
}

func (n testNode) apply(entries int) {
	for range entries {
		n.Applied.Store(fsm.Progress{Index: n.Applied.Load().Index + 1})
		n.Logged(entryBytes - entryOverhead)
	}
}

// expect lets some time pass, and then checks the attempts at a snapshot so far, and where the log begins.
func (n testNode) expect(after time.Duration, attempts int, compacted uint64) {
	n.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	n.store.locked(func() {
		if n.store.attempts != attempts || n.store.compacted != compacted {
			n.t.Fatalf("%d attempts, compacted to %d; want %d and %d", n.store.attempts, n.store.compacted, attempts, compacted)
		}
	})
}

func TestASnapshotIsDueByBytesAndKeepsWhatAFollowerNeeds(t *testing.T) {
	compact(t, func(n testNode) {
		n.apply(entriesPerSnapshot - 1)
		n.expect(time.Minute, 0, 0)
		n.apply(1)
		n.expect(0, 1, 500)

		n.store.locked(func() { n.store.follower = 1200 })
		n.apply(entriesPerSnapshot)
		n.expect(0, 2, 1199)
	})
}

func TestTheLogBetweenSnapshotsGrowsWithTheirSize(t *testing.T) {
	compact(t, func(n testNode) {
		n.store.locked(func() { n.store.snapshot.Size = 2 * entriesPerSnapshot * entryBytes })
		n.apply(4*entriesPerSnapshot - 1)
		n.expect(time.Second, 0, 0)
		n.apply(1)
		n.expect(0, 1, 3500)
	})
}

func TestAFailedSnapshotIsTriedAgainLaterOrOnceThereIsSpace(t *testing.T) {
	compact(t, func(n testNode) {
		n.store.locked(func() { n.store.failure = errNoSpace })
		n.apply(entriesPerSnapshot)
		n.expect(retryAfter-time.Second, 1, 0)
		n.expect(2*time.Second, 2, 0)
		if err := n.Snapshot(); !errors.Is(err, errNoSpace) || !n.Status().Failed {
			n.t.Errorf("an operator's snapshot meanwhile: %v, %+v", err, n.Status())
		}
		n.store.locked(func() { n.store.failure, n.store.free = nil, 2<<30 })
		n.Disk.Measure()
		n.expect(2*members.PollInterval, 4, 500)
	})
}

func TestAFailureIsReportedIfAChangeOfMembersIsNeverApplied(t *testing.T) {
	compact(t, func(n testNode) {
		n.store.locked(func() { n.store.failure, n.store.change = errNoSpace, 3 })
		n.apply(2)
		began := time.Now()
		if err := n.Snapshot(); !errors.Is(err, errNoSpace) || time.Since(began) != maxConfigurationWait {
			n.t.Errorf("got %v after %v", err, time.Since(began))
		}
		n.expect(0, 1, 0)
	})
}

func TestTheLogIsKeptFromTheSpaceOfSnapshotsUntilItHasBeenTrimmed(t *testing.T) {
	compact(t, func(n testNode) {
		const snapshotSize = entriesPerSnapshot * entryBytes / 2
		resume := make(chan struct{})
		pause := func() { <-resume }
		expectLow := func(when string, want bool) {
			n.t.Helper()
			synctest.Wait()
			if n.Disk.Low() != want {
				n.t.Errorf("%s, low is %v", when, !want)
			}
		}
		n.store.locked(func() { n.store.snapshot.Size, n.store.duringSnapshot, n.store.duringTrim = snapshotSize, pause, pause })
		n.Loaded(0, false)
		n.apply(entriesPerSnapshot)
		expectLow("as the snapshot begins", false)

		n.store.locked(func() { n.store.free = snapshotSize - 1 })
		n.apply(measureEvery/entryBytes - entriesPerSnapshot)
		expectLow("once the log has grown", true)
		resume <- struct{}{}
		expectLow("during the trim", true)
		resume <- struct{}{}
		expectLow("afterwards", false)
	})
}
