package harness

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

func (n *Node) connect() (*resptest.Conn, error) {
	conn, err := resptest.Dial(n.Addr)
	password := n.cluster.options.Password
	if err != nil || password == "" {
		return conn, err
	}
	v, err := conn.Do("AUTH", password)
	if err != nil || v.IsError() {
		return nil, errors.Join(fmt.Errorf("logging in: %s", v.Text), err, conn.Close())
	}
	return conn, nil
}

// Dial opens a client connection, which is closed when the test ends.
func (n *Node) Dial() *resptest.Conn {
	tb := n.cluster.tb
	tb.Helper()
	conn, err := n.connect()
	if err != nil {
		tb.Fatalf("connecting to %s: %v", n, err)
	}
	tb.Cleanup(func() { conn.Close() })
	return conn
}

// Try sends one command on a connection of its own. Any goroutine may call it.
func (n *Node) Try(args ...string) (reply.Value, error) {
	conn, err := n.connect()
	if err != nil {
		return reply.Value{}, err
	}
	defer conn.Close()
	return conn.Do(args...)
}

// Do sends a command whose arguments are separated by spaces. The reply may be an error.
func (n *Node) Do(line string) reply.Value {
	n.cluster.tb.Helper()
	v, err := n.Try(strings.Fields(line)...)
	if err != nil {
		n.cluster.tb.Fatalf("%s> %.200s: %v", n, line, err)
	}
	return v
}

// Pipeline is Do for several commands, in one write.
func (n *Node) Pipeline(lines ...string) []reply.Value {
	n.cluster.tb.Helper()
	conn := n.Dial()
	defer conn.Close()
	replies, err := conn.Pipeline(resptest.Split(lines...)...)
	if err != nil {
		n.cluster.tb.Fatalf("%s> a pipeline of %d: %v", n, len(lines), err)
	}
	return replies
}

// Expect fails the test unless the reply, as resptest.Format writes it, is the one wanted.
func (n *Node) Expect(line, want string) {
	n.cluster.tb.Helper()
	if got := resptest.Format(n.Do(line)); got != want {
		n.cluster.tb.Fatalf("%s> %.200s: got %.200s, want %.200s", n, line, got, want)
	}
}

// Int sends a command that must answer with an integer.
func (n *Node) Int(line string) int64 {
	n.cluster.tb.Helper()
	v := n.Do(line)
	if v.Kind != reply.KindInt {
		n.cluster.tb.Fatalf("%s> %s: got %s, want an integer", n, line, resptest.Format(v))
	}
	return v.Int
}
