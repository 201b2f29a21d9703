package topology

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/resptest"
)

// example has three shards, of which the last has no slots.
func example(self shard.ID, local Local) Topology {
	owners := shard.NewMap(1).
		With(slots.SetOf(slots.Range{First: 5, Last: 9}), shard.Claim{Owner: 2, Epoch: 7}).
		With(slots.SetOf(slots.Range{First: 10, Last: 10}, slots.Range{First: 99, Last: 99}), shard.Claim{Owner: 2, Epoch: 8})
	return New(&shard.State{Self: self, Map: owners, Owned: owners.Slots(self), Roster: shard.Roster{Shards: []shard.Shard{
		{ID: 1, Members: []shard.Member{{ID: "a1", Addr: "a:1", PeerAddr: "a:11", Leads: true}}},
		{ID: 2, Members: []shard.Member{
			{ID: "b1", Addr: "b:1", PeerAddr: "b:11", Healthy: true},
			{ID: "b2", Addr: "b:2", PeerAddr: "b:12"},
			{ID: "b3", Addr: "[::1]:3", PeerAddr: "[::1]:13", Leads: true, Healthy: true},
		}},
		{ID: 3, Members: []shard.Member{{ID: "c1", Addr: "c:1", PeerAddr: "c:11", Healthy: true}}},
	}}}, local)
}

// onA2 is what a node of the first shard knows, which has yet to become a voter.
var onA2 = Local{Self: "a2", HasLeader: true, Members: []shard.Member{
	{ID: "a1", Addr: "a:1", PeerAddr: "a:11", Leads: true, Healthy: true},
	{ID: "a2", Addr: "a:2", PeerAddr: "a:12"},
	{ID: "a3", Healthy: true}, // its address is not known
}}

// show puts the names of the nodes in the place of their IDs.
func show(v reply.Value) string {
	text := resptest.Format(v)
	if v.Kind == reply.KindVerbatim {
		text = v.Text
	}
	for name := range strings.FieldsSeq("a1 a2 b1 b3 c1 d1") {
		text = strings.ReplaceAll(text, HexID(name), name)
	}
	return text
}

func expect(t *testing.T, got reply.Value, parts ...string) {
	t.Helper()
	if want := strings.Join(parts, ""); show(got) != want {
		t.Errorf("got\n%s\nwant\n%s", show(got), want)
	}
}

func TestNodes(t *testing.T) {
	expect(t, example(1, onA2).Nodes(),
		"a1 a:1@11 master - 0 0 1 connected 0-4 11-98 100-16383\n",
		"a2 a:2@12 myself,slave a1 0 0 1 connected\n",
		"b3 ::1:3@13 master - 0 0 8 connected 5-10 99\n",
		"b1 b:1@11 slave b3 0 0 8 connected\n",
		"c1 c:1@11 master - 0 0 0 connected\n")
}

func TestSlotsAreInOrder(t *testing.T) {
	const a, b = "[a 1 a1 []] [a 2 a2 []]", "[::1 3 b3 []] [b 1 b1 []]"
	expect(t, example(1, onA2).Slots(), "[[0 4 ", a, "] [5 10 ", b, "] [11 98 ", a, "] [99 99 ", b, "] [100 16383 ", a, "]]")
}

func TestShards(t *testing.T) {
	listed := example(1, onA2).Shards().Items
	expect(t, listed[1], "[slots [5 10 99 99] nodes [",
		"[id b3 port 3 ip ::1 endpoint ::1 role master replication-offset 0 health online] ",
		"[id b1 port 1 ip b endpoint b role replica replication-offset 0 health online]]]")
	expect(t, listed[2], "[slots [] nodes [[id c1 port 1 ip c endpoint c role master replication-offset 0 health online]]]")
}

func TestReplicas(t *testing.T) {
	topology := example(1, onA2)
	expect(t, topology.Replicas(HexID("b3")), "[b1 b:1@11 slave b3 0 0 8 connected]")
	expect(t, topology.Replicas(HexID("b1")), "ERR The specified node is not a master")
	expect(t, topology.Replicas("x"), "ERR Unknown node x")
}

func TestANodeOfARemovedShardStillListsItself(t *testing.T) {
	topology := example(4, Local{Self: "d1", HasLeader: true, Members: []shard.Member{{ID: "d1", Addr: "d:1", Leads: true}}})
	if nodes := show(topology.Nodes()); !strings.HasSuffix(nodes, "d1 d:1@0 myself,master - 0 0 0 connected\n") {
		t.Errorf("the nodes are\n%s", nodes)
	}
	if info := show(topology.Info()); !strings.Contains(info, "cluster_known_nodes:5\r\ncluster_size:2\r\ncluster_current_epoch:8\r\n") {
		t.Errorf("the figures are\n%s", info)
	}
}
