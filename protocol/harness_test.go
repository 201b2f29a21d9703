package protocol

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/resptest"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/protocol/sharding"
	"github.com/tenuredb/tenure/raftnode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testTime = 1_700_000_000_123
	// patience turns a hang into a failure. No test waits for it to pass.
	patience = time.Minute

	// What a fakeNode answers while it fails.
	clusterDown = "-CLUSTERDOWN for the test"
	uncertain   = "-UNCERTAIN for the test"
)

// A fakeNode runs commands on a real state machine, and records what it is asked.
// Tests set its hooks before the server starts.
type fakeNode struct {
	status      raftnode.Status
	blocked     int
	atMost      int                       // calls answered by one Do, if not 0
	beforeDo    func(ctx context.Context) // may block
	block       func(ctx context.Context, release <-chan struct{}) reply.Value
	snapshot    func() error
	copies      raftnode.Copies
	adminFail   error
	subscribers session.Subscribers
	replicas    session.Replicas
	directory   *directory.Directory
	tracker     atomic.Pointer[session.Tracker]
	readers     atomic.Int64 // for how many effects are recorded
	lags        bool         // the tracker hears of changes only at Sync
	afterDo     func()       // may block

	mu       sync.Mutex
	driver   *fsmtest.Driver
	sessions map[*session.Session]uint64
	failure  string           // if set, the code with which Do and Sync fail; UNCERTAIN calls run
	given    [][]command.Call // to Do, as it got them
	asked    []string         // of the other methods

	unapplied []fsm.Outcome

	leader notify.Value[raftnode.LeaderInfo]
	shard  notify.Value[*shard.State] // the state machine does not know of it
}

func newFakeNode() *fakeNode {
	n := &fakeNode{driver: fsmtest.New(testTime), sessions: map[*session.Session]uint64{}}
	n.driver.Applied = n.applied
	n.directory = directory.New(directory.Config{})
	return n
}

func (n *fakeNode) Do(ctx context.Context, s *session.Session, db int, calls []command.Call) []reply.Value {
	if n.beforeDo != nil {
		n.beforeDo(ctx)
	}
	if n.afterDo != nil {
		defer n.afterDo()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.given = append(n.given, calls)
	if n.atMost > 0 {
		calls = calls[:min(len(calls), n.atMost)]
	}
	n.driver.DB, n.driver.Conn, n.driver.User = db, n.identify(s), s.User
	replies := make([]reply.Value, len(calls))
	for i, call := range calls {
		if n.failure != "CLUSTERDOWN" {
			replies[i] = n.driver.Run(call)
		}
		if n.failure != "" {
			replies[i] = reply.Errorf("%s for the test", n.failure)
		}
	}
	n.subscribers.Deliver(n.driver.Messages)
	n.driver.Messages = nil
	return replies
}

func (n *fakeNode) identify(s *session.Session) uint64 {
	if n.sessions[s] == 0 {
		n.sessions[s] = uint64(len(n.sessions) + 1)
	}
	return n.sessions[s]
}

func (n *fakeNode) Identify(s *session.Session) (conn uint64) {
	n.drive(func(*fsmtest.Driver) { conn = n.identify(s) })
	return conn
}

func (n *fakeNode) Memory() eviction.Settings { return n.driver.Machine.Progress().Memory }

func (n *fakeNode) Lookups() fsm.Lookups { return n.driver.Machine.Reads().Lookups() }

func (n *fakeNode) Horizon(context.Context) uint64 { return n.driver.Machine.Progress().Index }

func (n *fakeNode) SetTracker(t session.Tracker) {
	if t == nil {
		n.driver.Machine.ReportChanges(false)
		return
	}
	n.tracker.Store(&t)
	n.driver.Machine.ReportChanges(true)
}

// applied holds back an entry's changes while the node lags, as a follower does.
func (n *fakeNode) applied(out fsm.Outcome) {
	if len(out.Notices.Effects) > 0 {
		n.replicas.Replicate(out.Progress.Index, out.Notices.Effects)
	}
	if n.unapplied = append(n.unapplied, out); !n.lags {
		n.catchUp()
	}
}

func (n *fakeNode) catchUp() {
	for _, out := range n.unapplied {
		if t := n.tracker.Load(); t != nil {
			(*t).Invalidate(out.Progress.Index, out.Notices.Changes)
		}
	}
	n.unapplied = nil
}

func (n *fakeNode) Block(ctx context.Context, s *session.Session, db int, call command.Call, release <-chan struct{}) reply.Value {
	if n.block != nil {
		return n.block(ctx, release)
	}
	return n.Do(ctx, s, db, []command.Call{call})[0]
}

func (n *fakeNode) Sync(context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.failure != "" {
		return errors.New(n.failure + " for the test")
	}
	n.catchUp()
	return nil
}

func (n *fakeNode) AwaitLeaderInfo(ctx context.Context, ready func(raftnode.LeaderInfo) bool) raftnode.LeaderInfo {
	leader, _ := n.leader.Await(ctx, ready)
	return leader
}

func (n *fakeNode) AwaitCopies(ctx context.Context, enough func(raftnode.Copies) bool) raftnode.Copies {
	if !enough(n.copies) {
		<-ctx.Done()
	}
	return n.copies
}

func (n *fakeNode) failWith(code string) { n.drive(func(*fsmtest.Driver) { n.failure = code }) }

// pipelines spells out the calls of each Do so far.
func (n *fakeNode) pipelines() (all []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, calls := range n.given {
		var lines []string
		for _, call := range calls {
			lines = append(lines, strings.Join(call.Args, " "))
		}
		all = append(all, strings.Join(lines, "; "))
	}
	return all
}

func (n *fakeNode) drive(f func(*fsmtest.Driver)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f(n.driver)
}

func (n *fakeNode) note(request string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.asked = append(n.asked, request)
	return n.adminFail
}

func (n *fakeNode) requests() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(n.asked, ", ")
}

