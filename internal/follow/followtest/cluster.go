// Package followtest has a Tenure cluster and a Redis master for the tests of a follower, both in the test's process.
package followtest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/redcon"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/luatest"
	"github.com/tenuredb/tenure/internal/resptest"
)

// Patience turns a hang into a failure. No test waits for it to pass.
const Patience = time.Minute

// A Fault is what becomes of a transaction. Any other text is an error reply, in the place of applying it.
type Fault string

// The faults.
const (
	NoFault   Fault = ""
	LoseIt    Fault = "lose it"    // the connection closes before the transaction has applied
	LoseReply Fault = "lose reply" // the connection closes after that
	Uncertain Fault = "UNCERTAIN it was applied"
)

// A Cluster is a real state machine behind some ports.
type Cluster struct {
	ID    string
	Nodes []net.Listener

	mu     sync.Mutex
	driver *fsmtest.Driver
	fault  func(queued []command.Call) Fault
	after  func(args []string) (answer bool)
	// shardList is the reply to SHARD LIST, if the cluster is a shard.
	shardList reply.Value
}

// NewCluster starts a cluster that runs until the test ends.
func NewCluster(t *testing.T, id string, nodes int) *Cluster {
	t.Helper()
	c := &Cluster{ID: id, driver: fsmtest.New(time.Now().UnixMilli())}
	c.driver.Runner = runner{luatest.NewEngine()}
	c.mu.Lock()
	defer c.mu.Unlock()
	for range nodes {
		c.Nodes = append(c.Nodes, listen(t, c.serve))
	}
	return c
}

// A runner loads libraries.
type runner struct{ *lua.Engine }

func (r runner) Run(s command.Script) (reply.Value, error) {
	return r.Engine.Run(context.Background(), s)
}

// listen serves each connection to a new port, until the test ends. Closing the listener closes its connections too.
func listen(t *testing.T, serve func(net.Conn)) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	t.Cleanup(func() { listener.Close(); workers.Wait() })
	workers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
			workers.Go(func() { serve(conn); conn.Close() })
		}
	})
	return listener
}

// readCommand returns nil at the end of the input.
func readCommand(in *bufio.Reader) (args []string) {
	value, _, _ := resptest.Read(in)
	for _, item := range value.Items {
		args = append(args, item.Text)
	}
	return args
}

// Options returns the client options for the first node.
func (c *Cluster) Options() redis.Options {
	return redis.Options{Addr: c.Nodes[0].Addr().String(), Protocol: 2, DisableIdentity: true, DialerRetries: 1, ReadTimeout: Patience}
}

// SetFault gives the function that decides on each transaction. It is called for one at a time.
func (c *Cluster) SetFault(fault func(queued []command.Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = fault
}

// SetAfterCommand gives a function that is called when a command outside a transaction has run. It may have the
// connection closed in the place of the reply.
func (c *Cluster) SetAfterCommand(after func(args []string) (answer bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.after = after
}

// SetLimits changes the limits.
func (c *Cluster) SetLimits(change func(*command.Limits)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.driver.Limits)
}

// Do runs a command in a database, and returns its reply as [resptest.Format] writes it.
func (c *Cluster) Do(db int, line string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.driver.DB = db
	return resptest.Format(c.driver.Do(strings.Fields(line)...))
}

// A session is the state of a connection.
type session struct {
	db             int
	multi, refused bool
	queued         []command.Call
}

func (c *Cluster) serve(conn net.Conn) {
	var s session
	in, out := bufio.NewReader(conn), bufio.NewWriter(conn)
	for args := readCommand(in); args != nil; args = readCommand(in) {
		value, answered := c.answer(&s, args)
		if !answered {
			return
		}
		_, _ = out.Write(appendReply(nil, value)) // the next read fails too
		if !s.multi {
			_ = out.Flush()
		}
	}
}

func (c *Cluster) answer(s *session, args []string) (_ reply.Value, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.driver.DB, c.driver.Now = s.db, max(c.driver.Now, time.Now().UnixMilli())
	name := strings.ToUpper(args[0])
	call, err := command.Parse(args)
	switch {
	case err != nil:
		s.refused = s.multi
		return reply.Err(err), true
	case name == "MULTI":
		s.multi = true
		return reply.OK(), true
	case name == "EXEC":
		defer func() { *s = session{db: s.db} }()
		return c.exec(s)
	case s.multi:
		s.queued = append(s.queued, call)
		return reply.Status("QUEUED"), true
	case name == "SELECT":
		s.db, _ = strconv.Atoi(args[1])
		return reply.OK(), true
	case name == "HELLO" || name == "INFO" || name == "CONFIG" || name == "MEMBER" || name == "SHARD":
		return c.describe(name), true
	}
	value := c.driver.Run(call)
	return value, c.after == nil || c.after(args)
}

func (c *Cluster) exec(s *session) (_ reply.Value, answered bool) {
	if s.refused {
		return reply.Errorf("EXECABORT Transaction discarded because of previous errors."), true
	}
	fault := NoFault
	if c.fault != nil {
		fault = c.fault(s.queued)
	}
	value := reply.Value{Kind: reply.KindError, Text: string(fault)}
	switch fault {
	case NoFault:
		value = c.driver.Run(command.Transaction(s.queued))
	case LoseReply, Uncertain:
		c.driver.Run(command.Transaction(s.queued))
	default:
	}
	return value, fault != LoseIt && fault != LoseReply
}

// describe answers the commands that are about a node.
func (c *Cluster) describe(name string) reply.Value {
	switch name {
	case "INFO":
		return reply.Bulk(fmt.Sprintf("# Raft\r\nraft_cluster_id:%s\r\n", c.ID))
	case "HELLO":
		if c.driver.Machine.Shard() != nil {
			return reply.Bulks("mode", "cluster")
		}
	case "SHARD":
		return c.shardList
	case "CONFIG":
		l := c.driver.Limits
		return reply.Bulks("max-string-size", fmt.Sprint(l.String), "max-command-size", fmt.Sprint(l.Command), "max-args", fmt.Sprint(l.Args))
	case "MEMBER":
		var members []map[string]string
		for _, node := range c.Nodes {
			members = append(members, map[string]string{"addr": node.Addr().String()})
		}
		text, _ := json.Marshal(map[string][]map[string]string{"members": members})
		return reply.Bulk(string(text))
	}
	return reply.Err(command.ErrUnknownCommand([]string{name}))
}

func appendReply(b []byte, v reply.Value) []byte {
	switch v.Kind {
	case reply.KindError:
		return redcon.AppendError(b, v.Text)
	case reply.KindStatus:
		return redcon.AppendString(b, v.Text)
	case reply.KindInt:
		return redcon.AppendInt(b, v.Int)
	case reply.KindBulk:
		return redcon.AppendBulkString(b, v.Text)
	case reply.KindNull:
		return redcon.AppendNull(b)
	default:
		b = redcon.AppendArray(b, len(v.Items))
		for _, item := range v.Items {
			b = appendReply(b, item)
		}
		return b
	}
}
