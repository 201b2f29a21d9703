package clustertest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// counters is a load of clients that each increment a key of their own, by a step of
// their own. Each knows what its next reply must be, so it notices at once an increment
// that is lost or doubled, and a reply that was meant for another.
type counters struct {
	t        *testing.T
	cluster  *harness.Cluster
	clients  []*counter
	stopping atomic.Bool
	running  sync.WaitGroup
}

type counter struct {
	node *harness.Node
	key  string
	step int64

	acked  atomic.Int64 // the value in the latest reply
	failed atomic.Bool
	// These may be read once the load has stopped.
	err   error
	pause time.Duration // the longest wait for a reply
}

var errHungUp = errors.New("the node hung up")

// startCounters returns once all the clients are under way.
func startCounters(t *testing.T, c *harness.Cluster, perNode int, nodes ...*harness.Node) *counters {
	t.Helper()
	load := &counters{t: t, cluster: c}
	t.Cleanup(load.running.Wait) // after the connections are closed
	for _, n := range nodes {
		for range perNode {
			step := int64(len(load.clients) + 1)
			client := &counter{node: n, key: fmt.Sprint("counter:", step), step: step}
			n.Int("DEL " + client.key)
			load.clients = append(load.clients, client)
		}
	}
	for _, client := range load.clients {
		conn := client.node.Dial()
		load.running.Go(func() {
			for client.err == nil && !load.stopping.Load() {
				client.err = client.increment(conn)
			}
			client.failed.Store(client.err != nil)
		})
	}
	load.waitProgress(nodes...)
	return load
}

func (c *counter) increment(conn *resptest.Conn) error {
	began := time.Now()
	v, err := conn.Do("INCRBY", c.key, strconv.FormatInt(c.step, 10))
	if err != nil {
		return fmt.Errorf("%w: %w", errHungUp, err)
	}
	c.pause = max(c.pause, time.Since(began))
	if want := c.acked.Load() + c.step; v.Kind != reply.KindInt || v.Int != want {
		return fmt.Errorf("got %s, want %d", resptest.Format(v), want)
	}
	c.acked.Store(v.Int)
	return nil
}

// waitProgress waits until each client of the nodes has had several more replies, or failed.
func (l *counters) waitProgress(nodes ...*harness.Node) {
	l.t.Helper()
	goals := map[*counter]int64{}
	for _, client := range l.clients {
		if slices.Contains(nodes, client.node) {
			goals[client] = client.acked.Load() + 5*client.step
		}
	}
	l.cluster.WaitFor("the clients to go on", func() error {
		for client, goal := range goals {
			if client.acked.Load() < goal && !client.failed.Load() {
				return fmt.Errorf("%s on %s is stuck", client.key, client.node)
			}
		}
		return nil
	})
}

// stop returns when each client has had its last reply.
func (l *counters) stop() {
	l.stopping.Store(true)
	l.running.Wait()
}

// finish stops the load, and returns the longest that a client waited. It fails the
// test if a client saw an error, unless it is that a stopped node hung up, or if a key
// differs from the last reply about it.
func (l *counters) finish() (pause time.Duration) {
	l.t.Helper()
	l.stop()
	for _, client := range l.clients {
		if client.err != nil && (client.node.Running() || !errors.Is(client.err, errHungUp)) {
			l.t.Fatalf("%s on %s: %v", client.key, client.node, client.err)
		}
		expectOn(l.cluster.Live(), "GET "+client.key, fmt.Sprint(client.acked.Load()))
		pause = max(pause, client.pause)
	}
	return pause
}
