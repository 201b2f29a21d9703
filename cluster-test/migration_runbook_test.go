package clustertest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// TestMigrationRunbook takes the steps of the manual, while a client counts.
func TestMigrationRunbook(t *testing.T) {
	t.Parallel()
	old := harness.StartRedis(t, "--repl-diskless-sync-delay", "0")
	sentinel := startSentinelOf(t, old)
	c := harness.Start(t, harness.Options{})
	node, redis := c.Followers()[0], openSession(t, old)
	redis.fill("MSET", 2000, "key:%d", "value:%d")
	redis.lines("HSETEX fields PXAT 4102444800000 FIELDS 1 f v", "XADD stream 1 f v", "SELECT 3", "ZADD scores 1 a", "SELECT 0")

	h := newHost(t, node)
	h.names = []string{
		"redis-cli", harness.RedisTool(t, "redis-cli"), "old:6379", old, "sentinel1:26379", sentinel,
		"new1:6379", node.Addr, "new1 6379", strings.Replace(node.Addr, ":", " ", 1),
	}
	book := parseRunbook(t, readFile(t, "../docs/migration.md"), "The runbook")
	client := startMovingClient(t, c, old, node.Addr)

	book.step(1, h)
	node.Expect("DBSIZE", "0")
	follower := startTool(t, append(strings.Fields(h.local(book.take(2)))[1:], "--addr", node.Addr)...)
	c.WaitFor("the copy", func() error { return expectInfo(node.Addr, "import_stage", "following") })
	client.awaitProgress(old)
	book.step(3, h)

	h.run(book.take(4))
	follower.expect(0)
	client.awaitProgress(node.Addr)

	book.step(5, h)
	book.step(6, h)
	c.WaitFor("the replica", func() error { return expectInfo(old, "master_link_status", "up") })
	saved, _ := filepath.Glob(h.local("/root/before-tenure-*.rdb"))
	if len(saved) != 1 || !strings.Contains(readFile(t, saved[0]), "value:1999") {
		t.Errorf("want one saved file with the old keys, got %q", saved)
	}
	client.awaitProgress(node.Addr)

	h.run(book.take(7))
	client.awaitProgress(old)
	count := client.stop()
	t.Logf("the client counted to %d, and its two longest waits were %v", count, client.longestWaits)
	if got := redis.do("LLEN", "counted").Int; got != count || redis.do("GET", "counter").Text != fmt.Sprint(count) {
		t.Errorf("Redis has %d items, but the client counted to %d", got, count)
	}
	if got := redis.do("DBSIZE").Int; got != 2004+count {
		t.Errorf("Redis has %d keys, want %d", got, 2004+count)
	}
}

func startSentinelOf(t *testing.T, master string) (addr string) {
	t.Helper()
	addr, config := harness.FreeAddr(t), filepath.Join(t.TempDir(), "sentinel.conf")
	host, port, _ := net.SplitHostPort(addr)
	text := fmt.Sprintf("bind %s\nport %s\nsentinel monitor mymaster %s 1\n", host, port, strings.Replace(master, ":", " ", 1))
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	harness.StartProgram(t, harness.RedisTool(t, "redis-server"), config, "--sentinel")
	return addr
}

func expectInfo(addr, field, want string) error {
	conn, err := resptest.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	info, err := conn.Do("INFO")
	if got := harness.ParseInfo(info.Text)[field]; err == nil && got != want {
		return fmt.Errorf("%s is %q", field, got)
	}
	return err
}

// A movingClient counts on whichever of two servers takes its writes. Each count must be one more than the last.
type movingClient struct {
	t       *testing.T
	cluster *harness.Cluster
	cancel  context.CancelFunc
	running errgroup.Group

	count        atomic.Int64
	server       atomic.Pointer[string] // that took the latest write
	ended        atomic.Bool
	longestWaits [2]time.Duration
}

func startMovingClient(t *testing.T, c *harness.Cluster, addrs ...string) *movingClient {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	m := &movingClient{t: t, cluster: c, cancel: cancel}
	conns := []*resptest.Conn{openSession(t, addrs[0]).conn, openSession(t, addrs[1]).conn}
	m.running.Go(func() error {
		defer m.ended.Store(true)
		for at, since := 0, time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
			counted, err := m.countOn(conns[at])
			if err != nil {
				return err
			}
			if !counted {
				at = 1 - at
				continue
			}
			m.server.Store(&addrs[at])
			m.longestWaits[0] = max(m.longestWaits[0], time.Since(since))
			slices.Sort(m.longestWaits[:])
			since = time.Now()
		}
		return nil
	})
	t.Cleanup(func() { _ = m.running.Wait() }) // stop reports the error
	m.awaitProgress(addrs[0])
	return m
}

// countOn reports false if the server refuses writes.
func (m *movingClient) countOn(conn *resptest.Conn) (counted bool, err error) {
	next := m.count.Load() + 1
	replies, err := conn.Pipeline(resptest.Split("MULTI", "INCR counter", fmt.Sprint("RPUSH counted ", next), fmt.Sprintf("SET session:%d v NX EX 3600", next), "EXEC")...)
	if err != nil {
		return false, err
	}
	// If the user loses its rights after the commands were queued, each is refused by itself.
	result := replies[len(replies)-1]
	ran := slices.ContainsFunc(result.Items, func(v reply.Value) bool { return v.Code() != reply.NoPerm })
	if result.Code() == "EXECABORT" || result.Kind == reply.KindArray && !ran {
		return false, nil
	}
	if got, want := resptest.Format(result), fmt.Sprintf("[%d %d OK]", next, next); got != want {
		return false, fmt.Errorf("the client got %s, want %s", got, want)
	}
	m.count.Store(next)
	return true, nil
}

// awaitProgress waits until the client has counted on, at that server.
func (m *movingClient) awaitProgress(addr string) {
	m.t.Helper()
	enough := m.count.Load() + 50
	m.cluster.WaitFor("the client to count at "+addr, func() error {
		if m.ended.Load() {
			m.stop()
		}
		if count := m.count.Load(); count < enough || *m.server.Load() != addr {
			return fmt.Errorf("it is at %d", count)
		}
		return nil
	})
}

func (m *movingClient) stop() (count int64) {
	m.t.Helper()
	m.cancel()
	if err := m.running.Wait(); err != nil {
		m.t.Fatal(err)
	}
	return m.count.Load()
}
