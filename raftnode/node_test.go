package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
)

func TestNextTrip(t *testing.T) {
	big := "SET k " + strings.Repeat("v", maxEntryBytes)
	for _, test := range []struct {
		pipeline []string
		length   int
		writes   bool
	}{
		{[]string{"GET a", "KEYS *", "TIME"}, 3, false},
		{[]string{"GET a", "SET a 1", "TTL a"}, 3, true},
		{[]string{"SET a 1", "HGETALL h", "SET a 2"}, 1, true},
		{[]string{"GET a", "HGETALL h", "GET b", "SET a 2"}, 3, false},
		{[]string{big, "SET a 1"}, 1, true},
		{[]string{"GET a", big}, 1, false},
	} {
		if trip, writes := nextTrip(parseCalls(t, test.pipeline...)); len(trip) != test.length || writes != test.writes {
			t.Errorf("%.20q: %d calls, writes %v; want %d, %v", test.pipeline, len(trip), writes, test.length, test.writes)
		}
	}
}

func TestRepliesTooLargeToForwardComeFromTheClientsNode(t *testing.T) {
	c := newCluster(t, nil)
	_, follower := c.roles()
	value := strings.Repeat("v", maxForwardedReplies+1)
	c.expect(follower, "SET k "+value, "OK")
	c.expect(follower, "GET k", value)
	c.expect(follower, "GETDEL k", value)
}

func TestAFollowerWithAConflictingTailCatchesUpBySnapshot(t *testing.T) {
	c := newCluster(t, func(cfg *Config) { cfg.SnapshotBytes = 1 << 10 })
	old, _ := c.roles()
	c.expect(old, "SET k before", "OK")

	// The tail is far longer than the log that the others go on to write.
	var tail []raft.ApplyFuture
	c.await("a tail on the old leader", func() bool {
		c.cut.Store("")
		old, _ = c.roles()
		r := old.raft.Load()
		c.cut.Store(old.cfg.Name)
		var mu sync.Mutex
		var appends sync.WaitGroup
		for range 2000 {
			appends.Go(func() {
				future := r.Apply(fsm.Entry{}.Encode(), 0)
				mu.Lock()
				defer mu.Unlock()
				tail = append(tail, future)
			})
		}
		appends.Wait()
		for _, future := range tail {
			_ = future.Error()
		}
		tail = nil
		return r.LastIndex() > r.CommitIndex()+4*minTrailing
	})
	// The successor's first append waits for the old leader, and may hold an entry that
	// would cut the tail off. The next leader's first append fits nowhere in the tail.
	_, leader := c.roles()
	c.expect(leader, "SET k after", "OK")
	c.elect(leader)
	c.await("the leader to compact its log", func() bool {
		c.expect(leader, "SET k after", "OK")
		first, _ := leader.store.FirstIndex()
		return first > old.Status().CommitIndex+1
	})
	before := old.raft.Load()
	if before.LastIndex() <= leader.raft.Load().LastIndex() {
		t.Fatalf("the tail, to entry %d, does not reach past the snapshot", before.LastIndex())
	}

	c.cut.Store("")
	c.await("the old leader to catch up, under load", func() bool {
		c.expect(leader, "SET k healed", "OK")
		return old.Status().Ready
	})
	c.awaitEqualData()
	// Writing past the tail would cure it too, after an install for every few entries.
	// The node serves from the snapshot while Raft restarts.
	c.await("Raft to restart, and forget its tail", func() bool { return old.raft.Load() != before })
	if old.Status().Snapshot.Installed == 0 {
		t.Error("no snapshot was installed")
	}
	c.expect(leader, "SET k later", "OK")
	c.awaitEqualData()
}

// elect moves leadership to n, whatever n thinks of that.
func (c *testCluster) elect(n *Node) {
	c.t.Helper()
	c.await(n.cfg.Name+" to be elected", func() bool {
		for _, other := range c.nodes {
			if r := other.raft.Load(); other != n && r.State() == raft.Leader {
				_ = r.LeadershipTransferToServer(raft.ServerID(n.self.ID), n.self.RaftAddress()).Error()
			}
		}
		return n.raft.Load().State() == raft.Leader
	})
}

func TestANodeWhoseHandOverWasInterruptedTakesWritesAgain(t *testing.T) {
	c := newCluster(t, nil)
	old, _ := c.roles()
	c.await("a successor", func() bool { _, ok := old.successor(); return ok })
	c.cut.Store(old.cfg.Name)
	_ = old.StepDown(t.Context()) // it fails or succeeds, as the lease or the transfer ends first
	c.roles()
	c.cut.Store("")
	c.elect(old)
	c.expect(old, "SET k v", "OK")
}

