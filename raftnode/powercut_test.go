package raftnode

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

// These tests lose the entry that a leader has sent but not yet synced, which kill -9 cannot do.

// A listCluster pushes onto one list, and knows what that must hold.
type listCluster struct {
	testCluster
	want []string
}

func (c *listCluster) push(n *Node, value string) {
	c.T.Helper()
	c.expectPushed(c.do(n, "RPUSH list "+value), value)
}

func (c *listCluster) expectPushed(got reply.Value, value string) {
	c.T.Helper()
	c.want = append(c.want, value)
	if got.Int != int64(len(c.want)) {
		c.T.Fatalf("pushing %s: got %+v, want %d", value, got, len(c.want))
	}
}

// checkList waits for all nodes to agree, and checks the list on each.
func (c *listCluster) checkList() {
	c.T.Helper()
	for _, n := range c.Nodes {
		c.push(n, "via-"+n.cfg.Name)
		if got, want := c.do(n, "LRANGE list 0 -1"), reply.Bulks(c.want...); fmt.Sprint(got) != fmt.Sprint(want) {
			c.T.Fatalf("%s has %v, want %v", n.cfg.Name, got, c.want)
		}
	}
	c.AwaitEqualData()
}

// An unsyncedWrite is one that Raft counts as committed, while the leader's disk has yet to sync it.
type unsyncedWrite struct {
	leader, holder, absent int // places in the cluster; the holder has synced the write
	sync                   *simdisk.Hold
	answer                 <-chan reply.Value
}

// holdWrite pushes a value through a node, and returns when the leader would have announced its commit.
func (c *listCluster) holdWrite(leader, through *Node, value string) unsyncedWrite {
	c.T.Helper()
	w := unsyncedWrite{leader: c.Index(leader), sync: c.Disks[c.Index(leader)].HoldNextAppend()}
	w.answer = c.launch(through, "RPUSH list "+value)
	<-w.sync.Reached()
	c.Await("Raft to count a majority", func() bool { return leader.raft.Library().CommitIndex() >= w.sync.Index() })
	time.Sleep(members.PollInterval)
	if len(w.answer) > 0 || leader.Progress().Index >= w.sync.Index() {
		c.T.Fatal("an entry was applied before a majority had synced it")
	}
	return w
}

// holdWriteOfThree stops one follower, and pushes a value through the other.
func (c *listCluster) holdWriteOfThree(value string) unsyncedWrite {
	c.T.Helper()
	c.checkList()
	leader, holder := c.roles()
	absent := c.Index(c.third(leader, holder))
	c.Stop(absent)
	w := c.holdWrite(leader, holder, value)
	w.holder, w.absent = c.Index(holder), absent
	index := w.sync.Index()
	if !c.Disks[w.holder].HasSynced(index) || holder.raft.Library().CommitIndex() >= index {
		c.T.Fatal("the follower lacks the entry, or was told that it is committed")
	}
	if got, err := holder.readIndexes.Await(c.T.Context()); err != nil || got.Index >= index {
		c.T.Fatalf("a reader got %+v, %v, with entry %d on one disk", got, err, index)
	}
	return w
}

// cutLeadersPower proves that the cut loses the write.
func (c *listCluster) cutLeadersPower(w unsyncedWrite) {
	c.T.Helper()
	loss := c.CutPower(w.leader)
	if !slices.Equal(loss.Entries, []uint64{w.sync.Index()}) || c.Disks[w.leader].HasSynced(w.sync.Index()) {
		c.T.Fatalf("the cut lost the entries %v, want %d", loss.Entries, w.sync.Index())
	}
}

func TestEntryLostWithTheLeadersPowerWasNeverAcknowledged(t *testing.T) {
	simulate(t, nil, func(cluster testCluster) {
		c := &listCluster{testCluster: cluster}
		for round := range 3 {
			w := c.holdWriteOfThree(fmt.Sprint("lost-", round))
			c.Stop(w.holder)
			c.cutLeadersPower(w)
			if got := <-w.answer; got.Code() != reply.Uncertain {
				c.T.Fatalf("the client got %+v", got)
			}
			// The two that lack the entry are a majority, and put another in its place.
			c.Start(w.leader)
			c.Start(w.absent)
			c.push(c.Nodes[w.leader], fmt.Sprint("instead-", round))
			c.Start(w.holder)
		}
		c.checkList()
	})
}

func TestEntryThatOutlivesTheLeadersPowerIsAppliedOnce(t *testing.T) {
	simulate(t, nil, func(cluster testCluster) {
		c := &listCluster{testCluster: cluster}
		for round := range 3 {
			value := fmt.Sprint("kept-", round)
			w := c.holdWriteOfThree(value)
			c.cutLeadersPower(w)
			c.Start(w.leader)
			c.expectPushed(<-w.answer, value)
			if leader, _ := c.roles(); leader != c.Nodes[w.holder] {
				c.T.Fatal("the node that lacked an entry of its own making was elected")
			}
			c.Start(w.absent)
		}
		c.checkList()
	})
}

func TestDeposedLeaderEntersNoTermBeforeItHasSynced(t *testing.T) {
	simulate(t, nil, func(cluster testCluster) {
		c := &listCluster{testCluster: cluster}
		w := c.holdWriteOfThree("late")
		old, disk := c.Nodes[w.leader], c.Disks[w.leader]
		term := disk.SyncedTerm()
		c.Isolate(old)
		c.Start(w.absent)
		c.expectPushed(<-w.answer, "late")
		c.Heal()
		successor := c.Nodes[w.holder]
		c.Await("the new leader to reach the old", func() bool { return successor.tracker.Health(old.greeter.Self.ID).Reachable })
		time.Sleep(5 * old.cfg.ElectionTimeout) // in which it is sent heartbeats
		if successor.store.Term() <= term || disk.HasSynced(w.sync.Index()) {
			c.T.Fatal("there is no later term, or the entry has been synced")
		}
		if now := max(disk.SyncedTerm(), old.store.Term()); now != term {
			c.T.Errorf("it went from term %d to %d with an entry unsynced", term, now)
		}
		w.sync.Release()
		c.Await("it to enter the new term", func() bool { return disk.SyncedTerm() > term })
		c.checkList()
	})
}

func TestSoleVoterNeitherAcknowledgesNorSnapshotsAnEntryThatItLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &listCluster{testCluster: newCluster(t, 1, nil)}
		n := c.Nodes[0]
		c.push(n, "alone")
		w := c.holdWrite(n, n, "lost")
		go func() { _ = n.Snapshot() }()
		time.Sleep(members.PollInterval)
		c.cutLeadersPower(w)
		c.Start(0)
		c.push(c.Nodes[0], "instead")
		c.checkList()
	})
}
