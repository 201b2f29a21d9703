package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/internal/topology"
	"github.com/tenuredb/tenure/raftnode"
)

// The keys "b" and "f" are in the slots 3300 and 3168, which are the first shard's. The key "a" is the second's.
const (
	movedA    = "-MOVED 15495 b1:6379"
	crossSlot = "-CROSSSLOT Keys in request don't hash to the same slot"
)

// newShardNode returns the leader of the first of two shards. Its state machine does not know of them.
func newShardNode() *fakeNode {
	n := newFakeNode()
	n.status = raftnode.Status{ID: "n1", Name: "n1", Leader: "n1", Ready: true}
	for i, name := range []string{"n1", "n2", "n3"} {
		n.status.Members = append(n.status.Members, raftnode.MemberStatus{
			ID: name, Addr: name + ":7379", Contact: raftnode.Contact{Clients: name + ":6379"}, Voter: true, Reachable: i < 2,
		})
	}
	n.leader.Store(raftnode.LeaderInfo{ID: "n1", Up: true})
	n.shard.Store(&shard.State{Self: 1, Map: shard.NewMap(1), Roster: shard.Roster{Shards: []shard.Shard{
		{ID: 1, Name: "s1", Members: []shard.Member{{ID: "n3", Addr: "n3:6379", Leads: true, Healthy: true}}},
		{ID: 2, Name: "s2", Members: []shard.Member{{ID: "b1", Addr: "b1:6379", PeerAddr: "b1:7379", Leads: true, Healthy: true}}},
	}}})
	n.give(slots.Range{First: 8192, Last: 16383}, 2)
	return n
}

func (n *fakeNode) changeShard(change func(*shard.State)) {
	next := *n.Shard()
	change(&next)
	next.Owned = next.Map.Slots(next.Self)
	n.shard.Store(&next)
}

func (n *fakeNode) give(r slots.Range, to shard.ID) {
	n.changeShard(func(s *shard.State) {
		s.Map = s.Map.With(slots.SetOf(r), shard.Claim{Owner: to, Epoch: s.Map.Epoch() + 1})
	})
}

func (c *testClient) expectWithin(line string, parts ...string) {
	c.tb.Helper()
	got := c.do(line)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			c.tb.Errorf("%s\n got %s\nwant %s within it", line, got, part)
		}
	}
}

func TestWithoutShardsClusterIsOneCommand(t *testing.T) {
	const disabled = "-ERR This instance has cluster support disabled"
	c := start(t, Config{}, newFakeNode()).dial(t)
	for _, args := range []string{"SLOTS", "SLOTS x", "HELP", "nope", "MEET a 1", "KEYSLOT", "COUNTKEYSINSLOT 1", "GETKEYSINSLOT 1 1"} {
		c.converse("CLUSTER "+args, disabled, "MULTI", "+OK", "CLUSTER "+args, "+QUEUED", "EXEC", "*1 "+disabled)
	}
	c.converse(
		"CLUSTER", "-ERR wrong number of arguments for 'cluster' command",
		"ASKING", "-ERR unknown command 'ASKING'",
		"ACL SETUSER u on nopass +@all -@admin -cluster +cluster|replicas +cluster|nope", "+OK",
		"ACL DRYRUN u CLUSTER nope", "+OK",
		"AUTH u x", "+OK",
		"CLUSTER REPLICAS", disabled,
		"CLUSTER SLOTS", "-NOPERM User u has no permissions to run the 'cluster' command",
	)
}

func TestANodeListsItsOwnShardAsItKnowsIt(t *testing.T) {
	node := newShardNode()
	c := start(t, Config{}, node).dial(t)
	n1, n2, b1 := topology.HexID("n1"), topology.HexID("n2"), topology.HexID("b1")
	c.converse(
		"CLUSTER MYID", "$40 "+n1,
		"CLUSTER SLOTS", fmt.Sprintf("*2 *4 :0 :8191 *4 $2 n1 :6379 $40 %s *0 *4 $2 n2 :6379 $40 %s *0 *3 :8192 :16383 *4 $2 b1 :6379 $40 %s *0", n1, n2, b1),
	)
	node.leader.Store(raftnode.LeaderInfo{ID: "n2", Up: true})
	c.expectWithin("CLUSTER NODES", n2+" n2:6379@7379 master - ", n1+" n1:6379@7379 myself,slave "+n2)
	c.expectWithin("CLUSTER INFO", "cluster_state:ok", "cluster_known_nodes:3")
	node.leader.Store(raftnode.LeaderInfo{ID: "n2"})
	c.expectWithin("CLUSTER INFO", "cluster_state:fail", "cluster_slots_fail:8192")
}

