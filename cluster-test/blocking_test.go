package clustertest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

func blockedClients(n *harness.Node) (count int) {
	_, field, _ := strings.Cut(n.Do("INFO clients").Text, "blocked_clients:")
	if _, err := fmt.Sscan(field, &count); err != nil {
		panic(fmt.Sprintf("INFO has no blocked_clients: %v", err))
	}
	return count
}

func waitBlocked(c *harness.Cluster, n *harness.Node, want int) {
	c.WaitFor(fmt.Sprintf("%s to have %d blocked clients", n, want), func() error {
		if got := blockedClients(n); got != want {
			return fmt.Errorf("it has %d", got)
		}
		return nil
	})
}

// block returns a connection once its command is waiting.
func block(t *testing.T, c *harness.Cluster, n *harness.Node, line string) *resptest.Conn {
	t.Helper()
	conn, before := n.Dial(), blockedClients(n)
	send(t, conn, line)
	waitBlocked(c, n, before+1)
	return conn
}

func TestBlockedClients(t *testing.T) {
	c := start(t, steadyLeader)
	home := c.Followers()[0]

	t.Log("they are served in the order in which they came")
	var line []*resptest.Conn
	for range 6 {
		line = append(line, block(t, c, home, "BLPOP other queue 0"))
	}
	c.Leader().Expect("RPUSH queue 0 1 2", "3")
	for i, conn := range line {
		if i >= 3 {
			c.Nodes[i%3].Expect(fmt.Sprint("RPUSH queue ", i), "1")
		}
		expectReply(t, conn, fmt.Sprintf("[queue %d]", i))
	}

	t.Log("whatever fills the key wakes them, through any node")
	for _, tc := range []struct{ wait, fill, want string }{
		{"BRPOP k 0", "LPUSH k v", "[k v]"},
		{"BLMOVE k moved LEFT LEFT 0", "RPUSH j v; RENAME j k", "v"},
		{"BLMPOP 0 1 k LEFT COUNT 5", "MULTI; RPUSH k a; RPUSH k b; EXEC", "[k [a b]]"},
		{"BLPOP k 0", "SELECT 1; RPUSH k v; SWAPDB 0 1", "[k v]"},
		{"BLPOP k 0", "MULTI; RPUSH k gone; DEL k; EXEC; RPUSH k v", "[k v]"},
		{"BZPOPMIN k 0", "EVAL redis.call('ZADD','k',1,'m') 0", "[k m 1]"},
		{"BZMPOP 0 1 k MAX", "ZADD j 2 m; ZUNIONSTORE k 1 j; DEL j", "[k [[m 2]]]"},
	} {
		for _, n := range c.Nodes {
			conn := block(t, c, home, tc.wait)
			runIn(t, n, 0, tc.fill)
			expectReply(t, conn, tc.want)
		}
	}

	t.Log("a value of another type does not, unless it is the destination")
	waiter := block(t, c, home, "BLPOP k 0")
	runIn(t, home, 0, "MULTI; RPUSH k gone; SET k string; EXEC")
	expectCode(t, home.Do("BLPOP k 0"), "WRONGTYPE") // a newcomer goes after the waiter's try
	runIn(t, home, 0, "DEL k; RPUSH k v")
	expectReply(t, waiter, "[k v]")
	waiter = block(t, c, home, "BLMOVE j k LEFT LEFT 0")
	runIn(t, home, 0, "SET k string; RPUSH j v")
	expectCode(t, receive(t, waiter), "WRONGTYPE")
	home.Expect("DEL j k", "2")

	t.Log("one that has left, or run out of time, takes nothing")
	leaver, stayer := block(t, c, home, "BLPOP k 0"), block(t, c, home, "BLPOP k 0")
	leaver.Close()
	waitBlocked(c, home, 1)
	converse(t, home.Dial(), "BLPOP k 0.01", "nil")
	c.Leader().Expect("RPUSH k a b", "2")
	expectReply(t, stayer, "[k a]")
	home.Expect("RPUSH k c", "2") // behind any pop that home had proposed

	t.Log("a node that stops answers them")
	conn := block(t, c, home, "BLPOP empty 0")
	home.Terminate()
	expectReply(t, conn, "nil")
}

func TestBlockedClientsOutlastAFailoverAndTheRequestTimeout(t *testing.T) {
	c := start(t, quickErrors)
	survivors := c.Followers()
	block(t, c, c.Leader(), "BLPOP k 0")
	conns := []*resptest.Conn{block(t, c, survivors[0], "BLPOP k 0"), block(t, c, survivors[1], "BLPOP k 0")}

	c.Leader().Kill()
	throughout(2500*time.Millisecond, func() {
		for _, n := range survivors {
			if got := blockedClients(n); got != 1 {
				t.Fatalf("%s has %d blocked clients", n, got)
			}
		}
	})
	c.Leader().Expect("RPUSH k v v v", "3")
	for _, conn := range conns {
		expectReply(t, conn, "[k v]")
	}
	expectOn(survivors, "LLEN k", "1") // the dead node's client took nothing
}
