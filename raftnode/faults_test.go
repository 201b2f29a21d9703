package raftnode

import (
	"context"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode/internal/snapshot"
)

func TestAFollowerWithAConflictingTailCatchesUpBySnapshot(t *testing.T) {
	simulate(t, func(cfg *Config) { cfg.SnapshotBytes = 1 << 10 }, func(c testCluster) {
		old, _ := c.roles()
		c.expect(old, "SET k before", "OK")

		// The tail is far longer than the log that the others go on to write.
		c.Isolate(old)
		var appends sync.WaitGroup
		for range 2000 {
			appends.Go(func() { _, _ = old.raft.Apply(fsm.Entry{}.Encode()) })
		}
		appends.Wait()
		if r := old.raft.Library(); r.LastIndex() <= r.CommitIndex()+4*snapshot.MinTrailing {
			c.T.Fatalf("the tail is only %d entries", r.LastIndex()-r.CommitIndex())
		}
		// The successor's first append waits for the old leader, and may hold an entry that
		// would cut the tail off. The next leader's first append fits nowhere in the tail.
		_, leader := c.roles()
		c.expect(leader, "SET k after", "OK")
		c.elect(leader)
		c.Await("the leader to compact its log", func() bool {
			c.expect(leader, "SET k after", "OK")
			first, _ := leader.store.FirstIndex()
			return first > old.Status().CommitIndex+1
		})
		before := old.raft.Library()
		if before.LastIndex() <= leader.raft.Library().LastIndex() {
			c.T.Fatalf("the tail, to entry %d, does not reach past the snapshot", before.LastIndex())
		}

		c.Heal()
		c.Await("the old leader to catch up, under load", func() bool {
			c.expect(leader, "SET k healed", "OK")
			return old.Status().Ready
		})
		c.AwaitEqualData()
		// Writing past the tail would cure it too, after an install for every few entries.
		// The node serves from the snapshot while Raft restarts.
		c.Await("Raft to restart, and forget its tail", func() bool { return old.raft.Library() != before })
		if old.Status().Snapshot.Installed == 0 {
			c.T.Error("no snapshot was installed")
		}
		c.expect(leader, "SET k later", "OK")
		c.AwaitEqualData()
	})
}

func TestANodeWhoseHandOverWasInterruptedTakesWritesAgain(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		old, _ := c.roles()
		c.Await("a successor", func() bool { _, ok := old.tracker.Cluster().Successor(); return ok })
		c.Isolate(old)
		_ = old.StepDown(c.T.Context()) // it fails or succeeds, as the lease or the transfer ends first
		c.roles()
		c.Heal()
		c.elect(old)
		c.expect(old, "SET k v", "OK")
	})
}

// The race that leaves the flag set is too narrow to hit, so the test sets it.
func TestAStuckHandOverFlagIsCleared(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		_, n := c.roles()
		stuck := n.raft.Library()
		flag := reflect.ValueOf(stuck).Elem().FieldByName("leaderState").FieldByName("leadershipTransferInProgress")
		atomic.StoreInt32((*int32)(flag.Addr().UnsafePointer()), 1)
		c.Await("Raft to restart", func() bool {
			if n.raft.Library() == stuck {
				c.elect(n)
			}
			return n.raft.Library() != stuck
		})
		c.elect(n)
		c.expect(n, "SET k v", "OK")
	})
}

func TestALeaderShortOfDiskHandsOver(t *testing.T) {
	simulate(t, func(cfg *Config) {
		if cfg.Name == "n2" {
			cfg.MinFreeDisk = math.MaxInt64
		}
	}, func(c testCluster) {
		full := c.Nodes[1]
		c.Await("n2 to notice", full.disk.Low)
		c.elect(full)
		c.expect(full, "SET k v", "OK")
		if leader, _ := c.roles(); leader == full {
			c.T.Error("the node without space took the write as leader")
		}
	})
}

func TestAClusterShortOfDiskRefusesWritesAndServesReads(t *testing.T) {
	simulate(t, func(cfg *Config) { cfg.MinFreeDisk = math.MaxInt64 }, func(c testCluster) {
		for _, n := range c.Nodes {
			c.Await("every node to notice", n.disk.Low)
		}
		c.Await("a refusal that names the cause", func() bool {
			leader, _ := c.roles()
			ctx, cancel := context.WithTimeout(c.T.Context(), 50*time.Millisecond)
			defer cancel()
			got := send(ctx, leader, simcluster.Calls(c.T, "SET k v")[0]).Text
			return strings.HasPrefix(got, "CLUSTERDOWN") && strings.Contains(got, "disk is nearly full")
		})
		c.expect(c.Nodes[0], "GET k", "")
	})
}

func TestARestartOfRaftLoadsASnapshotThatWasStoredButNotApplied(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		_, n := c.roles()
		c.expect(n, "SET k old", "OK")
		c.Isolate(n)
		leader, _ := c.roles()
		c.expect(leader, "SET k new", "OK")
		if err := leader.Snapshot(); err != nil {
			c.T.Fatal(err)
		}
		n.raft.Restart(func() {
			meta, contents, err := leader.store.Snapshots().Open(leader.store.Snapshot().ID)
			if err != nil {
				c.Fatal(err)
			}
			defer contents.Close()
			_, transport := raft.NewInmemTransport("")
			sink, err := n.store.Snapshots().Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, transport)
			if err != nil {
				c.Fatal(err)
			}
			if _, err := io.Copy(sink, contents); errors.Join(err, sink.Close()) != nil {
				c.T.Error("cannot store the snapshot")
			}
		})
		c.Await("the snapshot to be loaded", func() bool { return n.Digest() == leader.Digest() })
	})
}
