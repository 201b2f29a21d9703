package harness

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

func (n *Node) connect() (*resptest.Conn, error) {
	conn, err := resptest.Dial(n.Addr)
	if password := n.cluster.options.Password; err == nil && password != "" {
		var v reply.Value
		if v, err = conn.Do("AUTH", password); err != nil || v.IsError() {
			return nil, errors.Join(fmt.Errorf("logging in: %s", v.Text), err, conn.Close())
		}
	}
	return conn, err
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

// Info holds the fields of INFO raft, under their full names.
type Info map[string]string

// Int returns a numeric field. It panics on any other, so that a misspelt or missing
// field cannot pass for zero.
func (i Info) Int(field string) int64 {
	n, err := strconv.ParseInt(i[field], 10, 64)
	if err != nil {
		panic(fmt.Sprintf("INFO raft has no number %s: %v", field, i))
	}
	return n
}

// Time is the node's estimate of cluster time.
func (i Info) Time() time.Time { return time.UnixMilli(i.Int("raft_time_ms")) }

// Ready reports whether the node knows a leader and has caught up with it.
func (i Info) Ready() bool { return i["raft_ready"] == "1" }

// Leads reports whether the node believes that it is the leader.
func (i Info) Leads() bool { return i["raft_role"] == "leader" }

// Info asks the node for INFO raft.
func (n *Node) Info() Info {
	n.cluster.tb.Helper()
	info, err := n.tryInfo()
	if err != nil {
		n.cluster.tb.Fatal(err)
	}
	return info
}

func (n *Node) tryInfo() (Info, error) {
	text, err := n.text("INFO", "raft")
	if err != nil {
		return nil, err
	}
	return ParseInfo(text), nil
}

// ParseInfo reads the fields of any sections of INFO.
func ParseInfo(text string) Info {
	info := Info{}
	for line := range strings.SplitSeq(text, "\r\n") {
		if field, value, ok := strings.Cut(line, ":"); ok {
			info[field] = value
		}
	}
	return info
}

// text sends a command that answers with text, and makes an error of an error reply.
func (n *Node) text(args ...string) (string, error) {
	v, err := n.Try(args...)
	if err != nil {
		return "", fmt.Errorf("%s> %s: %w", n, strings.Join(args, " "), err)
	}
	if v.IsError() {
		return "", fmt.Errorf("%s> %s: %s", n, strings.Join(args, " "), v.Text)
	}
	return v.Text, nil
}
