package conformance

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/luatest"
)

// A protocol is a version of RESP.
type protocol int

const (
	resp2 protocol = 2
	resp3 protocol = 3
)

// A session is one connection to a target. Its replies have the types of the wire.
type session interface {
	do(args ...string) reply.Value
}

// A target is what a test talks to.
type target interface {
	open() session
	// listen subscribes to the channels that begin with overheard. The function that it
	// returns gives a map of their messages, in order, since it was last called.
	listen() func() reply.Value
}

// overheard begins the channel of every keyspace event.
const overheard = "__"

func mustOK(t *testing.T, s session, args ...string) {
	t.Helper()
	if got := s.do(args...); got.IsError() {
		t.Fatalf("%s: %s", showCommand(args), show(got))
	}
}

// A machine is a state machine in this process.
type machine struct {
	*fsmtest.Driver
	protocol protocol
	// clock, if set, gives the time of each command.
	clock func() int64
	conns uint64
}

func newMachine(now int64, p protocol) *machine {
	m := &machine{Driver: fsmtest.New(now), protocol: p}
	m.Runner = runner(sync.OnceValue(luatest.NewEngine))
	return m
}

// A runner makes its interpreter when the first script comes.
type runner func() *lua.Engine

func (r runner) Compile(sha, source string) error { return r().Compile(sha, source) }

func (r runner) Run(s command.Script) (reply.Value, error) { return r().Run(context.Background(), s) }

func (m *machine) open() session { return m.connect() }

func (m *machine) connect() *machineConn {
	m.conns++
	return &machineConn{machine: m, id: m.conns}
}

func (m *machine) listen() func() reply.Value {
	m.Messages = nil
	return func() reply.Value {
		heard := reply.Map()
		for _, message := range m.Messages {
			if !message.Shard && strings.HasPrefix(message.Channel, overheard) {
				heard.Items = append(heard.Items, reply.Bulk(message.Channel), reply.Bulk(message.Payload))
			}
		}
		m.Messages = nil
		return heard
	}
}

// A machineConn stands in for what a server keeps of a connection: its database and its
// queue. The follower tests the real thing.
type machineConn struct {
	*machine
	id      uint64
	db      int
	queuing bool
	queue   []command.Call
	spoiled bool // a command could not be queued
}

// fork returns the same connection, to a copy of the state.
func (c *machineConn) fork() *machineConn {
	conn, m, driver := *c, *c.machine, *c.Driver
	driver.Machine = c.Machine.Fork()
	m.Driver, conn.machine = &driver, &m
	return &conn
}

func (c *machineConn) do(args ...string) reply.Value { return c.protocol.wire(c.answer(args)) }

func (c *machineConn) answer(args []string) reply.Value {
	call, err := command.Parse(args)
	if err != nil {
		c.spoiled = c.queuing
		return reply.Err(err)
	}
	switch name := call.Spec.Name; {
	case name == "multi" && c.queuing:
		return reply.Errorf("ERR MULTI calls can not be nested")
	case name == "watch" && c.queuing:
		return reply.Errorf("ERR WATCH inside MULTI is not allowed")
	case name == "multi":
		c.queuing = true
		return reply.OK()
	case name == "exec" || name == "discard":
		return c.finish(name)
	case c.queuing:
		c.queue = append(c.queue, call)
		return reply.Status("QUEUED")
	case !call.Spec.HasHandler():
		return reply.Errorf("ERR '%s' is not a command of the state machine", name)
	}
	defer c.follow(call)
	return c.run(call)
}

func (c *machineConn) finish(name string) reply.Value {
	if !c.queuing {
		return reply.Errorf("ERR %s without MULTI", strings.ToUpper(name))
	}
	queue, spoiled := c.queue, c.spoiled
	c.queuing, c.queue, c.spoiled = false, nil, false
	switch {
	case name == "discard":
		return c.answer([]string{"UNWATCH"})
	case spoiled:
		c.answer([]string{"UNWATCH"})
		return reply.Errorf("EXECABORT Transaction discarded because of previous errors.")
	}
	result := c.run(command.Transaction(queue))
	if result.Kind == reply.KindArray {
		c.follow(queue...)
	}
	return result
}

// follow keeps the database that calls have selected.
func (c *machineConn) follow(calls ...command.Call) {
	for _, call := range calls {
		if call.Spec.Name != "select" {
			continue
		}
		if db, err := command.ParseDatabase(call.Args[1]); err == nil {
			c.db = db
		}
	}
}

func (c *machineConn) run(call command.Call) reply.Value {
	if c.Conn, c.DB = c.id, c.db; c.clock != nil {
		c.Now = c.clock()
	}
	return c.Run(call)
}

// wire returns what a client would read if v were sent to it.
func (p protocol) wire(v reply.Value) reply.Value {
	if v.Kind == reply.KindChunked {
		v = reply.Bulk(v.Joined())
	}
	items := make([]reply.Value, len(v.Items))
	for i, item := range v.Items {
		items[i] = p.wire(item)
	}
	if v.Items = items; v.Kind == reply.KindNotYet {
		v = reply.NullArray()
	}
	switch {
	case v.IsError():
		v.Text = strings.NewReplacer("\r", " ", "\n", " ").Replace(v.Text)
	case p == resp2 && v.Kind == reply.KindBool:
		v.Kind = reply.KindInt
	case p == resp2 && (v.Kind == reply.KindDouble || v.Kind == reply.KindVerbatim || v.Kind == reply.KindBigNumber):
		v.Kind = reply.KindBulk
	case p == resp3 && v.Kind == reply.KindKeyed:
		v.Kind = reply.KindMap
	case p == resp2 && v.Kind >= reply.KindArray && v.Kind != reply.KindKeyed:
		v.Kind = reply.KindArray
	case p == resp3 && v.Kind == reply.KindNullArray:
		v.Kind = reply.KindNull
	case v.Kind == reply.KindPairs || v.Kind == reply.KindKeyed:
		v = reply.Array()
		for pair := range slices.Chunk(items, 2) {
			v.Items = append(v.Items, reply.Array(pair...))
		}
	}
	return v
}
