package raftnode

import (
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/raftnode/internal/snapshot"
	"github.com/tenuredb/tenure/raftnode/internal/transport"
)

// A leader that has lost an answer sends the entries again, and names the one before them.
func TestAFollowerTakesAResendOfWhatItHasCompacted(t *testing.T) {
	simulate(t, func(cfg *Config) {
		cfg.ElectionTimeout = time.Second
		if cfg.Name == "n3" {
			cfg.MinFreeDisk = math.MaxInt64
		}
	}, func(c testCluster) {
		leader, follower := c.Nodes[0], c.Nodes[2]
		c.expect(leader, "SET k v", "OK")
		c.elect(leader)
		c.expect(leader, "SET k "+strings.Repeat("x", snapshot.TightTrailingBytes+1), "OK")
		var before, entry raft.Log
		for index := leader.raft.LastIndex(); len(entry.Data) <= snapshot.TightTrailingBytes; index-- {
			if err := errors.Join(leader.store.GetLog(index-1, &before), leader.store.GetLog(index, &entry)); err != nil {
				c.T.Fatal(err)
			}
		}
		c.Await("the follower to compact that entry", func() bool {
			first, _ := follower.store.FirstIndex()
			return follower.store.Snapshot().Index >= entry.Index && (first == 0 || first > entry.Index)
		})

		data := entry.Data
		entry.Data = nil
		resend := raft.AppendEntriesRequest{
			RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader.greeter.Self.ID), Addr: []byte(leader.greeter.Self.RaftAddress())},
			Term:      leader.store.Term(), PrevLogEntry: before.Index, PrevLogTerm: before.Term, Entries: []*raft.Log{&entry},
		}
		if answer, err := transport.LargeAppend.Call(c.T.Context(), leader.network, follower.greeter.Self, resend, data); !answer.Success || err != nil {
			c.T.Fatalf("the follower answers %+v, %v", answer, err)
		}
		c.expect(follower, "SET after v", "OK")
		c.AwaitEqualData()
	})
}

const slowApply = 30 * time.Millisecond

// slowService makes every command take long to apply.
type slowService struct{ noService }

func (slowService) Applied(uint64, events.Notices) { time.Sleep(slowApply) }

func TestASnapshotWaitsForACommittedChangeOfMembers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newClusterWith(t, 3, nil, slowService{})
		leader, follower := c.roles()
		// After the slow write, the library picks at random between the change and the snapshot.
		for range 12 {
			c.expect(leader, "SET k before", "OK")
			write := c.launch(leader, "SET k slow")
			time.Sleep(slowApply / 3)
			var change sync.WaitGroup
			change.Go(func() {
				if err := leader.raft.AddVoter(follower.greeter.Self); err != nil {
					t.Error(err)
				}
			})
			time.Sleep(slowApply / 3)
			if err := leader.Snapshot(); err != nil {
				t.Error(err)
			}
			change.Wait()
			<-write
		}
	})
}
