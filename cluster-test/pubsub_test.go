package clustertest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

const expiredChannel = "__keyevent@0__:expired"

func subscribeTo(t *testing.T, n *harness.Node, channel string) *resptest.Conn {
	t.Helper()
	conn := n.Dial()
	converse(t, conn, "SUBSCRIBE "+channel, "[subscribe "+channel+" 1]")
	return conn
}

// hear returns the payloads of the next messages.
func hear(t *testing.T, conn *resptest.Conn, messages int) (payloads []string) {
	t.Helper()
	for range messages {
		v := receive(t, conn)
		if len(v.Items) != 3 || v.Items[0].Text != "message" {
			t.Fatalf("got %.200s, want a message", resptest.Format(v))
		}
		payloads = append(payloads, v.Items[2].Text)
	}
	return payloads
}

// expectSilence shows that nothing more has been sent, by publishing what must come next.
func expectSilence(t *testing.T, conn *resptest.Conn, through *harness.Node, channel string) {
	t.Helper()
	through.Int("PUBLISH " + channel + " end")
	expectReply(t, conn, "[message "+channel+" end]")
}

// These scenarios inject no fault, so they share a cluster, and the wait for its first election.
func TestMessagesInAHealthyCluster(t *testing.T) {
	c := start(t, steadyLeader)
	c.Run(t, "every node counts the subscribers of all", everyNodeCountsTheSubscribersOfAll) // first, as it lists all channels
	c.Run(t, "subscribers of every node hear one order", subscribersOfEveryNodeHearOneOrder)
	c.Run(t, "a queued UNSUBSCRIBE loses nothing on a follower", aQueuedUnsubscribeLosesNothingOnAFollower)
	c.Run(t, "a cache hears of writes through any node, and of expiry", cacheHearsOfWritesAndExpiry)
}

func subscribersOfEveryNodeHearOneOrder(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	const each = 200
	var subscribers, publishers []*resptest.Conn
	for _, n := range c.Nodes {
		subscribers, publishers = append(subscribers, subscribeTo(t, n, "news")), append(publishers, n.Dial())
	}
	for i := range each {
		for p, conn := range publishers {
			send(t, conn, fmt.Sprintf("PUBLISH news %d:%d", p, i))
		}
	}
	for _, conn := range publishers {
		for range each {
			expectReply(t, conn, "3")
		}
	}

	order := hear(t, subscribers[0], each*len(publishers))
	next := make([]int, len(publishers))
	for _, payload := range order {
		p := payload[0] - '0'
		if want := fmt.Sprintf("%d:%d", p, next[p]); payload != want {
			t.Fatalf("heard %s, want %s", payload, want)
		}
		next[p]++
	}
	for _, conn := range subscribers[1:] {
		if got := hear(t, conn, len(order)); !slices.Equal(got, order) {
			t.Fatalf("one subscriber heard %v, and another %v", order, got)
		}
	}

	// A follower applies an entry some time after the leader has acknowledged it.
	leader, follower := c.Leader(), c.Followers()[0]
	conn := follower.Dial()
	for range 20 {
		leader.Expect("PUBLISH late before", "0")
		converse(t, conn, "SUBSCRIBE late", "[subscribe late 1]")
		leader.Expect("PUBLISH late between", "1")
		converse(t, conn, "UNSUBSCRIBE", "[message late between]")
		expectReply(t, conn, "[unsubscribe late 0]")
	}
}

// countsScript returns what PUBSUB and PUBLISH tell a script. It has no spaces, so it is one argument.
const countsScript = "return{redis.call('PUBSUB','NUMSUB','a'),redis.call('PUBSUB','NUMPAT'),redis.call('PUBSUB','CHANNELS')," +
	"redis.call('PUBSUB','SHARDNUMSUB','s'),redis.call('PUBSUB','SHARDCHANNELS','s*'),redis.call('PUBLISH','a','m'),redis.call('SPUBLISH','s','m')}"

func everyNodeCountsTheSubscribersOfAll(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	for i, n := range c.Nodes {
		converse(t, n.Dial(), "SUBSCRIBE a", "[subscribe a 1]", "SUBSCRIBE "+n.Name, "[subscribe "+n.Name+" 2]",
			"PSUBSCRIBE a*", "[psubscribe a* 3]", fmt.Sprint("PSUBSCRIBE x", i), fmt.Sprintf("[psubscribe x%d 4]", i),
			"SSUBSCRIBE s", "[ssubscribe s 1]")
	}
	lines := []string{"PUBSUB NUMSUB a", "PUBSUB NUMPAT", "PUBSUB CHANNELS", "PUBSUB SHARDNUMSUB s", "PUBSUB SHARDCHANNELS s*", "PUBLISH a m", "SPUBLISH s m"}
	const want = "[[a 3] 4 [a n1 n2 n3] [s 3] [s] 6 3]"
	for _, n := range c.Nodes {
		queued := n.Pipeline(slices.Concat([]string{"MULTI"}, lines, []string{"EXEC"})...)
		for way, got := range map[string]reply.Value{
			"alone": reply.Array(n.Pipeline(lines...)...), "in MULTI": queued[len(queued)-1], "in a script": n.Do("EVAL " + countsScript + " 0"),
		} {
			if resptest.Format(got) != want {
				t.Errorf("%s, %s: got %s, want %s", n, way, resptest.Format(got), want)
			}
		}
		n.Expect("EVAL_RO return(redis.call('PUBSUB','NUMPAT')) 0", "4")
	}

	// No wait comes between a confirmation and the counts.
	for _, n := range c.Nodes {
		conn := n.Dial()
		for _, leave := range [][]string{{"UNSUBSCRIBE", "[unsubscribe b 0]"}, {"RESET", "RESET"}} {
			converse(t, conn, "SUBSCRIBE b", "[subscribe b 1]")
			expectOn(c.Nodes, "PUBSUB NUMSUB b", "[b 1]")
			converse(t, conn, leave...)
			expectOn(c.Nodes, "PUBSUB NUMSUB b", "[b 0]")
		}
	}
}

