package raftnode

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/overlap"
)

// These tests lose the entry that a leader has sent but not yet synced, which kill -9 cannot do.

var errPowerCut = errors.New("the power was cut")

// A heldSync is an append that has yet to reach the disk.
type heldSync struct {
	node  string
	index atomic.Uint64
	end   chan error // nil lets it through
}

type holdingDisk struct {
	overlap.Disk
	node string
	next *atomic.Pointer[heldSync]
}

func (d holdingDisk) StoreLogs(entries []*raft.Log) error {
	if held := d.next.Load(); held != nil && held.node == d.node && d.next.CompareAndSwap(held, nil) {
		held.index.Store(entries[0].Index)
		if err := <-held.end; err != nil {
			return err
		}
	}
	return d.Disk.StoreLogs(entries)
}

// A powerCluster pushes onto one list, and knows what that must hold.
type powerCluster struct {
	*testCluster
	next atomic.Pointer[heldSync]
	want []string
}

func newPowerCluster(t *testing.T) *powerCluster {
	t.Helper()
	c := new(powerCluster)
	c.testCluster = newCluster(t, func(cfg *Config) {
		cfg.ElectionTimeout = time.Second
		cfg.wrapDisk = func(disk overlap.Disk) overlap.Disk { return holdingDisk{disk, cfg.Name, &c.next} }
	})
	return c
}

func (c *powerCluster) push(n *Node, value string) {
	c.t.Helper()
	c.want = append(c.want, value)
	if got := c.do(n, "RPUSH list "+value); got.Int != int64(len(c.want)) {
		c.t.Fatalf("pushing %s: got %+v, want %d", value, got, len(c.want))
	}
}

// settle waits for all nodes to agree, and checks the list.
func (c *powerCluster) settle() {
	c.t.Helper()
	for _, n := range c.nodes {
		c.push(n, "via-"+n.cfg.Name)
		if got, want := c.do(n, "LRANGE list 0 -1"), reply.Bulks(c.want...); fmt.Sprint(got) != fmt.Sprint(want) {
			c.t.Fatalf("%s has %v, want %v", n.cfg.Name, got, c.want)
		}
	}
	c.awaitEqualData()
}

// A limbo is a write that is on one follower's disk, and on its way to the leader's.
type limbo struct {
	leader, holder, absent int // places in the cluster's nodes
	sync                   *heldSync
	answer                 chan reply.Value
}

