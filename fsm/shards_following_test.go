package fsm_test

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

func (s testShard) beginFollowing(want string) {
	s.t.Helper()
	s.says("IMPORT BEGIN r old:6379 SLOTS "+s.state().Owned.String(), want)
}

func TestAShardFollowsOnlyForAToolThatKnowsItsSlots(t *testing.T) {
	testShard{fsmtest.New(start), t}.says("IMPORT BEGIN r old:6379 SLOTS 0-16383", "ERR syntax error")
	shards := newShards(t, 2, start)
	m := beginMove(shards[0], shards[1], slotsOf("a"))
	shards[0].beginFollowing("BUSY")
	m.freezeAndPrepare()
	m.handOver()

	s := shards[0]
	s.says("IMPORT BEGIN r old:6379", "ERR the cluster is sharded")
	s.says("IMPORT BEGIN r old:6379 SLOTS", "ERR syntax error")
	s.says("IMPORT BEGIN r old:6379 SLOTS 0-16383", "ERR slots have moved")
	s.beginFollowing("[mode following")
	s.says("IMPORT BEGIN late old:6379 FORCE REPLACES earlier SLOTS "+s.state().Owned.String(), "SEQUENCE")
	s.says("EXEC IMPORT APPLY r 1 | SET b 1 | SET c 1", "OK")
	for write, want := range map[string]string{"SET a 2": "MOVED", "MSET b 2 c 2": "CROSSSLOT", "MOVE b 1": "ERR MOVE is not allowed"} {
		s.says("EXEC IMPORT APPLY r 2 | INCR b | "+write, want)
	}
	s.says("GET b", "1")
}

func TestNothingEntersOrLeavesAShardThatFollows(t *testing.T) {
	shards := newShards(t, 2, start)
	moveSlots(shards[0], shards[1], slotsOf("a"))
	follower, other := shards[0], shards[1]
	follower.beginFollowing("[mode following")

	follower.refuses(follower.begin(2, slotsOf("b")), reply.Generic)
	follower.refuses(&shard.Enlist{Shard: shard.Shard{Group: "third"}}, reply.Generic)
	for _, step := range []shard.Step{&shard.Retire{}, &shard.Delist{ID: 2}} {
		expect(t, "the refusal", follower.step(step).Text, "ERR the cluster follows a source: first run tenure import --cut-over, or --abort")
	}
	follower.refuses(&shard.Deliver{From: 2, Feed: "b"}, reply.Busy)
	other.must(other.begin(1, slotsOf("a")))
	follower.refuses(attempt(other, follower).open(), reply.Generic)

	follower.says("IMPORT ABORT", "1")
	follower.must(attempt(other, follower).open())
}