func TestAShardAnswersAsRedisCluster(t *testing.T) {
	node := newShardNode()
	c := start(t, Config{}, node).dial(t)
	c.converse(
		"CLUSTER KEYSLOT x{a}", ":15495",
		"CLUSTER SLOTS x", "-ERR wrong number of arguments for 'cluster|slots' command",
		"CLUSTER nope", "-ERR unknown subcommand 'nope'. Try CLUSTER HELP.",
		"ASKING", "+OK",
		"SELECT 0", "+OK",
		"SELECT 1", "-ERR SELECT is not allowed in cluster mode",
		"SELECT 99", "-ERR SELECT is not allowed in cluster mode",
		"SELECT x", "-ERR value is not an integer or out of range",
		"CONFIG GET cluster-enabled", "*2 $15 cluster-enabled $3 yes",
		"CONFIG GET databases", "*2 $9 databases $1 1",
		"READONLY", "+OK",
	)
	c.expectWithin("CLIENT INFO", " flags=N ")
	c.expectWithin("HELLO", "mode $7 cluster $4 role $6 master")
	for _, change := range []string{"meet a 1", "SETSLOT 1 STABLE", "ADDSLOTS 1", "FAILOVER", "MIGRATION"} {
		c.expectWithin("CLUSTER "+change, "-ERR", "tenure shard")
	}
	c.expectWithin("INFO", "redis_mode:cluster", "cluster_enabled:1", "shard_name:s1", "shard_slots:8192", "shard_move_stage:none")
	node.changeShard(func(s *shard.State) {
		s.Outgoing = &shard.Outgoing{To: 2, Slots: slots.SetOf(slots.Range{First: 1, Last: 5}), Phase: shard.Frozen}
	})
	c.expectWithin("INFO cluster", "shard_move_stage:frozen shard_move_peer:s2 shard_move_slots:5")
}

func TestTheKeysOfASlot(t *testing.T) {
	start(t, Config{}, newShardNode()).dial(t).converse(
		"MSET b 1 {b}2 2 f 3", "+OK",
		"CLUSTER COUNTKEYSINSLOT 3300", ":2",
		"CLUSTER GETKEYSINSLOT 3168 5", "*1 $1 f",
		"CLUSTER GETKEYSINSLOT 3168 0", "*0",
		"CLUSTER COUNTKEYSINSLOT 16384", "-ERR Invalid slot",
		"CLUSTER GETKEYSINSLOT -1 1", "-ERR Invalid slot or number of keys",
		"CLUSTER GETKEYSINSLOT 1 -1", "-ERR Invalid slot or number of keys",
		"ACL SETUSER u on nopass +@all ~b", "+OK",
		"AUTH u x", "+OK",
		"CLUSTER COUNTKEYSINSLOT 3168", ":1",
		"CLUSTER GETKEYSINSLOT 3168 5", "-NOPERM No permissions to access a key",
	)
}

func TestAShardRefusesToQueueWhatItDoesNotServe(t *testing.T) {
	const aborted = "-EXECABORT Transaction discarded because of previous errors."
	node := newShardNode()
	c := start(t, Config{}, node).dial(t)
	c.converse(
		"MULTI", "+OK", "SET b 1", "+QUEUED", "SET a 1", movedA, "EXEC", aborted,
		"MULTI", "+OK", "MGET b f", crossSlot, "EXEC", aborted,
		"MULTI", "+OK", "GET b", "+QUEUED", "PING", "+QUEUED", "EXEC", "*2 $-1 +PONG",
	)
	node.changeShard(func(s *shard.State) {
		s.Incoming = &shard.Incoming{Slots: slots.SetOf(slots.Range{First: 15495, Last: 15495})}
	})
	c.converse("MULTI", "+OK", "GET a", "+QUEUED") // this node may not have heard yet that the slot has come
}