// enterLimbo stops one follower, and pushes value through the other while the leader's sync is held.
func (c *powerCluster) enterLimbo(value string) limbo {
	c.t.Helper()
	c.settle()
	leader, holder := c.roles()
	l := limbo{leader: slices.Index(c.nodes, leader), holder: slices.Index(c.nodes, holder), answer: make(chan reply.Value, 1)}
	l.absent = 0 + 1 + 2 - l.leader - l.holder
	c.stop(l.absent)
	l.sync = &heldSync{node: leader.cfg.Name, end: make(chan error, 1)}
	c.t.Cleanup(func() { close(l.sync.end) })
	c.next.Store(l.sync)
	calls := parseCalls(c.t, "RPUSH list "+value)
	go func() { l.answer <- holder.Do(context.Background(), new(Session), 0, calls)[0] }()

	c.await("Raft to count a majority", func() bool {
		return l.sync.index.Load() > 0 && leader.raft.Load().CommitIndex() >= l.sync.index.Load()
	})
	time.Sleep(10 * commitTimeout) // in which it would announce that
	index := l.sync.index.Load()
	if len(l.answer) > 0 || leader.applied.load().Index >= index || holder.raft.Load().CommitIndex() >= index {
		c.t.Fatal("an entry that is on one disk was taken for committed")
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	if ticket, err := holder.awaitTicket(ctx); err != nil || ticket.Index >= index {
		c.t.Fatalf("a reader got %+v, %v, with entry %d on one disk", ticket, err, index)
	}
	return l
}

func (c *powerCluster) cutPower(l limbo) {
	c.cut.Store(l.sync.node)
	l.sync.end <- errPowerCut
	c.stop(l.leader)
	c.cut.Store("")
}

func TestEntryLostWithTheLeadersPowerWasNeverAcknowledged(t *testing.T) {
	c := newPowerCluster(t)
	for round := range 3 {
		l := c.enterLimbo(fmt.Sprint("lost-", round))
		c.stop(l.holder)
		c.cutPower(l)
		if got := <-l.answer; got.Text != errUncertain.Error() {
			t.Fatalf("the client got %+v", got)
		}
		// The two that lack the entry are a majority, and put another in its place.
		c.start(l.leader)
		c.start(l.absent)
		c.push(c.nodes[l.leader], fmt.Sprint("instead-", round))
		c.start(l.holder)
	}
	c.settle()
}

func TestEntryThatOutlivesTheLeadersPowerIsAppliedOnce(t *testing.T) {
	c := newPowerCluster(t)
	for round := range 3 {
		value := fmt.Sprint("kept-", round)
		l := c.enterLimbo(value)
		c.cutPower(l)
		c.start(l.leader) // it lacks an entry of its own making, and must not lead
		if c.want = append(c.want, value); (<-l.answer).Int != int64(len(c.want)) {
			t.Fatal("the client was not told of its push")
		}
		c.start(l.absent)
	}
	c.settle()
}

func TestDeposedLeaderEntersNoTermBeforeItHasSynced(t *testing.T) {
	c := newPowerCluster(t)
	l := c.enterLimbo("late")
	old, term := c.nodes[l.leader], c.nodes[l.leader].store.Term()
	c.cut.Store(old.cfg.Name)
	c.start(l.absent)
	if c.want = append(c.want, "late"); (<-l.answer).Int != int64(len(c.want)) {
		t.Fatal("the client was not told of its push")
	}
	c.cut.Store("")
	c.await("the new leader to reach the old", func() bool { return c.nodes[l.holder].members.health(old.self.ID).reachable })
	time.Sleep(old.cfg.ElectionTimeout) // in which it is sent heartbeats
	if now := old.store.Term(); now != term {
		t.Errorf("it went from term %d to %d with an entry unsynced", term, now)
	}
	l.sync.end <- nil
	c.settle()
}

func TestSoleVoterNeitherAcknowledgesNorSnapshotsAnEntryThatItLost(t *testing.T) {
	c := newPowerCluster(t)
	c.settle()
	for i := range c.nodes {
		c.stop(i)
	}
	name := c.peers[0].Name
	if err := Recover(Recovery{Dir: filepath.Join(c.dir, name), Name: name, Peers: c.peers, Fatal: c.fatal}); err != nil {
		t.Fatal(err)
	}
	c.start(0)
	c.push(c.nodes[0], "alone")

	n, held := c.nodes[0], &heldSync{node: name, end: make(chan error, 1)}
	t.Cleanup(func() { close(held.end) })
	c.next.Store(held)
	calls, answer := parseCalls(t, "RPUSH list lost"), make(chan reply.Value, 1)
	go func() { answer <- n.Do(context.Background(), new(Session), 0, calls)[0] }()
	c.await("Raft to commit", func() bool { return held.index.Load() > 0 && n.raft.Load().CommitIndex() >= held.index.Load() })
	time.Sleep(10 * commitTimeout)
	n.stop()
	held.end <- errPowerCut
	c.stop(0)
	if got := <-answer; got.Text != errUncertain.Error() {
		t.Fatalf("the client got %+v", got)
	}
	if _, err := (applier{n}).Snapshot(); !errors.Is(err, errPowerCut) {
		t.Fatalf("taking a snapshot: %v", err)
	}
	c.start(0)
	c.push(c.nodes[0], "instead")
}
