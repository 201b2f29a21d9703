package raftnode

import (
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestCopiesThatAMajorityGuarantees(t *testing.T) {
	voter := func(id peer.ID) members.Member { return members.Member{Endpoint: peer.Endpoint{ID: id}, Voter: true} }
	joiner := members.Member{Endpoint: peer.Endpoint{ID: "self"}}
	for name, tc := range map[string]struct {
		config members.Configuration
		want   Copies
	}{
		"no cluster yet":      {nil, Copies{}},
		"alone":               {members.Configuration{voter("self")}, Copies{Here: true}},
		"one of two":          {members.Configuration{voter("self"), voter("a")}, Copies{Others: 1}},
		"one of three":        {members.Configuration{voter("self"), voter("a"), voter("b")}, Copies{Others: 1}},
		"joining a lone node": {members.Configuration{joiner, voter("a")}, Copies{}},
	} {
		if got := guaranteedCopies(tc.config, "self"); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestAnEntryCountsAsACopyOnlyOnceItsSyncHasReturned(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		// A long entry bypasses the journal, and can then be read before its sync returns.
		long := strings.Repeat("v", 100_000)
		for i, n := range []*Node{follower, leader, follower, leader} {
			value := []string{"v", long}[i/2]
			c.expect(n, "SET k before", "OK")
			c.Await("the node to have that", func() bool { return n.Progress().Index == leader.raft.LastIndex() })
			held := c.Disks[c.Index(n)].HoldNextAppend()
			answer := c.launch(leader, "SET k "+value)
			<-held.Reached()

			if err := n.store.GetLog(held.Index(), new(raft.Log)); err != nil && value == long {
				c.T.Fatal(err)
			}
			index := wire.ReadIndex{Term: n.store.Term(), Index: held.Index()}
			if n.copies.holds(index) {
				c.T.Errorf("%s counts an entry that it is still syncing", n.cfg.Name)
			}
			held.Release()
			c.Await("it to count", func() bool { return n.copies.holds(index) })
			<-answer
		}
	})
}
