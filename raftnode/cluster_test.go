package raftnode

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
)

// These tests run nodes in one process, for the faults that need a hand inside Raft.
// The black-box tests are in cluster-test.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait for a condition.
const patience = 60 * time.Second

type testCluster struct {
	t     *testing.T
	dir   string
	peers Peers
	ports []*testPort
	nodes []*Node
	tune  func(*Config)
	cut   atomic.Value // the name of a node that can reach no other
}

func newCluster(t *testing.T, tune func(*Config)) *testCluster {
	t.Helper()
	t.Parallel()
	return startCluster(t, tune)
}

// startCluster is newCluster for a test that must run alone.
func startCluster(t *testing.T, tune func(*Config)) *testCluster {
	t.Helper()
	c := &testCluster{t: t, dir: t.TempDir(), nodes: make([]*Node, 3), tune: tune}
	c.cut.Store("")
	for i := range c.nodes {
		ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		name := fmt.Sprintf("n%d", i+1)
		c.peers = append(c.peers, Peer{name, ln.Addr().String()})
		c.ports = append(c.ports, &testPort{TCPListener: ln, cluster: c, name: name})
	}
	t.Cleanup(func() {
		for i := range c.nodes {
			c.stop(i)
			_ = c.ports[i].TCPListener.Close()
		}
	})
	for i := range c.nodes {
		c.start(i)
	}
	return c
}

func (c *testCluster) fatal(err error) {
	c.t.Error(err)
	runtime.Goexit()
}

func (c *testCluster) start(i int) {
	c.t.Helper()
	name := c.peers[i].Name
	_ = c.ports[i].SetDeadline(time.Time{})
	cfg := Config{
		Name: name, Dir: filepath.Join(c.dir, name), Listener: c.ports[i], Peers: c.peers,
		Limits: command.DefaultLimits(), Scripts: lua.DefaultLimits(), RequestTimeout: patience, ElectionTimeout: 200 * time.Millisecond, SnapshotBytes: 64 << 20,
		Logger: slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("node", name), Fatal: c.fatal,
	}
	if c.tune != nil {
		c.tune(&cfg)
	}
	var err error
	if c.nodes[i], err = Open(cfg); err != nil {
		c.t.Fatal(err)
	}
}

func (c *testCluster) stop(i int) {
	if n := c.nodes[i]; n != nil {
		if c.nodes[i] = nil; n.Close() != nil {
			c.t.Errorf("closing %s failed", n.cfg.Name)
		}
	}
}

func (c *testCluster) await(what string, ok func() bool) {
	c.t.Helper()
	for limit := time.Now().Add(patience); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// roles waits for a leader that is not cut off, and returns it and another node.
func (c *testCluster) roles() (leader, other *Node) {
	c.t.Helper()
	c.await("a leader", func() bool {
		leader = nil
		for _, n := range c.nodes {
			if n != nil && n.serving() != nil && n.cfg.Name != c.cut.Load() {
				leader = n
			} else if n != nil && n.cfg.Name != c.cut.Load() {
				other = n
			}
		}
		return leader != nil
	})
	return leader, other
}

// outran reports whether n could catch the laggard up only by a snapshot. A leader keeps
// trying the append that the laggard missed first, so those entries outlive its log.
func outran(n, laggard *Node) bool {
	first, _ := n.store.FirstIndex()
	return first > laggard.raft.Load().LastIndex()+maxAppendEntries+1
}

func (c *testCluster) awaitEqualData() {
	c.t.Helper()
	c.await("equal digests", func() bool {
		return c.nodes[0].Digest() == c.nodes[1].Digest() && c.nodes[0].Digest() == c.nodes[2].Digest()
	})
}

func parseCalls(t *testing.T, lines ...string) (calls []command.Call) {
	t.Helper()
	for _, line := range lines {
		call, err := command.Parse(strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return calls
}

func (c *testCluster) do(n *Node, line string) reply.Value {
	return n.Do(c.t.Context(), new(Session), 0, parseCalls(c.t, line))[0]
}

func (c *testCluster) expect(n *Node, line, want string) {
	c.t.Helper()
	if got := c.do(n, line); got.Text != want {
		c.t.Fatalf("%s on %s: got %.200q, want %.200q", line, n.cfg.Name, got.Text, want)
	}
}

func (c *testCluster) expectInt(n *Node, line string, want int) {
	c.t.Helper()
	if got := c.do(n, line); got.IsError() || got.Int != int64(want) {
		c.t.Fatalf("%.100s on %s: got %d %s, want %d", line, n.cfg.Name, got.Int, got.Text, want)
	}
}

// A testPort keeps its number through restarts of its node, and obeys the cluster's cut.
type testPort struct {
	*net.TCPListener
	cluster *testCluster
	name    string
}

func (p *testPort) Close() error { return p.SetDeadline(time.Unix(1, 0)) }

func (p *testPort) Accept() (net.Conn, error) {
	conn, err := p.TCPListener.Accept()
	if err != nil {
		return nil, net.ErrClosed
	}
	return &testConn{Conn: conn, port: p}, nil
}

type testConn struct {
	net.Conn
	port  *testPort
	hello []byte
}

func (c *testConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.hello = append(c.hello, p[:min(n, 200-len(c.hello))]...)
	if cut := c.port.cluster.cut.Load(); cut == c.port.name || bytes.Contains(c.hello, fmt.Appendf(nil, `"from":"%s/`, cut)) {
		return 0, net.ErrClosed
	}
	return n, err
}