func (n *fakeNode) Stats() (stats fsm.Stats) {
	n.drive(func(d *fsmtest.Driver) { stats = d.Machine.Stats(d.Now) })
	return stats
}

func (n *fakeNode) BlockedClients() int { return n.blocked }
func (n *fakeNode) Ready() bool         { return n.status.Ready }
func (n *fakeNode) Users() *acl.Users   { return n.driver.Machine.Users() }

// AwaitUsers never tells of a change. The tests of real nodes cover that.
func (n *fakeNode) AwaitUsers(ctx context.Context, known *acl.Users) *acl.Users {
	<-ctx.Done()
	return known
}

func (n *fakeNode) Fork(context.Context) (*fsm.Machine, error) {
	return n.driver.Machine.Fork(), nil
}

func (n *fakeNode) SetReplicas(r session.Replicas) { n.replicas = r }

func (n *fakeNode) RecordEffects(o effects.Options) *fsm.Machine {
	n.readers.Store(int64(len(o.Readers)))
	return n.driver.Machine.RecordEffects(o)
}

func (n *fakeNode) CheckReplica(id string) error { return n.driver.Machine.CheckReplica(id) }

func (n *fakeNode) TransferLead(_ context.Context, name string) (string, error) {
	return name, n.note("lead " + name)
}

func (n *fakeNode) Remove(_ context.Context, name string) error { return n.note("remove " + name) }

func (n *fakeNode) MemberStats(context.Context) map[string]raftnode.MemberStats { return nil }

func (n *fakeNode) Shards() *sharding.Operator { return nil }

func (n *fakeNode) Shard() *shard.State         { return n.shard.Load() }
func (n *fakeNode) ReplayedShard() *shard.State { return n.shard.Load() }
func (n *fakeNode) AwaitReplay(context.Context) {}

func (n *fakeNode) AwaitShard(ctx context.Context, known *shard.State) *shard.State {
	state, _ := n.shard.Await(ctx, func(s *shard.State) bool { return s != known })
	return state
}

func (n *fakeNode) HoldBlocked(hold bool) { _ = n.note("hold " + strconv.FormatBool(hold)) }

