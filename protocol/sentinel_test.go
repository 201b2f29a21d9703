package protocol

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/protocol/internal/topology"
	"github.com/tenuredb/tenure/raftnode"
)

// threeNodes is n1's view of a cluster in which it has never heard from n3.
func threeNodes() *fakeNode {
	node := newFakeNode()
	node.status = raftnode.Status{ID: "n1", Voters: 3, AppliedIndex: 9, Members: []raftnode.MemberStatus{
		{ID: "n1", Voter: true, Reachable: true, Contact: raftnode.Contact{Clients: "a:1"}, AppliedIndex: 9},
		{ID: "n2", Voter: true, Reachable: true, Contact: raftnode.Contact{Clients: "b:2"}, AppliedIndex: 8},
		{ID: "n3", Voter: true},
	}}
	return node
}

func leads(id, addr string) raftnode.LeaderInfo {
	return raftnode.LeaderInfo{ID: id, Term: 4, Contact: raftnode.Contact{Clients: addr}, Up: true}
}

func expectParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %s\nwithout %s", got, part)
		}
	}
}

func TestSentinelDescribesTheNodesThatItKnows(t *testing.T) {
	node := threeNodes()
	node.leader.Store(leads("n2", "b:2"))
	c := start(t, Config{}, node).dial(t)
	const unknown = "-ERR No such master with that name"
	c.converse(
		"sentinel get-master-addr-by-name tenure", "*2 $1 b $1 2",
		"SENTINEL GET-MASTER-ADDR-BY-NAME mymaster", "*-1",
		"SENTINEL MASTER mymaster", unknown,
		"SENTINEL REPLICAS Tenure", unknown,
		"SENTINEL FAILOVER mymaster", unknown,
		"SENTINEL MYID", "$40 "+topology.HexID("n1"),
		"SENTINEL CKQUORUM tenure", "+OK 2 usable Sentinels. Quorum and failover authorization can be reached",
		"SENTINEL FAILOVER tenure", "+OK",
	)
	if got := node.requests(); got != "step down" {
		t.Errorf("the node was asked for %q", got)
	}
	c.do("HELLO 3")
	expectParts(t, c.do("SENTINEL MASTERS"), "*1 %10 $4 name $6 tenure $2 ip $1 b $4 port $1 2", "$5 flags $6 master",
		"$10 num-slaves $1 1 $19 num-other-sentinels $1 1 $6 quorum $1 2")
	expectParts(t, c.do("SENTINEL REPLICAS tenure"), "*1 %9 $4 name $3 a:1", "$2 ok $11 master-host $1 b $11 master-port $1 2")
	expectParts(t, c.do("SENTINEL SENTINELS tenure"), "*1 %5", "$5 runid $40 "+topology.HexID("n2"))
}

func TestSentinelHoldsAQuestionThroughAnElection(t *testing.T) {
	node := threeNodes()
	dead := leads("n2", "b:2")
	dead.Up = false
	node.leader.Store(dead)
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.send("SENTINEL GET-MASTER-ADDR-BY-NAME tenure\r\n")
	server.dial(t).converse("PING", "+PONG")
	node.leader.Store(leads("n1", "a:1"))
	c.expect("*2 $1 a $1 1")
}

func TestSentinelPortServesNoData(t *testing.T) {
	node := threeNodes()
	node.leader.Store(leads("n2", "b:2"))
	node.failWith("CLUSTERDOWN")
	c := start(t, Config{Sentinel: true}, node).dial(t)
	c.converse(
		"GET k", "-ERR unknown command 'GET', with args beginning with: 'k' ",
		"CONFIG GET", "-ERR unknown command 'CONFIG', with args beginning with: 'GET' ",
		"MULTI", "-ERR unknown command 'MULTI'",
		"ROLE", "*2 $8 sentinel *1 $6 tenure",
	)
	expectParts(t, c.do("HELLO"), "$4 mode $8 sentinel $7 modules")
	expectParts(t, c.do("INFO"), "redis_mode:sentinel", "master0:name=tenure,status=ok,address=b:2,slaves=1,sentinels=1")
	c.converse("PSUBSCRIBE *", "*3 $10 psubscribe $1 * :1")
	if node.subscribers != nil {
		t.Error("the sentinel hears what is published")
	}
}

func TestReplicasAreTheOtherNodesInReach(t *testing.T) {
	node := threeNodes()
	node.copies = raftnode.Copies{Here: true, Others: 1}
	c := start(t, Config{}, node).dial(t)
	c.converse(
		"ROLE", "*3 $6 master :9 *1 *3 $1 b $1 2 $1 8",
		"WAIT 1 0", ":1",
		"WAIT 2 1", ":1",
		"WAITAOF 1 1 0", "*2 :1 :1",
		"MULTI", "+OK", "WAIT 2 0", "+QUEUED", "EXEC", "*1 :1",
	)
	expectParts(t, c.do("INFO replication"), "connected_slaves:1 slave0:ip=b,port=2,state=online,offset=8,lag=0", "master_repl_offset:9")
}
