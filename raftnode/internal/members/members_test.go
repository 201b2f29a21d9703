package members

import (
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func voters(ids ...peer.ID) (config Configuration) {
	for _, id := range ids {
		config = append(config, Member{peer.Endpoint{ID: id, Addr: string(id) + ":1"}, true})
	}
	return config
}

func clusterWith(a, b wire.Report) Cluster {
	health := map[peer.ID]Health{"a": {Reachable: true, Report: a}, "b": {Reachable: true, Report: b}}
	return Cluster{Self: "self", Members: voters("self", "a", "b"), Health: health, ElectionTimeout: 100 * time.Millisecond}
}

func TestTheSuccessorIsTheFitVoterThatHasAppliedTheMost(t *testing.T) {
	const quick, slow = time.Millisecond, time.Second
	for name, test := range map[string]struct {
		a, b wire.Report
		want peer.ID
	}{
		"a is further":            {wire.Report{Applied: 2}, wire.Report{Applied: 1}, "a"},
		"a is further, but unfit": {wire.Report{Applied: 2, Unfit: true}, wire.Report{Applied: 1}, "b"},
		"a is further, but slow":  {wire.Report{Applied: 2, WriteTime: slow}, wire.Report{Applied: 1, WriteTime: quick}, "b"},
		"b is further, but slow":  {wire.Report{Applied: 1, WriteTime: quick}, wire.Report{Applied: 2, WriteTime: slow}, "a"},
		"neither is fit":          {wire.Report{Unfit: true}, wire.Report{Unfit: true}, ""},
	} {
		if got, _ := clusterWith(test.a, test.b).Successor(); got.ID != test.want {
			t.Errorf("when %s, it is %q", name, got.ID)
		}
	}
}

func TestAnElectionWaitsForTheDisksOfTheQuickestMajority(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct{ own, a, b, want time.Duration }{
		{ms, ms, time.Hour, 100 * ms},
		{ms, 50 * ms, time.Hour, 300 * ms},
		{70 * ms, ms, ms, 420 * ms},
		{time.Hour, ms, ms, writesPerElection * StalledDisk},
	} {
		if got := clusterWith(wire.Report{WriteTime: test.a}, wire.Report{WriteTime: test.b}).ElectionTime(test.own); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

// A testHost is a member of cluster c.
type testHost peer.ID

func (h testHost) Greet() peer.Greeting           { return peer.Greeting{ID: peer.ID(h), Cluster: "c"} }
func (testHost) Adopt(string)                     {}
func (testHost) Refused(string, peer.ID, peer.ID) {}
func (testHost) Listing(peer.ID) peer.Listing     { return peer.Listing{} }
func (testHost) CheckListing(peer.Listing)        {}

// serve starts a node with an ID on a host. It answers polls as the leader of term 1, with five entries applied.
func serve(t *testing.T, network *simnet.Network, hostName string, id peer.ID) *peer.Network {
	t.Helper()
	host := network.Boot(hostName)
	listener, err := host.Listen(1)
	if err != nil {
		t.Fatal(err)
	}
	n := peer.New(listener, peer.Config{Host: testHost(id), Dial: host.Dial, Timeout: time.Second, Logger: slog.New(slog.DiscardHandler)})
	wire.Poll.Handle(n, func(wire.Nothing) wire.Report {
		return wire.Report{Leads: 1, Applied: 5, Contact: wire.Contact{Clients: "a:6379"}}
	})
	n.Serve()
	t.Cleanup(n.Close)
	return n
}

func TestATrackerFollowsAMemberThroughAnOutageAndAnErasedDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, log, config := simnet.New(1), slog.New(slog.DiscardHandler), voters("self", "a")
		serve(t, network, "a", "a")
		tracker := NewTracker(t.Context(), Env{
			Self: "self", Network: serve(t, network, "self", "self"), Clock: clock.New("self", clock.System()),
			Leadership: NewLeadership(t.Context(), "self", log), Configuration: func() Configuration { return config },
			Applied: new(notify.Value[fsm.Progress]), PeerTimeout: time.Second, Log: log,
		})
		t.Cleanup(tracker.Wait)
		expect := func(when, want string) {
			t.Helper()
			time.Sleep(3 * time.Second)
			h, info := tracker.Health("a"), tracker.AwaitLeaderInfo(t.Context(), func(LeaderInfo) bool { return true })
			if got := fmt.Sprintf("reachable=%t other=%s caughtUp=%t leader=%s up=%t", h.Reachable, h.Other.ID, tracker.CaughtUp(1), info.Clients, info.Up); got != want {
				t.Errorf("%s: got %s", when, got)
			}
		}
		tracker.Leadership.Set(config[1].Endpoint, 1)
		tracker.Refresh()
		expect("at first", "reachable=true other= caughtUp=false leader=a:6379 up=true")
		tracker.Applied.Store(fsm.Progress{Index: 5})
		expect("with its entries", "reachable=true other= caughtUp=true leader=a:6379 up=true")
		heal := network.Partition("self", "a")
		expect("cut off", "reachable=false other= caughtUp=true leader=a:6379 up=false")
		heal()
		expect("healed", "reachable=true other= caughtUp=true leader=a:6379 up=true")
		serve(t, network, "a", "a/new")
		expect("erased", "reachable=false other=a/new caughtUp=true leader=a:6379 up=false")
		config = config[:1]
		tracker.Leadership.Set(peer.Endpoint{}, 2)
		tracker.Refresh()
		expect("removed", "reachable=false other= caughtUp=true leader=a:6379 up=false")
	})
}

func TestThePauseBeforeARetryGrowsWithTheViewAndEndsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLeadership(t.Context(), "self", slog.New(slog.DiscardHandler))
		expectPause := func(when string, want time.Duration) {
			t.Helper()
			began := time.Now()
			l.View().Pause(t.Context())
			if got := time.Since(began); got != want {
				t.Errorf("%s: paused for %v, want %v", when, got, want)
			}
		}
		l.Set(peer.Endpoint{ID: "first"}, 1)
		expectPause("after an election", minRetryPause)
		time.Sleep(time.Second)
		expectPause("a second later", RetryPause)
		time.AfterFunc(time.Millisecond, func() { l.Set(peer.Endpoint{ID: "second"}, 2) })
		expectPause("until the next election", time.Millisecond)
	})
}
