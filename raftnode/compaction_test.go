package raftnode

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// A leader that has lost an answer sends the entries again, and names the one before them.
func TestAFollowerTakesAResendOfWhatItHasCompacted(t *testing.T) {
	c := newCluster(t, func(cfg *Config) {
		cfg.ElectionTimeout = time.Second
		if cfg.Name == "n3" {
			cfg.MinFreeDisk = math.MaxInt64
		}
	})
	leader, follower := c.nodes[0], c.nodes[2]
	c.expect(leader, "SET k v", "OK")
	c.elect(leader)
	c.expect(leader, "SET k "+strings.Repeat("x", tightTrailingBytes+1), "OK")
	var before, entry raft.Log
	for index := leader.applied.load().Index; len(entry.Data) <= tightTrailingBytes; index-- {
		if err := errors.Join(leader.store.GetLog(index-1, &before), leader.store.GetLog(index, &entry)); err != nil {
			t.Fatal(err)
		}
	}
	c.await("the follower to compact that entry", func() bool {
		first, _ := follower.store.FirstIndex()
		return follower.store.Snapshot().Index >= entry.Index && (first == 0 || first > entry.Index)
	})

	data := entry.Data
	entry.Data = nil
	resend := raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader.self.ID), Addr: []byte(leader.self.RaftAddress())},
		Term:      leader.store.Term(), PrevLogEntry: before.Index, PrevLogTerm: before.Term, Entries: []*raft.Log{&entry},
	}
	if answer, err := (transportView{leader}).Upload(t.Context(), follower.self.RaftAddress(), resend, data); !answer.Success || err != nil {
		t.Fatalf("the follower answers %+v, %v", answer, err)
	}
	c.expect(follower, "SET after v", "OK")
	c.awaitEqualData()
}
