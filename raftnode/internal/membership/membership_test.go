package membership

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A testCluster stands in for the network and for Raft. It records each change of the configuration.
type testCluster struct {
	members.Cluster
	greetings map[string]peer.Greeting // by address
	changes   []string
}

func (c *testCluster) Probe(_ context.Context, addr string) (peer.Greeting, error) {
	if g, listens := c.greetings[addr]; listens {
		return g, nil
	}
	return peer.Greeting{}, errors.New("refused")
}

func (c *testCluster) record(what string, id peer.ID) error {
	c.changes = append(c.changes, what+" "+string(id))
	return nil
}

func (c *testCluster) AddVoter(m peer.Endpoint) error                  { return c.record("promote", m.ID) }
func (c *testCluster) AddNonvoter(m peer.Endpoint) error               { return c.record("add", m.ID) }
func (c *testCluster) Readdress(_, m peer.Endpoint) error              { return c.record("readdress", m.ID) }
func (c *testCluster) Remove(id peer.ID) error                         { return c.record("remove", id) }
func (c *testCluster) Configuration() members.Configuration            { return c.Members }
func (*testCluster) LastIndex() uint64                                 { return 0 }
func (*testCluster) Resolve(e peer.Endpoint) string                    { return e.Addr }
func (*testCluster) RequestJoin(context.Context, string, string) error { return nil }

// newGreeter returns that of an empty n1, whose only peer is n2.
func newGreeter(t *testing.T, c *testCluster) *Greeter {
	t.Helper()
	fatal := func(err error) { t.Error(err) }
	return &Greeter{
		Flags: Flags{Name: "n1", Peers: Peers{{"n1", "h1:1"}, {"n2", "h2:1"}}, FoundingDelay: time.Second},
		Self:  peer.Endpoint{ID: "n1/a", Addr: "h1:1"}, Store: simdisk.New("n1").Open(fatal), Raft: c, Fatal: fatal, MaxVersion: command.LatestVersion(),
	}
}

func TestTheFirstPeerFoundsOnlyWhenAllAreEmptyAndNoneObjects(t *testing.T) {
	for obstacle, change := range map[string]func(*Greeter, *peer.Greeting){
		"":                       func(*Greeter, *peer.Greeting) {},
		"is not there":           func(g *Greeter, _ *peer.Greeting) { g.Peers[1].Addr = "h2:2" },
		"but that is n3":         func(_ *Greeter, other *peer.Greeting) { other.ID = "n3/a" },
		"waits for the leader":   func(_ *Greeter, other *peer.Greeting) { other.Empty = false },
		"the same list":          func(_ *Greeter, other *peer.Greeting) { other.Names = []string{"n2", "n1"} },
		"n2 objects":             func(_ *Greeter, other *peer.Greeting) { other.Objection = "n2 objects" },
		"has --join-only":        func(g *Greeter, _ *peer.Greeting) { g.JoinOnly = true },
		"n3 remembers it":        func(g *Greeter, _ *peer.Greeting) { g.Refused("c", "n3/a", "n1/old") },
		"waits --founding-delay": func(g *Greeter, _ *peer.Greeting) { g.FoundingDelay = time.Hour },
	} {
		synctest.Test(t, func(t *testing.T) {
			c, other := new(testCluster), peer.Greeting{ID: "n2/a", Empty: true, Names: []string{"n1", "n2"}, Version: command.LatestVersion()}
			b := &Bootstrapper{Greeter: newGreeter(t, c), Network: c, Log: slog.New(slog.DiscardHandler)}
			b.RestartRaft = func(between func()) bool {
				between()
				return true
			}
			change(b.Greeter, &other)
			c.greetings = map[string]peer.Greeting{"h2:1": other}
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			if err := b.Start(ctx, c); err != nil {
				t.Fatal(err)
			}
			b.Run(ctx, nil)
			if b.Store.Empty() != (obstacle != "") || !strings.Contains(b.Obstacle(), obstacle) {
				t.Errorf("empty is %t, and the obstacle %q; want %q", b.Store.Empty(), b.Obstacle(), obstacle)
			}
		})
	}
}

func TestAnErasedMemberIsTakenBackStepByStep(t *testing.T) {
	member := func(id peer.ID, voter bool) members.Member {
		return members.Member{Endpoint: peer.Endpoint{ID: id, Addr: "h2:1"}, Voter: voter}
	}
	old, erased := member("n2/old", true), member("n2/new", false)
	replaced := func(names ...string) members.Health {
		return members.Health{Other: peer.Greeting{ID: erased.ID, Empty: true, Names: names}, OtherAddr: "h2:1"}
	}
	ready := members.Health{Reachable: true, Report: wire.Report{Ready: true}}
	for _, step := range []struct {
		when        string
		others      members.Configuration
		old, erased members.Health
		want        string
	}{
		{when: "it is only away", others: members.Configuration{old}},
		{when: "its flags name another cluster", others: members.Configuration{old}, old: replaced("n2", "x")},
		{when: "it is back, empty", others: members.Configuration{old}, old: replaced("n1", "n2"), want: "add n2/new"},
		{when: "both are listed", others: members.Configuration{erased, old}, old: replaced("n1", "n2"), erased: ready, want: "remove n2/old"},
		{when: "it is catching up", others: members.Configuration{erased}, erased: members.Health{Reachable: true}},
		{when: "it has caught up", others: members.Configuration{erased}, erased: ready, want: "promote n2/new"},
	} {
		c := new(testCluster)
		changer := &Changer{Greeter: newGreeter(t, c), Configurer: c, Network: c, Cluster: func() members.Cluster { return c.Cluster }, Log: slog.New(slog.DiscardHandler)}
		changer.Store.SetCluster("c")
		c.Members = slices.Concat(step.others, members.Configuration{{Endpoint: changer.Self, Voter: true}})
		c.Health = map[peer.ID]members.Health{old.ID: step.old, erased.ID: step.erased}
		if err := changer.Repair(); err != nil || strings.Join(c.changes, ", ") != step.want {
			t.Errorf("when %s: got %q, %v; want %q", step.when, c.changes, err, step.want)
		}
	}
}
