package clustertest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// longLease outlasts any test.
const longLease = "3600000"

// acquire takes a lease that is free and has no waiters, and returns its token.
func acquire(n *harness.Node, key, owner string) int64 {
	return n.Int("LEASE ACQUIRE " + key + " " + owner + " " + longLease)
}

// awaitLease returns a connection that waits for a lease, for as long as it takes.
func awaitLease(t *testing.T, c *harness.Cluster, n *harness.Node, key, owner string) *resptest.Conn {
	t.Helper()
	return block(t, c, n, "LEASE ACQUIRE "+key+" "+owner+" "+longLease+" BLOCK 0")
}

// expectGrant returns the token that a waiter is given, which must be above another.
func expectGrant(t *testing.T, waiter *resptest.Conn, above int64) int64 {
	t.Helper()
	v := receive(t, waiter)
	if v.Kind != reply.KindInt || v.Int <= above {
		t.Fatalf("got %s, want a token above %d", resptest.Format(v), above)
	}
	return v.Int
}

func TestLeaseWaiters(t *testing.T) {
	c := startProxied(t, steadyLeader)
	c.Run(t, "whatever frees the lease wakes one on a follower", whateverFreesALeaseWakesAWaiter)
	c.Run(t, "those of every node get a fair share", everyNodesWaitersGetAFairShare)
	c.Run(t, "those of a dead node take nothing", aDeadNodesWaiterTakesNothing)
}

func whateverFreesALeaseWakesAWaiter(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	home := c.Followers()[0]
	for _, free := range []string{"LEASE RELEASE lock ada", "LEASE RENEW lock ada 50", "DEL lock", "FLUSHALL"} {
		for _, n := range c.Nodes {
			t.Log(n, free)
			held := n.Int("LEASE ACQUIRE lock ada " + longLease + " BLOCK 0")
			waiter := awaitLease(t, c, home, "lock", "bob")
			runIn(t, n, 0, free)
			token := expectGrant(t, waiter, held)
			expectPhrases(t, resptest.Format(n.Do("LEASE GET lock")), fmt.Sprintf("[bob %d ", token))
			n.Expect("LEASE RELEASE lock bob", "1")
		}
	}
}

func aDeadNodesWaiterTakesNothing(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	leader, doomed, survivor := c.Leader(), c.Followers()[0], c.Followers()[1]
	held := acquire(leader, "shared", "ada")
	acquire(leader, "alone", "ada")
	awaitLease(t, c, doomed, "shared", "ghost")
	awaitLease(t, c, doomed, "alone", "ghost")
	waiter := awaitLease(t, c, survivor, "shared", "bob")

	doomed.Kill()
	leader.Expect("LEASE RELEASE shared ada", "1")
	leader.Expect("LEASE RELEASE alone ada", "1")
	expectGrant(t, waiter, held)
	survivor.Expect("LEASE RELEASE shared bob", "1")
	c.StartAll()
	doomed.Expect("SET k v", "OK") // behind anything that it had proposed
	expectOn(c.Nodes, "EXISTS shared alone", "0")

	t.Log("nor do they keep the leases from a client that does not wait")
	for _, key := range []string{"shared", "alone"} {
		c.WaitFor(key+" to be granted", func() error {
			if v := leader.Do("LEASE ACQUIRE " + key + " cy " + longLease); v.Kind != reply.KindInt {
				return fmt.Errorf("the answer is %s", resptest.Format(v))
			}
			return nil
		})
	}
}

func everyNodesWaitersGetAFairShare(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	// In a plain race for the lease, the client of this node would always come last.
	c.Delay(c.Followers()[0], 3*time.Millisecond)
	defer c.Heal()
	expectFairShares(t, c, "calm")

	t.Log("also beside a rival on the leader, which never waits")
	acquire(c.Leader(), "hot", "starter") // or the rival could have it first
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var rival errgroup.Group
	conn, grants := c.Leader().Dial(), 0
	rival.Go(func() (err error) {
		grants, err = snatch(ctx, conn, "hot")
		return err
	})
	expectFairShares(t, c, "hot")
	stop()
	if err := rival.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("the rival got %d", grants)
}

// expectFairShares passes a lease among the waiters of all nodes. It is released only when each node has one.
// Without that, the shares would show how fast each node can ask again.
func expectFairShares(t *testing.T, c *harness.Cluster, key string) {
	t.Helper()
	const grants = 36
	type grant struct {
		node  *harness.Node
		owner string
		token reply.Value
		err   error
	}
	granted := make(chan grant, len(c.Nodes))
	await := func(n *harness.Node, serial int) {
		owner := fmt.Sprint(n, "-", serial)
		conn := awaitLease(t, c, n, key, owner)
		go func() {
			token, err := conn.Receive()
			granted <- grant{n, owner, token, err}
		}()
	}
	leader, holder, shares := c.Leader(), "starter", map[string]int{}
	acquire(leader, key, holder)
	for _, n := range c.Nodes {
		await(n, 0)
	}
	for i := range grants + len(c.Nodes) { // the last ones use up the waiters
		leader.Expect("LEASE RELEASE "+key+" "+holder, "1")
		g := <-granted
		if g.err != nil || g.token.Kind != reply.KindInt {
			t.Fatalf("%s got %s, and the error %v", g.owner, resptest.Format(g.token), g.err)
		}
		if holder = g.owner; i < grants {
			shares[g.node.Name]++
			await(g.node, i+1)
		}
	}
	t.Logf("%s leads, and the grants are %s", leader, tally(shares))
	for _, n := range c.Nodes {
		if shares[n.Name] < grants/9 {
			t.Errorf("%s got under a third of an equal share", n)
		}
	}
}

// snatch asks for a lease without BLOCK until ctx ends, and releases it whenever it gets it.
func snatch(ctx context.Context, conn *resptest.Conn, key string) (grants int, err error) {
	for ctx.Err() == nil {
		v, err := conn.Do("LEASE", "ACQUIRE", key, "rival", longLease)
		if err == nil && v.Kind == reply.KindInt {
			grants++
			v, err = conn.Do("LEASE", "RELEASE", key, "rival")
		}
		if err != nil {
			return grants, err
		}
		if !isNull(v) && v.Int != 1 {
			return grants, fmt.Errorf("the rival got %s", resptest.Format(v))
		}
	}
	return grants, nil
}
