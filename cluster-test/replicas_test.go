package clustertest

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestWaitCountsOnlyNodesThatHoldTheWrite(t *testing.T) {
	c := startProxied(t, steadyLeader)
	leader, behind := c.Leader(), c.Followers()[0]
	for _, n := range c.Nodes {
		converse(t, n.Dial(), "SET k v", "OK", "WAIT 2 0", "2", "WAITAOF 1 2 0", "[1 2]", "WAITAOF 1 1 0", "[1 1]")
	}

	// This follower still answers, but the entry does not reach it.
	c.CutOneWay(harness.SmallOnly, leader, behind)
	conn := c.Others(leader, behind)[0].Dial()
	converse(t, conn, "SET k "+large, "OK", "WAIT 2 200", "1", "WAITAOF 0 2 200", "[1 1]")
	send(t, conn, "WAIT 2 0")
	c.Heal()
	expectReply(t, conn, "2")
}

func TestWaitOnAClusterOfOne(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, harness.Options{Nodes: 1}).Nodes[0]
	converse(t, n.Dial(), "SET k v", "OK", "WAIT 1 20", "0", "WAITAOF 1 0 0", "[1 0]")
}

func TestReadOnlyConnectionSeesItsOwnWrites(t *testing.T) {
	conn := start(t).Followers()[0].Dial()
	converse(t, conn, "READONLY", "OK")
	for i := 1; i <= 100; i++ {
		converse(t, conn, "INCR n", strconv.Itoa(i), "GET n", strconv.Itoa(i))
	}
}

func TestReadOnlyServesAMinorityAndHidesWhatIsOverdue(t *testing.T) {
	c := startProxied(t, quickErrors)
	leader, cut := c.Leader(), c.Followers()[0]
	leader.Expect("SET lasting old", "OK")
	leader.Expect(fmt.Sprint("SET brief v PX ", shortTTL.Milliseconds()), "OK")
	leader.Expect(fmt.Sprint("HSETEX h PX ", shortTTL.Milliseconds(), " FIELDS 1 f v"), "1")
	deadline := leader.Do("HPEXPIRETIME h FIELDS 1 f").Items[0].Int
	digest := c.WaitEqualDigests()
	c.Isolate(harness.Reset, cut)
	leader.Expect("SET lasting new", "OK")

	conn := cut.Dial()
	converse(t, conn, "READONLY", "OK", "MGET lasting brief", "[old v]", "HLEN h", "1")

	// These two have left READONLY again. Their reads time out while the keys fall due.
	reset, readWrite := cut.Dial(), cut.Dial()
	converse(t, reset, "READONLY", "OK", "RESET", "RESET")
	converse(t, readWrite, "READONLY", "OK", "GET lasting", "old", "READWRITE", "OK")
	send(t, reset, "GET lasting")
	send(t, readWrite, "GET lasting")

	waitPast(cut, deadline)
	converse(t, conn, "MGET lasting brief", "[old nil]", "HGETALL h", "[]", "DBSIZE", "1", "DEBUG DIGEST", digest)
	expectCode(t, receive(t, reset), "CLUSTERDOWN")
	expectCode(t, receive(t, readWrite), "CLUSTERDOWN")
}
