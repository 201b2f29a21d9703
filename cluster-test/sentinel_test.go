package clustertest

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

const masterAddr = "SENTINEL GET-MASTER-ADDR-BY-NAME tenure"

// spaced writes an address as Sentinel does.
func spaced(addr string) string { return strings.Replace(addr, ":", " ", 1) }

// described returns "host:port flags" for each node of a Sentinel's list, sorted.
func described(list reply.Value) (nodes []string) {
	for _, node := range list.Items {
		fields := map[string]string{}
		for pair := range slices.Chunk(node.Items, 2) {
			fields[pair[0].Text] = pair[1].Text
		}
		nodes = append(nodes, net.JoinHostPort(fields["ip"], fields["port"])+" "+fields["flags"])
	}
	slices.Sort(nodes)
	return nodes
}

func waitDescribed(c *harness.Cluster, n *harness.Node, line string, want ...string) {
	slices.Sort(want)
	c.WaitFor(fmt.Sprint(n, "> ", line, " to list ", want), func() error {
		if got := described(n.Do(line)); !slices.Equal(got, want) {
			return fmt.Errorf("it lists %v", got)
		}
		return nil
	})
}

func TestSentinelFollowsTheLeader(t *testing.T) {
	c := start(t, steadyLeader)
	old, a, b := c.Leader(), c.Followers()[0], c.Followers()[1]
	expectOn(c.Nodes, masterAddr, "["+spaced(old.Addr)+"]")
	waitDescribed(c, a, "SENTINEL MASTERS", old.Addr+" master")
	waitDescribed(c, a, "SENTINEL REPLICAS tenure", a.Addr+" slave", b.Addr+" slave")
	waitDescribed(c, a, "SENTINEL SENTINELS tenure", old.Addr+" sentinel", b.Addr+" sentinel")
	a.Expect("SENTINEL CKQUORUM tenure", "OK 3 usable Sentinels. Quorum and failover authorization can be reached")
	early := subscribeTo(t, a, "+switch-master")

	// No client can publish there, so the first message is the true one.
	const forged, refusal = "PUBLISH +switch-master forged", "ERR the channel '+switch-master' is reserved for Sentinel's events"
	converse(t, b.Dial(), forged, refusal, "MULTI", "OK", forged, refusal, "DISCARD", "OK",
		"EVAL return(redis.pcall('PUBLISH','+switch-master','forged')) 0", refusal)

	// A subscription that is made during the election must be in time for its result.
	old.Kill()
	late := subscribeTo(t, b, "+switch-master")
	next := c.Leader()
	for _, conn := range []*resptest.Conn{early, late} {
		expectReply(t, conn, "[message +switch-master tenure "+spaced(old.Addr)+" "+spaced(next.Addr)+"]")
	}
	last := c.Others(old, next)[0]
	expectOn(c.Live(), masterAddr, "["+spaced(next.Addr)+"]")
	waitDescribed(c, next, "SENTINEL SLAVES tenure", last.Addr+" slave", old.Addr+" s_down,slave,disconnected")

	next.Expect("SENTINEL FAILOVER tenure", "OK")
	expectReply(t, early, "[message +switch-master tenure "+spaced(next.Addr)+" "+spaced(last.Addr)+"]")

	// A node without a majority sends clients on, rather than to itself.
	next.Kill()
	waitReply(c, last, masterAddr, "nil")
	waitDescribed(c, last, "SENTINEL MASTERS", last.Addr+" s_down,master,disconnected")
	expectCode(t, last.Do("SENTINEL CKQUORUM tenure"), "NOQUORUM")
	expectCode(t, last.Do("SENTINEL FAILOVER tenure"), "NOGOODSLAVE")
}

func TestSentinelPortAndAdvertisedAddresses(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 2, Flags: []string{steadyLeader, "--master-name=sessions"}})
	ports := []string{harness.FreeAddr(t), harness.FreeAddr(t)}
	n1, n2 := c.Nodes[0], c.Nodes[1]
	n1.Flags = append(n1.Flags, "--sentinel-listen", ports[0], "--advertise", " one.example:1 ")
	n2.Flags = append(n2.Flags, "--sentinel-listen", ports[1], "--advertise", "[::2]:2", "--sentinel-advertise", "two.example:22")
	c.StartAll()
	elect(c, n1)

	var sentinels []*resptest.Conn
	_, port, _ := net.SplitHostPort(ports[0])
	for i, other := range []string{"two.example:22 sentinel", "one.example:" + port + " sentinel"} {
		conn, err := resptest.Dial(ports[i])
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		converse(t, conn, "SENTINEL GET-MASTER-ADDR-BY-NAME sessions", "[one.example 1]", masterAddr, "nil", "ROLE", "[sentinel [sessions]]")
		c.WaitFor("the other sentinel", func() error {
			send(t, conn, "SENTINEL SENTINELS sessions")
			if got := described(receive(t, conn)); !slices.Equal(got, []string{other}) {
				return fmt.Errorf("it lists %v, not %s", got, other)
			}
			return nil
		})
		converse(t, conn, "PSUBSCRIBE *", "[psubscribe * 1]")
		sentinels = append(sentinels, conn)
	}
	n1.Int("PUBLISH news not-for-sentinels")
	n1.Expect("SENTINEL FAILOVER sessions", "OK")
	for _, conn := range sentinels {
		expectReply(t, conn, "[pmessage * +switch-master sessions one.example 1 ::2 2]")
	}
}