func (n *fakeNode) SetSubscribers(s session.Subscribers) { n.subscribers = s }
func (n *fakeNode) Directory() *directory.Directory      { return n.directory }
func (n *fakeNode) KillScript(context.Context) error     { return n.note("kill") }
func (n *fakeNode) Status() raftnode.Status              { return n.status }
func (n *fakeNode) Digest() string                       { return n.driver.Machine.Digest() }
func (n *fakeNode) Snapshot() error                      { return n.snapshot() }
func (n *fakeNode) SkewClock(by time.Duration)           { _ = n.note("skew " + by.String()) }
func (n *fakeNode) SetActiveExpire(on bool)              { _ = n.note("expire " + strconv.FormatBool(on)) }
func (n *fakeNode) StepDown(context.Context) error       { return n.note("step down") }
func (n *fakeNode) TrustClock(context.Context) error     { return n.note("trust") }
func (n *fakeNode) RewindClock(context.Context) error    { return n.note("rewind") }

// A testServer is a Server on a loopback port, which stops with the test.
type testServer struct {
	*Server
	addr string
}

func listen(tb testing.TB) net.Listener {
	tb.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	return ln
}

func start(tb testing.TB, cfg Config, node Node) testServer {
	tb.Helper()
	return startOn(tb, listen(tb), cfg, node)
}

func startOn(tb testing.TB, ln net.Listener, cfg Config, node Node) testServer {
	tb.Helper()
	server := NewServer(cfg, node)
	served := make(chan error)
	go func() { served <- server.Serve(ln) }()
	tb.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := errors.Join(server.Shutdown(ctx), <-served); err != nil {
			tb.Errorf("stopping the server: %v", err)
		}
	})
	return testServer{server, ln.Addr().String()}
}

// A testClient sends raw bytes, and compares replies byte for byte.
type testClient struct {
	tb testing.TB
	*resptest.Conn
}

func (s testServer) dial(tb testing.TB) *testClient {
	tb.Helper()
	socket, err := net.Dial("tcp", s.addr)
	if err != nil {
		tb.Fatal(err)
	}
	return newClient(tb, socket)
}

func newClient(tb testing.TB, socket net.Conn) *testClient {
	tb.Helper()
	tb.Cleanup(func() { socket.Close() })
	conn := resptest.NewConn(socket)
	conn.Timeout = patience
	return &testClient{tb, conn}
}

func (c *testClient) send(input string) {
	c.tb.Helper()
	if _, err := io.WriteString(c, input); err != nil {
		c.tb.Fatalf("sending %.60q: %v", input, err)
	}
}

// read returns the bytes of one reply.
func (c *testClient) read() string {
	c.tb.Helper()
	_, raw, err := c.ReceiveRaw()
	if err != nil {
		c.tb.Fatalf("reading a reply: got %.200q and %v", raw, err)
	}
	return string(raw)
}

// do sends an inline command, and returns its reply with a space for each line end.
func (c *testClient) do(line string) string {
	c.tb.Helper()
	c.send(line + "\r\n")
	return flat(c.read())
}

func flat(wire string) string {
	return strings.ReplaceAll(strings.TrimSuffix(wire, "\r\n"), "\r\n", " ")
}

// converse takes commands and their flat replies in turn.
func (c *testClient) converse(script ...string) {
	c.tb.Helper()
	for i := 0; i < len(script); i += 2 {
		if got := c.do(script[i]); got != script[i+1] {
			c.tb.Errorf("%.80s\n got %s\nwant %s", script[i], got, script[i+1])
		}
	}
}

func (c *testClient) expect(replies ...string) {
	c.tb.Helper()
	for i, want := range replies {
		if got := flat(c.read()); got != want {
			c.tb.Fatalf("reply %d\n got %.200s\nwant %.200s", i, got, want)
		}
	}
}

// expectEnd wants an orderly close, not a reset.
func (c *testClient) expectEnd() {
	c.tb.Helper()
	if rest, err := io.ReadAll(c); err != nil || len(rest) > 0 {
		c.tb.Fatalf("want the end of the connection, got %.80q and error %v", rest, err)
	}
}

func multibulk(args ...string) string { return string(resptest.Encode(args)) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
