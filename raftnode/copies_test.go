package raftnode

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/overlap"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestCopiesThatAMajorityGuarantees(t *testing.T) {
	voter := func(id peer.ID) member { return member{peer.Endpoint{ID: id}, true} }
	joiner := member{Endpoint: peer.Endpoint{ID: "self"}}
	for name, tc := range map[string]struct {
		members roll
		want    Copies
	}{
		"no cluster yet":      {nil, Copies{}},
		"alone":               {roll{voter("self")}, Copies{Here: true}},
		"one of two":          {roll{voter("self"), voter("a")}, Copies{Others: 1}},
		"one of three":        {roll{voter("self"), voter("a"), voter("b")}, Copies{Others: 1}},
		"joining a lone node": {roll{joiner, voter("a")}, Copies{}},
	} {
		if got := guaranteedCopies(tc.members, "self"); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

// A lateDisk shows an append to readers before its sync returns, as bbolt does.
type lateDisk struct {
	overlap.Disk
	node string
	next *atomic.Pointer[heldSync]
}

func (d lateDisk) StoreLogs(entries []*raft.Log) error {
	err := d.Disk.StoreLogs(entries)
	if held := d.next.Load(); held != nil && held.node == d.node && d.next.CompareAndSwap(held, nil) {
		held.index.Store(entries[0].Index)
		<-held.end
	}
	return err
}

func TestAnEntryCountsAsACopyOnlyOnceItsSyncHasReturned(t *testing.T) {
	var next atomic.Pointer[heldSync]
	c := newCluster(t, func(cfg *Config) {
		cfg.ElectionTimeout = time.Second
		cfg.wrapDisk = func(disk overlap.Disk) overlap.Disk { return lateDisk{disk, cfg.Name, &next} }
	})
	leader, follower := c.roles()
	for _, n := range []*Node{follower, leader} {
		held := &heldSync{node: n.cfg.Name, end: make(chan error)}
		release := sync.OnceFunc(func() { close(held.end) })
		t.Cleanup(release)
		next.Store(held)
		var writer sync.WaitGroup
		writer.Go(func() { c.do(leader, "SET k v") })
		c.await("the append", func() bool { return held.index.Load() > 0 })

		var entry raft.Log
		if err := n.store.GetLog(held.index.Load(), &entry); err != nil {
			t.Fatal(err)
		}
		ticket := wire.Ticket{Term: entry.Term, Index: entry.Index}
		if n.holds(ticket) {
			t.Errorf("%s counts an entry that it is still syncing", n.cfg.Name)
		}
		release()
		c.await("it to count", func() bool { return n.holds(ticket) })
		writer.Wait()
	}
}
