package clustertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
)

func infoField(n *harness.Node, field string) int64 {
	return harness.ParseInfo(n.Do("INFO").Text).Int(field)
}

// forKeys sends a command for each number from first up to end, and returns the sum of the integer replies.
func forKeys(t *testing.T, n *harness.Node, format string, first, end int) (sum int64) {
	t.Helper()
	var lines []string
	for i := first; i < end; i++ {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	for i, value := range n.Pipeline(lines...) {
		if value.IsError() {
			t.Fatalf("%s: %s", lines[i], value.Text)
		}
		if value.Kind == reply.KindInt {
			sum += value.Int
		}
	}
	return sum
}

// awaitReach waits until a node would tell every other of its reads.
func awaitReach(n *harness.Node) {
	n.WaitInfo("to reach every member", func(info harness.Info) bool { return !strings.Contains(fmt.Sprint(info), "reachable=0") })
}

// The hot keys are the oldest, and are read only through the node that never leads.
func TestReadsOnAFollowerKeepKeysInTheCacheAcrossAFailover(t *testing.T) {
	t.Parallel()
	const hot, room = 100, 2000
	c := harness.Start(t, harness.Options{Flags: []string{steadyLeader, "--maxmemory-policy=allkeys-lfu"}})
	leader, reader, next := c.Leader(), c.Followers()[0], c.Followers()[1]
	awaitReach(reader)
	reader.Expect("EXPIRY POLICY SET lock: NOEVICT", "OK")
	reader.Expect("CONFIG SET lfu-log-factor 0 lfu-decay-time 0", "OK")
	forKeys(t, reader, "SET lock:%05d v", 0, hot)
	forKeys(t, reader, "SET data:%05d v", 0, room)
	limit := infoField(leader, "used_memory_dataset")
	reader.Expect(fmt.Sprint("CONFIG SET maxmemory ", limit), "OK")
	next.WaitLog("maxmemory or its policy has changed", fmt.Sprint("maxmemory_bytes=", limit), "overrides_leader_flags=true")
	next.Expect("CONFIG GET maxmemory", fmt.Sprintf("[maxmemory %d]", limit))

	forKeys(t, reader, "GET data:%05d", 0, hot)
	if hits := []int64{infoField(reader, "keyspace_hits"), infoField(leader, "keyspace_hits")}; !slices.Equal(hits, []int64{hot, 0}) {
		t.Errorf("the client's node and the leader count %v hits", hits)
	}
	for _, n := range c.Nodes {
		c.WaitFor(n.String()+" to know of each read", func() error {
			conn := n.Dial()
			defer conn.Close()
			replies, err := conn.Pipeline([]string{"READONLY"}, []string{"OBJECT", "FREQ", "data:00000"}, []string{"OBJECT", "FREQ", fmt.Sprintf("data:%05d", hot-1)})
			if err != nil || replies[1].Int != 6 || replies[2].Int != 6 {
				return errors.Join(err, fmt.Errorf("the frequencies are %v", replies))
			}
			return nil
		})
	}

	churn := func(from int) {
		for first := from; first < from+2*room; first += 50 {
			forKeys(t, reader, "SET data:%05d v", first, first+50)
		}
		c.WaitFor("the data to be within maxmemory", func() error {
			if size := infoField(reader, "used_memory_dataset"); size != limit {
				return fmt.Errorf("it has %d bytes, not %d", size, limit)
			}
			return nil
		})
		kept := []int64{forKeys(t, reader, "EXISTS lock:%05d", 0, hot), forKeys(t, reader, "EXISTS data:%05d", 0, hot)}
		if !slices.Equal(kept, []int64{hot, hot}) {
			t.Errorf("of %d locks and as many hot keys, %v are left", hot, kept)
		}
	}
	churn(room)
	succeed(t, "leader", "transfer", next.Name, "--addr", reader.Addr)
	leader.Kill()
	churn(3 * room)
	leader.Start()
	c.WaitEqualDigests()
	for _, n := range c.Nodes {
		if evicted := infoField(n, "evicted_keys"); evicted != 4*room {
			t.Errorf("%s counts %d evicted keys, want %d", n, evicted, 4*room)
		}
	}
}

func TestIdleTimeCoversTheReadsOfEveryNode(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{})
	c.Nodes[0].Expect("SET k v", "OK")
	c.WaitFor("the key to be idle", func() error {
		if idle := c.Nodes[0].Int("OBJECT IDLETIME k"); idle < 2 {
			return fmt.Errorf("it has been for %d s", idle)
		}
		return nil
	})
	reader := c.Followers()[0]
	began := reader.Info().Time()
	reader.Pipeline("READONLY", "GET k")
	for _, n := range c.Nodes {
		idle := n.Int("OBJECT IDLETIME k")
		if since := n.Info().Time().Sub(began).Seconds(); float64(idle) > since+0.5 {
			t.Errorf("%s says %d s, but the key was read %.1f s ago at most", n, idle, since)
		}
	}
}

func TestRedisCLIFindsHotKeys(t *testing.T) {
	t.Parallel()
	if os.Getenv("TENURE_TEST_REDIS") == "" {
		t.Skip("set TENURE_TEST_REDIS to the path of redis-server 8.8 to try the redis-cli beside it")
	}
	cli := harness.RedisTool(t, "redis-cli")
	c := harness.Start(t, harness.Options{Flags: []string{"--maxmemory-policy=allkeys-lfu"}})
	reader, asked := c.Leader(), c.Followers()[0] // which hears of the reads before it has the keys
	awaitReach(reader)
	reader.Expect("CONFIG SET lfu-log-factor 0 lfu-decay-time 0", "OK")
	forKeys(t, reader, "SET k%d v", 0, 100)
	reader.Pipeline(slices.Repeat([]string{"GET k42"}, 30)...)
	c.WaitFor("redis-cli to find the hot key", func() error {
		out, err := exec.Command(cli, "-u", "redis://"+asked.Addr, "--hotkeys").CombinedOutput()
		if err != nil || !strings.Contains(string(out), "hot key found with counter: 35\tkeyname: \"k42\"") {
			return errors.Join(err, errors.New(string(out)))
		}
		return nil
	})
}

func TestImportFailsIfTheTargetEvicts(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t, "--maxmemory=1MiB", "--maxmemory-policy=allkeys-lru")
	openSession(t, from).lines("SETRANGE a 600000 v", "SETRANGE b 600000 v", "SETRANGE c 600000 v", "SETRANGE d 600000 v")
	startImport(t, from, to.Addr).expect(1, "the target: it evicted", "Raise its maxmemory")
}
