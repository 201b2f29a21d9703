package clustertest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// awaitReply waits until a server's reply to a line has a phrase in it.
func awaitReply(t *testing.T, c *harness.Cluster, addr, line, phrase string) {
	t.Helper()
	c.WaitFor(line+" to say "+phrase, func() error {
		conn, err := resptest.Dial(addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		replies, err := conn.Pipeline(strings.Fields(line))
		if err == nil && !strings.Contains(resptest.Format(replies[0]), phrase) {
			return errors.New(resptest.Format(replies[0]))
		}
		return err
	})
}

func TestMigrationScansPrunesAndComparesARedisCluster(t *testing.T) {
	t.Parallel()
	skipWithout(t, harness.Redis)
	low, high := startClusterNode(t), startClusterNode(t)
	from, other := net.JoinHostPort(low.host, low.port), net.JoinHostPort(high.host, high.port)
	low.lines("CLUSTER ADDSLOTSRANGE 0 8191", "CLUSTER SET-CONFIG-EPOCH 1")
	high.lines("CLUSTER ADDSLOTSRANGE 8192 16383", "CLUSTER SET-CONFIG-EPOCH 2", "CLUSTER MEET "+low.host+" "+low.port+" "+low.bus)
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	to := c.Nodes[0]
	awaitReply(t, c, from, "CLUSTER INFO", "cluster_state:ok")
	awaitReply(t, c, other, "CLUSTER INFO", "cluster_state:ok")

	// The tags b and c are in two of the low slots, and a and d in two of the high ones.
	for tag, master := range map[string]clusterNode{"b": low, "c": low, "a": high, "d": high} {
		master.lines(strings.Split(strings.ReplaceAll(
			"SET {}string v EX 1000; HSETEX {}hash EX 1000 FIELDS 1 f v; RPUSH {}list a b; SADD {}set m; ZADD {}zset 0.1 m;"+
				"XADD {}stream IDMP p m * f v; XGROUP CREATE {}stream g 0; XREADGROUP GROUP g c STREAMS {}stream >", "{}", "{"+tag+"}"), ";")...)
	}
	high.all(numbered("HSET {a}large", severalPages, "f%d", "%d"))
	openSession(t, to.Addr).lines("SET {a}stale v", "SET {b}stale v", "SELECT 4", "SET {a}string v")

	startImport(t, from, to.Addr, "--prune", "--dry-run").expect(0, "--prune would remove 3 keys")
	startImport(t, from, to.Addr, "--prune").expect(0, "25 copied", "3 pruned")
	to.Expect("HLEN {a}large", fmt.Sprint(severalPages))
	to.Expect("PEXPIRETIME {d}string", fmt.Sprint(high.do("PEXPIRETIME", "{d}string").Int))
	startCompare(t, other, to.Addr).expect(0, "25 keys compared: 25 equal")
	low.lines("SADD {c}set more")
	high.lines("ZADD {d}zset 2 m")
	startCompare(t, other, to.Addr).expect(1, `"{c}set": only the source has its member "more"`, `"{d}zset": the score`, "23 equal")

	t.Log("a slot begins to move")
	stop := holdUp(t, to.Addr, "SET", 1)
	run := startImport(t, from, stop.addr, "--prune")
	stop.meanwhile(func() { low.lines("CLUSTER SETSLOT 0 MIGRATING " + high.id) })
	run.expect(1, "resharded", "incomplete")
}

func TestMigrationScansTheMasterThatASentinelNames(t *testing.T) {
	t.Parallel()
	master, sentinel := realRedis(t), harness.FreeAddr(t)
	openSession(t, master).lines("SET k v")
	host, port, _ := net.SplitHostPort(sentinel)
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	settings := fmt.Sprintf("bind %s\nport %s\nsentinel monitor cache %s 1\n", host, port, strings.Replace(master, ":", " ", 1))
	if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	harness.StartProgram(t, harness.Redis.Program(t), config, "--sentinel")
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	awaitReply(t, c, sentinel, "PING", "PONG")
	startImport(t, sentinel, c.Nodes[0].Addr).expect(0, "1 copied")
	startCompare(t, sentinel, c.Nodes[0].Addr).expect(0, "1 equal")
}
