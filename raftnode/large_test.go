package raftnode

import (
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/simcluster"
)

// This test counts all that the process allocates. So it is not a parallel one, and has real disks and sockets.
func TestALargeEntryIsCopiedOnlyAFewTimes(t *testing.T) {
	const size = 16 << 20
	c := testCluster{&simcluster.Cluster[*Node]{T: t}}
	var listeners []net.Listener
	var peers Peers
	for i := range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listeners = append(listeners, listener)
		peers = append(peers, Peer{Name: fmt.Sprint("n", i+1), Addr: listener.Addr().String()})
	}
	for i, p := range peers {
		n := start(t, Config{
			Name: p.Name, Dir: t.TempDir(), Listener: listeners[i], Peers: peers, ElectionTimeout: time.Second,
			Logger: slog.New(slog.DiscardHandler), Fatal: c.Fatal,
		})
		defer n.Close()
		c.Nodes = append(c.Nodes, n)
	}
	caughtUp := func() bool {
		return !slices.ContainsFunc(c.Nodes, func(n *Node) bool {
			return !n.Ready() || n.Progress().Index != c.Nodes[0].Progress().Index || n.store.Identity().Format < 2
		})
	}
	c.Await("the latest format", caughtUp)
	follower := c.Nodes[slices.IndexFunc(c.Nodes, func(n *Node) bool { return !n.leader.IsServing() })]
	call := simcluster.Calls(t, "SET k v")[0]
	call.Args[2] = strings.Repeat("v", size)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if got := send(t.Context(), follower, call); got.Text != "OK" {
		t.Fatal(got.Text)
	}
	c.Await("all to apply it", caughtUp)
	runtime.ReadMemStats(&after)

	// The origin encodes it. The leader receives it and makes an entry, which it may have to
	// load again for each follower. Those receive it and load it. All three store the value.
	const most = 1 + 2 + 2 + 2*2 + 3
	if copies := (after.TotalAlloc - before.TotalAlloc) / size; copies > most {
		t.Errorf("the three nodes made %d copies, want at most %d", copies, most)
	}
	c.AwaitEqualData()
}
