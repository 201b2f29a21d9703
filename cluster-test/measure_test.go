package clustertest

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/costly"
	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// These tests judge speed, with default settings. They run only when asked for, and
// should have the machine to themselves.
var (
	failovers = flag.Int("failovers", 0, "how often TestFailoverPause makes the leader fail in each way")
	writeLoad = flag.Duration("write-load", 0, "how long TestWriteLoad writes")
	largest   = flag.Int("largest", 0, "how often TestLargestCommands sends each")
)

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func TestFailoverPause(t *testing.T) {
	if *failovers == 0 {
		t.Skip("a measurement: ask for it with -failovers 15")
	}
	for _, row := range []struct {
		name    string
		options harness.Options
		failure leaderFailure
		limit   time.Duration
	}{
		{"killed", harness.Options{}, killed, 80 * time.Millisecond},
		{"frozen", harness.Options{}, frozen, 400 * time.Millisecond},
		{"cut off", harness.Options{Proxied: true}, cutOff, 400 * time.Millisecond},
	} {
		t.Run(row.name, func(t *testing.T) {
			c := harness.Start(t, row.options)
			var writes, reads []time.Duration
			for range *failovers {
				reader := startReader(t, c.Followers()[0])
				writes = append(writes, failLeaderUnderLoad(t, c, row.failure).Round(time.Millisecond))
				reads = append(reads, reader().Round(time.Millisecond))
			}
			t.Logf("the longest wait of a writer, for each failover: %v", writes)
			for who, pauses := range map[string][]time.Duration{"writers": writes, "a reader": reads} {
				t.Logf("%s: min %v, median %v, max %v", who, slices.Min(pauses), median(pauses), slices.Max(pauses))
				if median(pauses) > row.limit {
					t.Errorf("the median for %s is above %v", who, row.limit)
				}
			}
		})
	}
}

// startReader reads from a node every millisecond, until stop returns the longest wait.
func startReader(t *testing.T, n *harness.Node) (stop func() time.Duration) {
	t.Helper()
	conn := n.Dial()
	ctx, cancel := context.WithCancel(t.Context())
	var reading errgroup.Group
	var longest time.Duration
	reading.Go(func() error {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			began := time.Now()
			v, err := conn.Do("GET", "counter:1")
			if err != nil || v.IsError() {
				return errors.Join(err, errors.New(v.Text))
			}
			longest = max(longest, time.Since(began))
		}
		return nil
	})
	return func() time.Duration {
		cancel()
		if err := reading.Wait(); err != nil {
			t.Fatalf("reading from %s: %v", n, err)
		}
		return longest
	}
}

func TestLargestCommands(t *testing.T) {
	if *largest == 0 {
		t.Skip("a measurement: ask for it with -largest 12")
	}
	c := harness.Start(t, harness.Options{})
	leader := c.Leader()
	term := leader.Info()["raft_term"]
	longest := strings.Repeat("v", 32<<20)
	for _, command := range [][]string{{"SET", "a", longest}, {"MSET", "a", longest, "b", longest[len("MSETab"):]}} {
		waits := make([]time.Duration, *largest)
		for i := range waits {
			bystander := costly.StartBystander(leader.Addr)
			v, err := c.Nodes[i%len(c.Nodes)].Try(command...)
			wait, failure := bystander.Stop()
			if err != nil || v.IsError() || failure != nil {
				t.Fatalf("%s got %s %v, and the bystander %v", command[0], v.Text, err, failure)
			}
			waits[i] = wait.Round(time.Millisecond)
			c.WaitEqualDigests()
			expectField(t, leader, "raft_term", term)
		}
		t.Logf("beside %s, another client waits for a median of %v, and at most %v", command[0], median(waits), slices.Max(waits))
	}
}

func TestWriteLoad(t *testing.T) {
	if *writeLoad == 0 {
		t.Skip("a measurement: ask for it with -write-load 10m")
	}
	c := harness.Start(t, harness.Options{})
	leader := c.Leader()
	term := leader.Info()["raft_term"]
	idle := writeLatency(t, leader)

	var small, long atomic.Int64
	ctx, stop := context.WithTimeout(t.Context(), *writeLoad)
	writers, ctx := errgroup.WithContext(ctx)
	t.Cleanup(func() { stop(); _ = writers.Wait() })
	for _, n := range c.Nodes {
		for range 4 {
			conn := n.Dial()
			writers.Go(func() error { return keepWriting(ctx, conn, 0, &small, smallWrites) })
		}
		conn := n.Dial()
		writers.Go(func() error { return keepWriting(ctx, conn, 3*time.Second, &long, longWrite) })
	}
	var peaks [5]struct{ memory, disk int64 } // of the leader, in each fifth of the time
	for began := time.Now(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		expectField(t, leader, "raft_term", term)
		peak := &peaks[min(4, 5*time.Since(began) / *writeLoad)]
		peak.memory, peak.disk = max(peak.memory, leader.Memory()>>20), max(peak.disk, leader.DirSize()>>20)
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}

	t.Logf("in %v: %d small writes (%.0f/s) and %d of 8 MiB", *writeLoad, small.Load(),
		float64(small.Load())/writeLoad.Seconds(), long.Load())
	t.Logf("the leader's peaks in MiB: %+v", peaks)
	// The first fifth fills the keyspace and the log.
	if early, late := peaks[1], peaks[4]; late.memory > early.memory*3/2 || late.disk > early.disk*3/2 {
		t.Error("memory or disk is growing")
	}
	for _, n := range c.Nodes {
		info := n.Info()
		t.Logf("%s: %s snapshots taken, %s installed", n, info["raft_snapshots_taken"], info["raft_snapshots_installed"])
		if info["raft_term"] != term || info.Int("raft_snapshots_taken") == 0 {
			t.Errorf("want term %s and some snapshots, but %s reports %v", term, n, info)
		}
	}
	leader.Expect("FLUSHALL", "OK")
	waitEmpty(c)
	expectOn(c.Nodes, "SAVE", "OK")
	after := writeLatency(t, leader)
	t.Logf("median time of a lone write: %v before the load, %v after", idle, after)
	if after > 2*idle {
		t.Error("latency has not recovered")
	}
}

// smallWrites is a pipeline of new keys, which live for up to 30 seconds.
func smallWrites(written int64) [][]string {
	commands := make([][]string, 64)
	for i := range commands {
		n := written + int64(i)
		commands[i] = []string{"SET", fmt.Sprint("key:", n), strings.Repeat("v", 100), "EX", fmt.Sprint(1 + n%30)}
	}
	return commands
}

func longWrite(written int64) [][]string {
	return [][]string{{"SET", fmt.Sprint("large:", written%4), strings.Repeat("v", 8<<20)}}
}

func keepWriting(ctx context.Context, conn *resptest.Conn, pause time.Duration, written *atomic.Int64, next func(written int64) [][]string) error {
	for ; ctx.Err() == nil; time.Sleep(pause) {
		commands := next(written.Load())
		written.Add(int64(len(commands)))
		replies, err := conn.Pipeline(commands...)
		if err != nil {
			return err
		}
		for _, v := range replies {
			if v.Text != "OK" {
				return fmt.Errorf("SET answered %s", resptest.Format(v))
			}
		}
	}
	return nil
}

func writeLatency(t *testing.T, n *harness.Node) time.Duration {
	t.Helper()
	conn := n.Dial()
	samples := make([]time.Duration, 500)
	for i := range samples {
		began := time.Now()
		send(t, conn, "SET lone v")
		expectReply(t, conn, "OK")
		samples[i] = time.Since(began)
	}
	return median(samples).Round(time.Microsecond)
}
