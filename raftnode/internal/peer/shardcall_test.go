package peer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
)

// wait takes as long as its argument, and answers with that.
var wait = ShardMethod[time.Duration, time.Duration]{Name: "Wait"}

// An aloofHost fails the test if it hears of a caller.
type aloofHost struct {
	testHost
	t *testing.T
}

func (h aloofHost) Adopt(cluster string)   { h.t.Errorf("%s adopted %q", h.self.ID, cluster) }
func (h aloofHost) Refused(string, ID, ID) { h.t.Errorf("%s reported a foreign node", h.self.ID) }
func (h aloofHost) CheckListing(l Listing) {
	if l != (Listing{}) {
		h.t.Errorf("%s checked %+v", h.self.ID, l)
	}
}
func (aloofHost) Listing(id ID) Listing { return Listing{Addr: string(id)} }

// startShard starts the empty node n1 of a cluster, at the address "cluster:1". The guard may be nil.
func startShard(t *testing.T, network *simnet.Network, cluster string, guard *Guard) *Network {
	t.Helper()
	host := network.Boot(cluster)
	ln, err := host.Listen(1)
	if err != nil {
		t.Fatal(err)
	}
	if guard != nil {
		guard = newGuard(guard.trust.Load())
	}
	self := Greeting{ID: "n1/a", Cluster: cluster, Addr: cluster + ":1", Empty: true}
	n := New(ln, Config{Host: aloofHost{testHost{self: self}, t}, Guard: guard, Dial: host.Dial, Timeout: time.Second, Logger: slog.New(slog.DiscardHandler)})
	double.Handle(n, twice)
	wait.Handle(n, func(d time.Duration) time.Duration {
		time.Sleep(d)
		return d
	})
	n.Serve()
	t.Cleanup(n.Close)
	return n
}

// twoShards runs a test with a caller, and a callee at "b:1".
func twoShards(t *testing.T, guard *Guard, test func(t *testing.T, network *simnet.Network, caller, callee *Network)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network := simnet.New(1)
		test(t, network, startShard(t, network, "a", guard), startShard(t, network, "b", guard))
	})
}

func expectAnswer(t *testing.T, caller *Network, after time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), after+time.Second)
	defer cancel()
	if got, err := wait.Call(ctx, caller, "b:1", after); got != after || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func countConns(n *Network) int {
	n.conns.mu.Lock()
	defer n.conns.mu.Unlock()
	return len(n.conns.proven)
}

func TestAnotherShardReachesOnlyTheCallsBetweenShards(t *testing.T) {
	twoShards(t, nil, func(t *testing.T, _ *simnet.Network, caller, _ *Network) {
		t.Helper()
		_, err := ShardMethod[int, int]{Name: double.Name}.Call(t.Context(), caller, "b:1", 1)
		if !errors.Is(err, ErrNoShardCall) || !errors.Is(err, ErrUnsent) {
			t.Errorf("a call of the members got %v", err)
		}
		expectAnswer(t, caller, 1)
	})
}

func TestAShardWithAnotherSecretIsKeptOut(t *testing.T) {
	guards := secretGuards(t, "a", "b", "ba")
	twoShards(t, guards["ba"], func(t *testing.T, network *simnet.Network, _, callee *Network) {
		t.Helper()
		expectAnswer(t, startShard(t, network, "second", guards["a"]), 1)
		callee.cfg.Guard.Replace(guards["b"])
		for name, guard := range map[string]*Guard{"other": guards["a"], "none": nil} {
			if _, err := wait.Call(t.Context(), startShard(t, network, name, guard), "b:1", 1); !errors.Is(err, ErrUnsent) {
				t.Errorf("%s got %v", name, err)
			}
		}
	})
}

func TestACallBetweenShardsOutlastsARotationOnlyIfTheCallerHasTheNewSecret(t *testing.T) {
	guards := secretGuards(t, "a", "ab", "b")
	for callerHas, outlasts := range map[string]bool{"ab": true, "b": true, "a": false} {
		twoShards(t, guards["a"], func(t *testing.T, _ *simnet.Network, caller, callee *Network) {
			t.Helper()
			time.AfterFunc(recheckInterval/2, func() {
				caller.cfg.Guard.Replace(guards[callerHas])
				callee.cfg.Guard.Replace(guards["b"])
			})
			if _, err := wait.Call(t.Context(), caller, "b:1", 4*recheckInterval); (err == nil) != outlasts {
				t.Errorf("a caller with %q got %v", callerHas, err)
			}
		})
	}
}

func TestADeadlineReplacesTheLinkToAShardButACancellationDoesNot(t *testing.T) {
	twoShards(t, nil, func(t *testing.T, _ *simnet.Network, caller, _ *Network) {
		t.Helper()
		cancelled, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := wait.Call(cancelled, caller, "b:1", time.Minute); !errors.Is(err, context.Canceled) || countConns(caller) != 1 {
			t.Errorf("got %v, with %d connections left", err, countConns(caller))
		}
		limited, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := wait.Call(limited, caller, "b:1", time.Minute); err == nil || errors.Is(err, ErrUnsent) || countConns(caller) != 0 {
			t.Errorf("got %v, with %d connections left", err, countConns(caller))
		}
		expectAnswer(t, caller, 1)
	})
}

func TestALinkToAShardIsDroppedOnceItIsIdle(t *testing.T) {
	twoShards(t, nil, func(t *testing.T, _ *simnet.Network, caller, callee *Network) {
		t.Helper()
		expectAnswer(t, caller, 3*shardLinkIdle)
		time.Sleep(shardLinkIdle + time.Second)
		caller.shardLinks.mu.Lock()
		defer caller.shardLinks.mu.Unlock()
		if links, out, in := len(caller.shardLinks.links), countConns(caller), countConns(callee); links+out+in > 0 {
			t.Errorf("%d links are left, with %d connections out and %d in", links, out, in)
		}
	})
}

func TestShardsDoNotCrowdOutMembers(t *testing.T) {
	conns := newConnSet()
	fill := func(purpose channel) (count int) {
		for conns.add(new(conn), purpose, ID(fmt.Sprint(count)), "") == nil {
			count++
		}
		return count
	}
	if shards, members := fill(channelShards), fill(channelCalls); shards != maxShardConns || members != maxConns {
		t.Errorf("there was room for %d connections of shards, and then %d of members", shards, members)
	}
}

func TestAShardOfAnEarlierReleaseIsNamedAsSuch(t *testing.T) {
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	caller.cfg.Dial = func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			h, _ := receive[hello](far)
			_ = send(far, welcome{Refusal: refusal(Greeting{ID: "n1/b", Cluster: "theirs"}, h)})
		}()
		return near, nil
	}
	if _, err := wait.Call(t.Context(), caller, "b:1", 1); !errors.Is(err, ErrNoShardCall) || !errors.Is(err, ErrUnsent) {
		t.Errorf("got %v", err)
	}
}
