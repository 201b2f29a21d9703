package bench

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A deployment is three servers that speak RESP, of which two are named.
type deployment struct {
	b                *testing.B
	leader, follower string
	cluster          *harness.Cluster // nil for Redis
	master           *harness.Program // nil for Tenure
}

// A subject is a kind of deployment.
type subject struct {
	system
	start func(*testing.B) deployment
}

var (
	redis   = subject{redisSystem, startRedis}
	waitAOF = subject{waitAOFSystem, startRedis} // only its clients differ
	tenure  = subject{tenureSystem, startTenure}
)

// with runs f on a fresh deployment, in a turn of its own.
func (s subject) with(b *testing.B, what string, f func(deployment)) {
	b.Helper()
	s.turn(b, what, func(b *testing.B) { f(s.start(b)) }) //nolint:thelper // it is a sub-benchmark
}

func startTenure(b *testing.B) deployment {
	b.Helper()
	return startCluster(b, harness.Options{Binary: *binaryFlag})
}

func startCluster(b *testing.B, options harness.Options) deployment {
	b.Helper()
	c := harness.New(b, options)
	listening := each(c.Nodes, func(n *harness.Node) string { return n.PeerAddr })
	for i, addr := range acrossNetwork(b, listening...) {
		c.Nodes[i].PeerAddr = addr
		c.Nodes[i].Flags = append(c.Nodes[i].Flags, "--peer-listen", listening[i])
	}
	c.StartAll()
	return deploymentOf(b, c)
}

func deploymentOf(b *testing.B, c *harness.Cluster) deployment {
	b.Helper()
	return deployment{b: b, leader: c.Leader().Addr, follower: c.Followers()[0].Addr, cluster: c}
}

// startRedis names the master twice: a replica takes no writes, and announces no expiry.
func startRedis(b *testing.B) deployment {
	b.Helper()
	durable := []string{"--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0"}
	d := startLoneRedis(b, b.TempDir(), durable...)
	host, port, _ := net.SplitHostPort(acrossNetwork(b, d.leader)[0])
	for range 2 {
		replica := harness.StartRedis(b, append(durable, "--replicaof", host, port)...)
		await(b, "a replica to attach", func() bool { return d.info(replica, "master_link_status") == "up" })
	}
	await(b, "the replicas to be online", func() bool { return strings.Count(d.do(d.leader, "INFO", "replication").Text, "state=online") == 2 })
	return d
}

// startLoneRedis returns once the server listens. It may still be loading what is in the directory.
func startLoneRedis(b *testing.B, dir string, flags ...string) deployment {
	b.Helper()
	addr := harness.FreeAddr(b)
	host, port, _ := net.SplitHostPort(addr)
	args := append([]string{"--bind", host, "--port", port, "--dir", dir, "--save", ""}, flags...)
	master := harness.StartProgram(b, harness.RedisTool(b, "redis-server"), args...)
	awaitListening(b, master, addr)
	return deployment{b: b, leader: addr, follower: addr, master: master}
}

func awaitListening(b *testing.B, server *harness.Program, addr string) {
	b.Helper()
	await(b, "a server to listen", func() bool {
		if server.Exited() {
			b.Fatalf("the server for %s has exited", addr)
		}
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

func (d deployment) dial(addr string) *resptest.Conn {
	d.b.Helper()
	conn, err := resptest.Dial(addr)
	must(d.b, err)
	conn.Timeout = patience
	d.b.Cleanup(func() { conn.Close() })
	return conn
}

func (d deployment) do(addr string, args ...string) reply.Value {
	d.b.Helper()
	conn := d.dial(addr)
	defer conn.Close()
	v, err := conn.Do(args...)
	if err != nil || v.IsError() {
		d.b.Fatalf("%q: %v %s", args, err, v.Text)
	}
	return v
}

func (d deployment) info(addr, field string) string {
	d.b.Helper()
	return harness.ParseInfo(d.do(addr, "INFO").Text)[field]
}

func (d deployment) number(addr, field string) int {
	d.b.Helper()
	n, err := strconv.Atoi(d.info(addr, field))
	if err != nil {
		d.b.Fatalf("INFO's %s: %v", field, err)
	}
	return n
}
