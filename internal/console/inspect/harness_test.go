package inspect

import (
	"context"
	"encoding/json"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// A testNode is a real node with a server for clients and one for the console. Its disk, its network
// and its time are simulated.
type testNode struct {
	*session.Node
	t                 *testing.T
	clients, observer port
	writer            *visitor
}

// simulate runs a test on a cluster of that size, once it has a leader and the latest version.
func simulate(t *testing.T, size int, test func(*simcluster.Cluster[*testNode])) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := simcluster.New(t, size, func(m simcluster.Machine) *testNode { return openNode(t, m) })
		c.Await("the cluster", func() bool {
			return !slices.ContainsFunc(c.Nodes, func(n *testNode) bool {
				s := n.Status()
				return !s.Ready || s.Voters < size || s.ClusterVersion < command.LatestVersion()
			})
		})
		test(c)
	})
}

func onNode(t *testing.T, test func(*testNode)) {
	t.Helper()
	simulate(t, 1, func(c *simcluster.Cluster[*testNode]) { test(c.Nodes[0]) })
}

func openNode(t *testing.T, m simcluster.Machine) *testNode {
	t.Helper()
	peers, _ := raftnode.ParsePeers(m.Peers)
	node, err := session.Open(raftnode.Config{
		Name: m.Name, Peers: peers, Listener: m.Listener, Dial: m.Dial, Storage: m.Storage, Logger: m.Logger, Fatal: m.Fatal,
		Limits: command.DefaultLimits(), RequestTimeout: 5 * time.Second, ElectionTimeout: 200 * time.Millisecond, SnapshotBytes: 1 << 30,
	}, lua.DefaultLimits())
	if err != nil {
		t.Fatal(err)
	}
	n := &testNode{Node: node, t: t}
	n.clients = listen(protocol.NewServer(protocol.Config{}, node))
	n.observer = listen(protocol.NewServer(protocol.Config{Observer: true, ClientPort: n.clients.server}, node))
	n.writer = n.clients.dial(t)
	return n
}

func (n *testNode) Close() error {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = n.observer.server.Shutdown(ended)
	_ = n.clients.server.Shutdown(ended)
	return n.Node.Close()
}

// run sends commands whose arguments are separated by spaces.
func (n *testNode) run(lines ...string) {
	n.t.Helper()
	for _, line := range lines {
		n.do(strings.Fields(line)...)
	}
}

func (n *testNode) do(args ...string) value {
	n.t.Helper()
	return n.writer.do(args...)
}

// visit connects as the console does. Any rules make a user who has only those.
func (n *testNode) visit(rules ...string) *visitor {
	n.t.Helper()
	v := n.observer.dial(n.t)
	if len(rules) > 0 {
		n.run("ACL SETUSER visitor reset on nopass " + strings.Join(rules, " "))
		v.do("AUTH", "visitor", "any")
	}
	if err := v.conn.ReadOnly(n.t.Context()).Err(); err != nil && !rediserr.KindOf(err).Denied() {
		n.t.Fatal(err)
	}
	return v
}

// A port is a listener within the process.
type port struct {
	server  *protocol.Server
	dialled chan net.Conn
	close   func()
}

func listen(server *protocol.Server) port {
	dialled := make(chan net.Conn)
	p := port{server, dialled, sync.OnceFunc(func() { close(dialled) })}
	go func() { _ = server.Serve(p) }()
	return p
}

func (p port) Accept() (net.Conn, error) {
	conn, open := <-p.dialled
	if !open {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (p port) Close() error { p.close(); return nil }
func (port) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "test"} }

// A visitor is a connection that counts what its latest call has cost.
type visitor struct {
	t    testing.TB
	conn *redis.Conn
	cost
	// before, if not nil, runs before each pipeline.
	before func(first string)
}

type cost struct{ commands, sent, received int }

func (p port) dial(t *testing.T) *visitor {
	t.Helper()
	near, far := net.Pipe()
	p.dialled <- far
	return newVisitor(t, near)
}

func newVisitor(tb testing.TB, socket net.Conn) *visitor {
	tb.Helper()
	v := &visitor{t: tb}
	client := redis.NewClient(&redis.Options{
		Addr:     "127.0.0.1:0", // never dialled, but go-redis would look up its default's name
		Protocol: 2, DisableIdentity: true, MaxRetries: -1, ReadTimeout: -1, WriteTimeout: -1,
		Dialer: func(context.Context, string, string) (net.Conn, error) { return countedConn{socket, &v.cost}, nil },
	})
	tb.Cleanup(func() { client.Close() })
	v.conn = client.Conn()
	v.conn.AddHook(v)
	v.do("HELLO", "3")
	return v
}

type countedConn struct {
	net.Conn
	cost *cost
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.cost.received += n
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	c.cost.sent += len(p)
	return c.Conn.Write(p)
}

func (*visitor) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*visitor) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (v *visitor) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		v.commands += len(cmds)
		if v.before != nil {
			v.before(cmds[0].Name())
		}
		return next(ctx, cmds)
	}
}

func (v *visitor) do(args ...string) value {
	v.t.Helper()
	r := newReader(v.t.Context(), v.conn)
	q := r.queue(args[0], args[1:]...)
	if r.outcome(q) != rediserr.None {
		v.t.Fatalf("%.40q: %v", args[:min(len(args), 4)], q.cmd.Err())
	}
	return q.value()
}

// call runs one of the package's functions. The query and the result pass through JSON, as for the page.
func call[Q, R any](v *visitor, f func(context.Context, *redis.Conn, Q) (R, error), q Q) R {
	v.t.Helper()
	v.cost = cost{}
	result, err := f(v.t.Context(), v.conn, throughJSON(v.t, q))
	if err != nil {
		v.t.Fatal(err)
	}
	return throughJSON(v.t, result)
}

// throughJSON rounds numbers as JavaScript does.
func throughJSON[T any](tb testing.TB, in T) (out T) {
	tb.Helper()
	var rounded map[string]any
	recode(tb, in, &rounded)
	recode(tb, rounded, &out)
	return out
}

func recode[From, To any](tb testing.TB, from From, to *To) {
	tb.Helper()
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, to)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

func (v *visitor) wantCost(most cost) {
	v.t.Helper()
	if v.commands > most.commands || v.sent > most.sent || v.received > most.received {
		v.t.Errorf("it cost %+v, and the limits are %+v", v.cost, most)
	}
}

func want[T any](t *testing.T, got, wanted T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(wanted, got, options...); diff != "" {
		t.Errorf("(-want +got)\n%.2000s", diff)
	}
}

func wantDenied(t *testing.T, denied []Denial, partsAndRights ...string) {
	t.Helper()
	var got []string
	for _, d := range denied {
		got = append(got, d.Part+" "+d.Right)
	}
	want(t, got, partsAndRights)
}

// fill sends a command with the format's arguments for each number below n.
func (n *testNode) fill(start string, count int, format string) {
	n.t.Helper()
	n.run(start + " " + simcluster.Numbered(count, format+" "))
}

func plain(s string) Text { return Text{Escaped: s, Length: int64(len(s))} }

func namesOf(keys []KeySummary) (names []string) {
	for _, key := range keys {
		names = append(names, key.Name.Escaped)
	}
	return names
}

// far is a deadline that a float64 cannot hold.
const far = 1<<62 + 1
