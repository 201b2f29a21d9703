package conformance

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A server is a target on a real clock: Redis, or a cluster of Tenure.
type server struct {
	addr    string   // where the commands go
	nodes   []string // every process, addr included
	isRedis bool
}

// startCluster starts three nodes, and aims at a follower.
func startCluster(t *testing.T) server {
	t.Helper()
	// Redis sets no time limit, so the speed of the machine must not decide a reply.
	cluster := harness.Start(t, harness.Options{Flags: []string{"--max-script-time=1m", "--request-timeout=1m"}})
	srv := server{addr: cluster.Followers()[0].Addr}
	for _, node := range cluster.Nodes {
		srv.nodes = append(srv.nodes, node.Addr)
	}
	return srv
}

// startRedis starts the redis-server that TENURE_TEST_REDIS names, or skips the test.
func startRedis(t *testing.T) server {
	t.Helper()
	if os.Getenv("TENURE_TEST_REDIS") == "" {
		t.Skip("set TENURE_TEST_REDIS to the path of redis-server 8.8 to compare with Redis")
	}
	addr := harness.StartRedis(t, "--enable-debug-command", "local",
		"--proto-max-bulk-len", strconv.Itoa(command.DefaultLimits().String),
		"--hz", "100", // blocking commands time out on its ticks
		"--client-output-buffer-limit", "normal 64mb 0 0")
	return server{addr: addr, nodes: []string{addr}, isRedis: true}
}

// setDeleting lets delete entries run, or holds them back, whichever node leads.
func (s server) setDeleting(t *testing.T, on bool) {
	t.Helper()
	for _, addr := range s.nodes {
		mustOK(t, dial(t, addr, resp2), "DEBUG", "SET-ACTIVE-EXPIRE", show(reply.Bit(on)))
	}
}

// A connection is a session over TCP. It fails its test if the connection does.
type connection struct {
	*resptest.Conn
	t        *testing.T
	protocol protocol
}

func (s server) connect(t *testing.T, p protocol) *connection {
	t.Helper()
	return dial(t, s.addr, p)
}

// A remote is a server as a target, for the length of a test.
type remote struct {
	server
	t        *testing.T
	protocol protocol
}

func (s server) target(t *testing.T, p protocol) target { return remote{s, t, p} } //nolint:thelper // it cannot fail

func (r remote) open() session { return r.connect(r.t, r.protocol) }

// listen publishes a marker to know when it has heard everything.
func (r remote) listen() func() reply.Value {
	const marker = overheard + "marker"
	subscriber, publisher := r.connect(r.t, r.protocol), r.open()
	mustOK(r.t, subscriber, "PSUBSCRIBE", overheard+"*")
	return func() reply.Value {
		mustOK(r.t, publisher, "PUBLISH", marker, "")
		for heard := reply.Map(); ; {
			message, err := subscriber.Receive()
			if err != nil || len(message.Items) != 4 {
				r.t.Fatalf("after %s, the subscriber got %s, %v", show(heard), show(message), err)
			}
			if message.Items[2].Text == marker {
				return heard
			}
			heard.Items = append(heard.Items, message.Items[2:]...)
		}
	}
}

func dial(t *testing.T, addr string, p protocol) *connection {
	t.Helper()
	conn, err := resptest.Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	c := &connection{conn, t, p}
	if p == resp3 {
		mustOK(t, c, "HELLO", "3")
	}
	return c
}

func (c *connection) do(args ...string) reply.Value {
	c.t.Helper()
	err := c.Send(args)
	if err != nil {
		c.t.Fatalf("%s: %v", showCommand(args), err)
	}
	v, raw, err := c.ReceiveRaw()
	if err != nil {
		c.t.Fatalf("%s: %v", showCommand(args), err)
	}
	if err := c.checkNulls(args, v, raw); err != nil {
		c.t.Errorf("%s: %v", showCommand(args), err)
	}
	return v
}

// checkNulls follows the connection's protocol, and checks the one thing that a
// reply.Value does not show: that null is written in that protocol's way.
func (c *connection) checkNulls(args []string, v reply.Value, raw []byte) error {
	switch name := command.Keyword(args[0]); {
	case name == "HELLO" && v.Kind == reply.KindMap:
		c.protocol = resp3
	case (name == "HELLO" || name == "RESET") && !v.IsError():
		c.protocol = resp2
	}
	foreign := map[protocol]string{resp2: "\r\n_\r\n", resp3: "\r\n$-1\r\n"}[c.protocol]
	if bytes.Contains(append([]byte("\r\n"), raw...), []byte(foreign)) {
		return fmt.Errorf("the reply %q has a null that is not RESP%d's", raw, c.protocol)
	}
	return nil
}