func TestRedirectionsLeaveNoWatchBehind(t *testing.T) {
	for _, code := range []reply.Code{reply.Moved, reply.CrossSlot} {
		node := newShardNode()
		c := start(t, Config{}, node).dial(t)
		refusal := fmt.Sprintf("-%s for the test", code)
		node.failWith(string(code))
		c.converse("WATCH a", refusal)
		node.failWith("")
		c.converse("MULTI", "+OK", "SET b 1", "+QUEUED", "EXEC", "*1 +OK", "WATCH b", "+OK", "SET b 2", "+OK")
		node.failWith(string(code))
		c.converse("MULTI", "+OK", "SET b 3", "+QUEUED", "EXEC", refusal)
		node.failWith("")
		c.converse("MULTI", "+OK", "SET b 4", "+QUEUED", "EXEC", "*1 +OK")
	}
}

func TestShardChannelsFollowTheirSlots(t *testing.T) {
	node := newShardNode()
	server := start(t, Config{}, node)
	subscriber, other := server.dial(t), server.dial(t)
	subscriber.converse(
		"SSUBSCRIBE a", movedA,
		"SSUBSCRIBE b f", crossSlot,
		"SUNSUBSCRIBE a", "*3 $12 sunsubscribe $1 a :0",
		"SSUBSCRIBE b", "*3 $10 ssubscribe $1 b :1",
		"SSUBSCRIBE f", "*3 $10 ssubscribe $1 f :2",
		"SUBSCRIBE b", "*3 $9 subscribe $1 b :1",
	)
	other.converse("SPUBLISH b last", ":1")
	node.give(slots.Range{First: 3300, Last: 3300}, 2)
	subscriber.expect("*3 $8 smessage $1 b $4 last", "*3 $12 sunsubscribe $1 b :1")
	other.converse("PUBSUB SHARDCHANNELS", "*1 $1 f", "PUBSUB CHANNELS", "*1 $1 b")
	other.expectWithin("CLIENT LIST", " sub=1 psub=0 ssub=1 ")
}

func TestASubscriptionEndsIfItsSlotDoesNotComeAfterAll(t *testing.T) {
	node := newShardNode()
	c := start(t, Config{}, node).dial(t)
	coming := slots.SetOf(slots.Range{First: 15495, Last: 15495})
	node.changeShard(func(s *shard.State) { s.Incoming = &shard.Incoming{Slots: coming} })
	c.converse("SSUBSCRIBE a", movedA)
	node.changeShard(func(s *shard.State) { s.Incoming = &shard.Incoming{Slots: coming, Prepared: true} })
	c.converse("SSUBSCRIBE a", "*3 $10 ssubscribe $1 a :1")
	node.changeShard(func(s *shard.State) { s.Incoming = nil })
	c.expect("*3 $12 sunsubscribe $1 a :0")
}

func TestOnlyALeaderCountsSubscribersOnceSlotsAreDivided(t *testing.T) {
	node := newShardNode()
	node.status.Leader = "n2"
	server := start(t, Config{}, node)
	server.dial(t).do("SUBSCRIBE news")
	c := server.dial(t)
	c.converse("PUBSUB NUMSUB news", "*2 $4 news :0", "PUBSUB CHANNELS", "*0", "PUBLISH news x", ":1")
	node.give(slots.Range{First: 0, Last: 16383}, 1)
	c.converse(
		"PUBSUB NUMSUB news", "*2 $4 news :1",
		"READONLY", "+OK", "PUBSUB NUMSUB news", "*2 $4 news :0",
		"READWRITE", "+OK", "PUBSUB NUMSUB news", "*2 $4 news :1",
	)
}

func TestShardChecksItsArguments(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.converse(
		"SHARD INIT a b", "-ERR unknown subcommand or wrong number of arguments for 'INIT'. Try SHARD HELP.",
		"SHARD REMOVE s2 GENTLY", "-ERR syntax error",
		"SHARD PAUSE token 0", "-ERR value is not an integer or out of range",
		"MULTI", "+OK", "SHARD INIT", "-ERR Command not allowed inside a transaction", "DISCARD", "+OK",
	)
	c.expectWithin("SHARD MOVE 16384 s2", "-ERR", "16384")
}

func TestOnlyANodeMayTakeAStep(t *testing.T) {
	const refusal = "-ERR only a node may send 'shard|step'"
	node := newShardNode()
	start(t, Config{}, node).dial(t).converse(
		"SHARD STEP x", refusal,
		"MULTI", "+OK", "shard step x", refusal, "EXEC", "-EXECABORT Transaction discarded because of previous errors.",
	)
	if given := node.pipelines(); len(given) > 0 {
		t.Errorf("the node was given %q", given)
	}
}