func TestSubscribersOfALostNodeAreNotCounted(t *testing.T) {
	c := startProxied(t)
	lost := c.Followers()[0]
	others := c.Others(lost)
	waitCount := func(nodes []*harness.Node, want int) {
		for _, n := range nodes {
			waitReply(c, n, "PUBSUB NUMSUB a", fmt.Sprintf("[a %d]", want))
		}
	}
	for _, n := range c.Nodes {
		subscribeTo(t, n, "a")
	}

	c.Isolate(harness.Reset, lost)
	waitCount(others, 2)
	waitCount([]*harness.Node{lost}, 1)
	c.Heal()
	waitCount(c.Nodes, 3)

	// A node that was frozen while the others gave up on it asks before it counts.
	c.WaitHealthy()
	lost.Pause()
	subscribeTo(t, others[1], "a")
	waitCount(others, 3)
	lost.Resume()
	lost.Expect("PUBSUB NUMSUB a", "[a 4]")
	waitCount(others, 4)

	lost.Kill()
	waitCount(others, 3)
	lost.Start()
	expectOn(c.Nodes, "PUBSUB NUMSUB a", "[a 3]")
	subscribeTo(t, lost, "a")
	expectOn(c.Nodes, "PUBSUB NUMSUB a", "[a 4]")

	others[0].Expect("MEMBER REMOVE "+lost.Name, "OK")
	waitCount(others, 3)
}

func TestEachExpiryIsHeardOnceThroughAFailoverAndARestart(t *testing.T) {
	c := start(t, "--request-timeout=30s")
	leader, home := c.Leader(), c.Followers()[0]
	c.Followers()[1].Expect("CONFIG SET notify-keyspace-events Ex", "OK")
	const setting = "[notify-keyspace-events xE]"
	expectOn(c.Nodes, "CONFIG GET notify-keyspace-events", setting)

	conn := subscribeTo(t, home, expiredChannel)
	var keys, lines []string
	for i := range 300 {
		keys = append(keys, fmt.Sprint("k", i))
		lines = append(lines, fmt.Sprintf("SET k%d v PX %d", i, 100+5*i))
	}
	leader.Pipeline(lines...)
	heard := hear(t, conn, 20)
	leader.Kill()
	if heard = append(heard, hear(t, conn, len(keys)-len(heard))...); !slices.Equal(heard, keys) {
		t.Fatalf("heard %v", heard)
	}
	expectSilence(t, conn, home, expiredChannel)

	// Alone, home cannot learn what is committed, so it replays its log after the SUBSCRIBE came.
	c.KillAll()
	home.Start()
	conn = home.Dial()
	send(t, conn, "SUBSCRIBE "+expiredChannel)
	home.Expect("CONFIG GET notify* databases", "[databases 16]")
	c.StartAll()
	expectReply(t, conn, "[subscribe "+expiredChannel+" 1]")
	expectSilence(t, conn, home, expiredChannel)

	expectOn(c.Nodes, "CONFIG GET notify-keyspace-events", setting)
	leader.Expect("SET again v PX 1", "OK")
	expectReply(t, conn, "[message "+expiredChannel+" again]")
}

func TestSubscriberWhoseNodeSkipsMessagesIsDisconnected(t *testing.T) {
	c := startProxied(t, "--snapshot-bytes=4KiB")
	laggard := c.Followers()[0]
	others := c.Others(laggard)
	skipped, steady := subscribeTo(t, laggard, "news"), subscribeTo(t, others[0], "news")
	waiter := block(t, c, laggard, "BLPOP k 0")

	c.Isolate(harness.Reset, laggard)
	const entries = 50 // more than stay in the log behind a snapshot
	others[0].Expect("RPUSH k v", "1")
	for range entries {
		others[0].Int("PUBLISH news " + large)
	}
	expectOn(others, "SAVE", "OK")
	c.Heal()

	if v, err := skipped.Receive(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %.80s and %v, want the end of the connection", resptest.Format(v), err)
	}
	laggard.WaitLog("dropped a subscriber", "snapshot")
	expectReply(t, waiter, "[k v]") // a blocked client needs only the state
	hear(t, steady, entries)
	expectSilence(t, steady, laggard, "news")
}

func aQueuedUnsubscribeLosesNothingOnAFollower(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	conn := c.Followers()[0].Dial()
	send(t, conn, "HELLO 3")
	receive(t, conn)
	converse(t, conn, "SUBSCRIBE c", "[subscribe c 1]", "MULTI", "OK", "PUBLISH c m", "QUEUED", "UNSUBSCRIBE c", "QUEUED")
	send(t, conn, "EXEC")
	expectReply(t, conn, "[message c m]")
}