// The race that leaves the flag set is too narrow to hit, so the test sets it.
func TestAStuckHandOverFlagIsCleared(t *testing.T) {
	c := newCluster(t, nil)
	_, n := c.roles()
	stuck := n.raft.Load()
	flag := reflect.ValueOf(stuck).Elem().FieldByName("leaderState").FieldByName("leadershipTransferInProgress")
	atomic.StoreInt32((*int32)(flag.Addr().UnsafePointer()), 1)
	c.await("Raft to restart", func() bool {
		if n.raft.Load() == stuck {
			c.elect(n)
		}
		return n.raft.Load() != stuck
	})
	c.elect(n)
	c.expect(n, "SET k v", "OK")
}

func TestALeaderShortOfDiskHandsOver(t *testing.T) {
	c := newCluster(t, func(cfg *Config) {
		if cfg.Name == "n2" {
			cfg.MinFreeDisk = math.MaxInt64
		}
	})
	full := c.nodes[1]
	c.await("n2 to notice", full.lowDisk.Load)
	c.elect(full)
	c.expect(full, "SET k v", "OK")
	if leader, _ := c.roles(); leader == full {
		t.Error("the node without space took the write as leader")
	}
}

func TestAClusterShortOfDiskRefusesWritesAndServesReads(t *testing.T) {
	c := newCluster(t, func(cfg *Config) { cfg.MinFreeDisk = math.MaxInt64 })
	for _, n := range c.nodes {
		c.await("every node to notice", n.lowDisk.Load)
	}
	c.await("a refusal that names the cause", func() bool {
		leader, _ := c.roles()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		got := leader.Do(ctx, new(Session), 0, parseCalls(t, "SET k v"))[0].Text
		return strings.HasPrefix(got, "CLUSTERDOWN") && strings.Contains(got, "disk is nearly full")
	})
	c.expect(c.nodes[0], "GET k", "")
}

func TestRecoverRebuildsAClusterFromOneNode(t *testing.T) {
	c := newCluster(t, nil)
	c.expect(c.nodes[2], "SET k kept", "OK")
	c.awaitEqualData()
	for i := range c.nodes {
		c.stop(i)
	}
	for i := range 2 {
		if err := os.RemoveAll(filepath.Join(c.dir, fmt.Sprintf("n%d", i+1))); err != nil {
			t.Fatal(err)
		}
	}
	for i := range c.nodes {
		c.start(i)
	}
	for _, n := range c.nodes {
		c.await("advice to recover", func() bool { return strings.Contains(n.Status().Waiting, "tenure recover") })
	}

	c.stop(2)
	if err := Recover(Recovery{Dir: filepath.Join(c.dir, "n3"), Name: "n3", Peers: c.peers, Fatal: c.fatal}); err != nil {
		t.Fatal(err)
	}
	c.start(2)
	for _, n := range c.nodes {
		c.await("three voters", func() bool { s := n.Status(); return s.Voters == 3 && len(s.Members) == 3 })
	}
	c.stop(2)
	c.expect(c.nodes[0], "GET k", "kept")
}

func TestANodeThatOnceStartedOnTheWrongVolumeReturns(t *testing.T) {
	c := newCluster(t, nil)
	c.expect(c.nodes[2], "SET k v", "OK")
	c.awaitEqualData()
	dir := filepath.Join(c.dir, "n3")
	for _, swap := range []func() error{
		func() error { return os.Rename(dir, dir+"-real") },
		func() error { return errors.Join(os.RemoveAll(dir), os.Rename(dir+"-real", dir)) },
	} {
		c.stop(2)
		if err := swap(); err != nil {
			t.Fatal(err)
		}
		c.start(2)
		c.await("n3 to vote", func() bool {
			leader, _ := c.roles()
			m, _ := leader.roll().find(c.nodes[2].self.ID)
			return m.voter && len(leader.roll()) == 3
		})
	}
	c.expect(c.nodes[2], "GET k", "v")
}

func TestARestartOfRaftLoadsASnapshotThatWasStoredButNotApplied(t *testing.T) {
	c := newCluster(t, nil)
	_, n := c.roles()
	c.expect(n, "SET k old", "OK")
	c.cut.Store(n.cfg.Name)
	leader, _ := c.roles()
	c.expect(leader, "SET k new", "OK")
	if err := leader.Snapshot(); err != nil {
		t.Fatal(err)
	}
	n.restartRaft(func() {
		meta, contents, err := leader.store.Snapshots().Open(leader.store.Snapshot().ID)
		if err != nil {
			c.fatal(err)
		}
		defer contents.Close()
		_, transport := raft.NewInmemTransport("")
		sink, err := n.store.Snapshots().Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, transport)
		if err != nil {
			c.fatal(err)
		}
		if _, err := io.Copy(sink, contents); errors.Join(err, sink.Close()) != nil {
			t.Error("cannot store the snapshot")
		}
	})
	c.await("the snapshot to be loaded", func() bool { return n.Digest() == leader.Digest() })
}
