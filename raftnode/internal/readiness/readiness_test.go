package readiness

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A testNode is a follower of three voters, in cluster c.
type testNode struct {
	health     map[peer.ID]members.Health
	leader     peer.ID
	behind     bool
	outOfSpace bool
	delay      string
}

func (n *testNode) CaughtUp(uint64) bool { return !n.behind }
func (n *testNode) OutOfSpace() bool     { return n.outOfSpace }
func (*testNode) Refusal() string        { return "" }

func (n *testNode) Cluster() members.Cluster {
	c := members.Cluster{Self: "self", Health: n.health}
	for _, id := range []peer.ID{"self", "a", "b"} {
		c.Members = append(c.Members, members.Member{Endpoint: peer.Endpoint{ID: id}, Voter: true})
	}
	return c
}

func TestANodeSaysWhatItWaitsFor(t *testing.T) {
	type health = map[peer.ID]members.Health
	reports := func(r wire.Report) health { return health{"a": {Reachable: true, Report: r}} }
	erased := func(id peer.ID) members.Health { return members.Health{Other: peer.Greeting{ID: id, Empty: true}} }
	for want, n := range map[string]*testNode{
		"":                                {leader: "a"},
		"a long entry":                    {leader: "a", delay: "a long entry"},
		"disk is nearly full":             {leader: "a", outOfSpace: true},
		"catching up with the leader, a":  {leader: "a", behind: true},
		"run `tenure clock trust`":        {leader: "a", behind: true, health: reports(wire.Report{Clock: clock.Reading{Leading: true}})},
		"has been removed":                {leader: "a", health: reports(wire.Report{Leads: 1, Members: []peer.ID{"a", "b"}})},
		"its calls do not reach":          {health: reports(wire.Report{Leads: 1})},
		"no leader has been elected":      {health: reports(wire.Report{})},
		"a and b cannot be reached":       {health: health{"a": erased("a/2")}},
		"data is gone from a and b":       {health: health{"a": erased("a/2"), "b": erased("b/2")}},
		"x answers at the address of a":   {health: health{"a": erased("x/1")}},
		"another cluster has taken a. If": {health: health{"a": {Other: peer.Greeting{ID: "a/2", Cluster: "d"}}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := Checker{
				Self: peer.Endpoint{ID: "self"}, Store: simdisk.New("self").Open(nil), Tracker: n, Batcher: n,
				Leadership:   members.NewLeadership(t.Context(), "self", slog.New(slog.DiscardHandler)),
				JoinObstacle: func() string { return "" }, ApplyDelay: func() string { return n.delay },
			}
			c.Store.SetCluster("c")
			_ = c.Store.StoreLog(&raft.Log{Index: 1, Term: 1})
			c.Leadership.Set(peer.Endpoint{ID: n.leader}, 1)
			if got := c.WaitingFor(); !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
