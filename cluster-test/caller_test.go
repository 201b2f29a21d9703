package clustertest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A caller is a client's connection to a node that comes and goes. It never resends.
type caller struct {
	node   *harness.Node
	random *rand.Rand
	conn   *resptest.Conn

	// shards is nil unless the node is of a sharded cluster. Only then may it answer MOVED.
	shards harness.Shards
	// movedTo is the address in the MOVED that refused the latest call, or "".
	movedTo string
	detour  *caller // to the node that follow has last been sent to
}

// connect reports whether there is a connection, old or new.
func (c *caller) connect() bool {
	if c.conn == nil {
		c.conn, _ = resptest.Dial(c.node.Addr) // a node may be down
	}
	return c.conn != nil
}

func (c *caller) hangUp() {
	if c.detour != nil {
		c.detour.hangUp()
	}
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// pipeline returns the replies that came. A broken connection is no error, but a hang is.
func (c *caller) pipeline(commands [][]string) ([]reply.Value, error) {
	replies, broken := c.conn.Pipeline(commands...)
	if broken != nil {
		c.hangUp()
	}
	if errors.Is(broken, os.ErrDeadlineExceeded) || errors.Is(broken, resptest.ErrMalformed) {
		return replies, fmt.Errorf("%q, after %d replies: %w", commands, len(replies), broken)
	}
	return replies, nil
}

// call sends commands that stand or fall together. If they are Done, it returns the last reply.
func (c *caller) call(commands ...[]string) (last reply.Value, outcome history.Outcome, err error) {
	c.movedTo = ""
	if !c.connect() {
		return last, unsent, nil
	}
	replies, err := c.pipeline(commands)
	if len(replies) < len(commands) {
		return last, history.Lost, err
	}
	for i, v := range replies {
		switch code := v.Code(); {
		case c.isRedirect(v):
			c.movedTo = strings.Fields(v.Text)[2]
			return last, history.Refused, nil
		case code == "UNCERTAIN":
			return last, history.Uncertain, nil
		// A leader that is paused amid a script finds that the time for scripts is up.
		case code == "CLUSTERDOWN", code == "LOADING", code == "BUSY", code == "ERR" && strings.Contains(v.Text, outOfTime):
			return last, history.Refused, nil
		case code != "" && !promises.Expected(v):
			return last, history.Done, fmt.Errorf("%q: %s", commands[i], v.Text)
		}
	}
	return replies[len(replies)-1], history.Done, nil
}

func (c *caller) isRedirect(v reply.Value) bool { return c.shards != nil && v.Code() == "MOVED" }

// follow is call for a cluster client: it sends what got MOVED once more, to the node that the reply names.
func (c *caller) follow(commands ...[]string) (reply.Value, history.Outcome, error) {
	v, outcome, err := c.call(commands...)
	if c.movedTo == "" {
		return v, outcome, err
	}
	if c.detour == nil || c.detour.node.Addr != c.movedTo {
		nodes := c.shards.Nodes()
		at := slices.IndexFunc(nodes, func(n *harness.Node) bool { return n.Addr == c.movedTo })
		if at < 0 {
			return v, outcome, fmt.Errorf("%q: MOVED names %s, which is no node", commands, c.movedTo)
		}
		if c.detour != nil {
			c.detour.hangUp()
		}
		c.detour = &caller{node: nodes[at], shards: c.shards}
	}
	v, outcome, err = c.detour.call(commands...)
	if outcome == unsent {
		outcome = history.Refused
	}
	return v, outcome, err
}

// atomically makes a transaction of commands whose arguments are separated by spaces.
func atomically(lines ...string) [][]string {
	return append(append(resptest.Split("MULTI"), resptest.Split(lines...)...), []string{"EXEC"})
}

// eval makes an EVAL. The line has the number of keys, the keys and the arguments.
func eval(script, line string) []string {
	return append([]string{"EVAL", script}, strings.Fields(line)...)
}

func isNull(v reply.Value) bool { return v.Kind == reply.KindNull || v.Kind == reply.KindNullArray }

// inDoubt reports whether a write may or may not have been applied.
func inDoubt(o history.Outcome) bool { return o == history.Uncertain || o == history.Lost }
