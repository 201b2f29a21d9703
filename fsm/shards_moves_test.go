package fsm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

func TestWhatTheSourceShowedAsGoneStaysGone(t *testing.T) {
	shards := newShards(t, 2, start)
	source, target := shards[0], shards[1]
	source.says("HSETEX a PX 10 FIELDS 1 f v", "1")
	m := beginMove(source, target, slotsOf("a"))
	source.Advance(40 * time.Millisecond)
	source.says("HGET a f", "nil")
	m.freezeAndPrepare()
	source.must(&shard.Release{Attempt: m.id.Number})

	target.Advance(5 * time.Millisecond)
	target.refuses(m.take(), reply.Busy)
	target.waits("HGET a f")
	target.Advance(35 * time.Millisecond)
	target.must(m.take())
	target.says("HGET a f", "nil")
}

func TestAMoveGoesNoFurtherThanTheClocksAllow(t *testing.T) {
	shards := newShards(t, 2, start)
	source, target := shards[0], shards[1]
	m := beginMove(source, target, slotsOf("a"))
	source.Now += shard.MaxClockOffset + 1
	source.must(&shard.Freeze{Attempt: m.id.Number})
	m.copyChanges()
	target.refuses(m.prepare(), reply.Busy)
	target.Now++
	target.must(m.prepare())
	source.Now += shard.MaxFreeze + 1
	source.refuses(&shard.Release{Attempt: m.id.Number}, reply.Busy)
}

func TestFrozenAndStagedKeysDoNotExpire(t *testing.T) {
	shards := newShards(t, 2, start)
	source, target := shards[0], shards[1]
	source.says("CONFIG SET notify-keyspace-events Ex", "OK")
	updateAll(shards)
	source.says("SET a 1 PX 10", "OK")
	source.says("SET b 1 PX 20", "OK")
	m := beginMove(source, target, slotsOf("a"))
	m.freezeAndPrepare()
	for _, s := range shards {
		s.Advance(time.Second / 2)
		s.DeleteOverdue()
	}
	m.handOver()
	target.DeleteOverdue()
	expect(t, "the source's events", fmt.Sprint(source.Messages), "[{__keyevent@0__:expired b false}]")
	expect(t, "the target's events", fmt.Sprint(target.Messages), "[{__keyevent@0__:expired a false}]")
}

func TestTokensRiseAcrossAMove(t *testing.T) {
	shards := newShards(t, 2, start)
	shards[0].says("LEASE RAISE 5000000000", "")
	shards[0].says("LEASE ACQUIRE a ada 1000", "5000000001")
	moveSlots(shards[0], shards[1], slotsOf("a"))
	shards[1].says("LEASE RENEW a ada 1000", "5000000001")
	shards[1].says("LEASE RELEASE a ada", "1")
	shards[1].says("LEASE ACQUIRE a bob 1000", "5000000002")
}

func TestKeysThatDoNotFitAreRefused(t *testing.T) {
	shards := newShards(t, 2, start)
	shards[1].MaxMemory = 1000
	shards[0].says("SETRANGE a 2000 x", "2001")
	m := beginMove(shards[0], shards[1], slotsOf("a"))
	shards[1].refuses(m.loads()[0], reply.OutOfMemory)
	expect(t, "what the target keeps", shards[1].Machine.Progress().Bytes, 0)
}

func TestAPauseHoldsBackFreezesAndDeliveries(t *testing.T) {
	shards := newShards(t, 2, start)
	s := shards[0]
	m := beginMove(s, shards[1], slotsOf("a"))
	s.must(&shard.Pause{Token: "one", Millis: 100})
	s.refuses(&shard.Pause{Token: "other", Millis: 100}, reply.Busy)
	s.refuses(&shard.Freeze{Attempt: m.id.Number}, reply.Busy)
	s.refuses(&shard.Deliver{From: 2, Feed: "b"}, reply.Busy)
	s.Now, shards[1].Now = start+100, start+100
	s.refuses(&shard.Resume{Token: "one"}, reply.Generic)
	s.refuses(&shard.Pause{Token: "one", Millis: 100}, reply.Generic)

	s.must(&shard.Pause{Token: "other", Millis: 100})
	s.must(&shard.Resume{Token: "other"})
	s.refuses(&shard.Pause{Token: "other", Millis: 100}, reply.Generic)
	m.freezeAndPrepare()
	for _, either := range shards {
		either.refuses(&shard.Pause{Token: "third", Millis: 100}, reply.Busy)
	}
}

func TestAFeedThatCannotTakeEntriesLeavesThemInTheOutbox(t *testing.T) {
	shards := newShards(t, 2, start)
	sender, owner := shards[0], shards[1]
	moveSlots(sender, owner, slotsOf("a"))
	owner.says("SET a string", "OK")
	sender.says("EXPIRY POLICY SET b FEED a", "OK")
	updateAll(shards)
	sender.says("SET b 1 PX 1", "OK")
	sender.Now += 2
	sender.DeleteOverdue()
	sender.deliver("a", owner)
	expect(t, "expiries in the outbox", sender.Machine.Progress().InOutboxes, 1)
	expect(t, "expiries for a full feed", sender.Machine.Progress().Held, 0)
	sender.refuses(&shard.Retire{}, reply.Generic)

	restored := testShard{fsmtest.New(owner.Now), t}
	restored.Do("BACKUP", "LOAD", "id", "0", backupOf(owner.Machine))
	restored.says("BACKUP COMMIT id", "OK")
	restored.says("SET b 1 PX 1", "OK")
	restored.Now += 2
	restored.DeleteOverdue()
	expect(t, "expiries that a restored copy holds", restored.Machine.Progress().Held, 1)
	stats := restored.Machine.Stats(restored.Now)
	expect(t, "those for an unfit key", fmt.Sprint(stats.UnfitExpiries, " ", stats.UnfitFeed), "1 a")
	expect(t, "those of the sender", sender.Machine.Stats(sender.Now).UnfitExpiries, 0)
	restored.says("DEL a", "1")
	expect(t, "those once it is deleted", restored.Machine.Stats(restored.Now).UnfitExpiries, 0)

	owner.says("DEL a", "1")
	sender.deliver("a", owner)
	owner.says("XLEN a", "1")
	expect(t, "expiries in the outbox", sender.Machine.Progress().InOutboxes, 0)
}

// isComparable reports whether a call of the workload depends only on what moves with the slots.
func isComparable(call command.Call) bool {
	if call.IsTransaction() {
		return !slices.ContainsFunc(call.Body.Calls, func(queued command.Call) bool { return !isComparable(queued) })
	}
	switch call.Spec.Name {
	case "dbsize", "keys", "scan", "flushall":
		return call.Guard == nil
	case "watch", "object|encoding", "object|idletime", "object|freq":
		return false
	}
	return len(call.Keys()) > 0 && !call.MayWait() && !call.Spec.Is(command.Scripted)
}

// All slots pass back and forth between two shards, with every kind of command between the steps. The replies must
// be those of a shard from which nothing moves.
func TestNoCommandCanTellThatItsKeysMove(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	w := newWorkload(1)
	w.index = 100
	still, shards := newShards(t, 1, w.now)[0], newShards(t, 2, w.now)
	owner, other := shards[0], shards[1]
	compare := func(call command.Call) {
		t.Helper()
		seed := w.Uint64()
		if got, want := runSeeded(owner, call, seed), runSeeded(still, call, seed); got != want {
			t.Fatalf("%.200q gives\n%.500s\nand not\n%.500s", call.Args, got, want)
		}
	}
	work := func() {
		t.Helper()
		for range 12 {
			if call := w.call(); isComparable(call) {
				compare(call)
			}
		}
		w.now += w.Int64N(4)
		for _, s := range []testShard{still, owner, other} {
			s.Now = w.now
			s.Commit(fsm.Entry{})
			if w.now%3 == 0 {
				s.DeleteOverdue()
			}
		}
		if w.oneIn(8) {
			s := shards[w.IntN(2)]
			restore(t, s.Machine, snapshot(s.Machine))
		}
	}
	sweep := func(s testShard) {
		for ; s.state().Sweeping; work() {
			s.must(&shard.Sweep{})
		}
	}
	for _, s := range []testShard{still, owner} {
		s.says("EXPIRY POLICY SET h IDLE 50 LIFETIME 200", "OK")
	}
	updateAll(shards)

	for range 30 {
		for i := range 3 { // a sweep takes a step for each name this long
			compare(parse([]string{"SET", fmt.Sprint(i, strings.Repeat("x", 1<<20)), "ballast"}))
		}
		owner.must(owner.begin(other.state().Self, slots.All()))
		if w.oneIn(4) {
			owner.must(&shard.Sweep{})
			work()
			owner.must(&shard.Cancel{Move: owner.state().Outgoing.Number})
			sweep(owner)
			continue
		}
		sweep(owner)
		m := attempt(owner, other)
		other.must(m.open())
		for range 4 {
			m.copyChanges()
			work()
		}
		m.freezeAndPrepare()
		m.handOver()
		owner, other = other, owner
		sweep(owner)
		expect(t, "the digest", owner.Machine.Digest(), still.Machine.Digest())
		expect(t, "the bytes", owner.Machine.Progress().Bytes, still.Machine.Progress().Bytes)
		expect(t, "the bytes that the source keeps", other.Machine.Progress().Bytes, 0)
	}
}

// runSeeded runs a call through the log, with random choices that do not depend on the shard's earlier entries.
func runSeeded(s testShard, call command.Call, seed uint64) string {
	return text(s.WritePipeline(fsm.Pipeline{Seed: seed, Calls: []command.Call{call}}).Replies)
}

func TestLateStepsOfAnOperatorTouchNoLaterMove(t *testing.T) {
	s := newShards(t, 2, start)[0]
	begin, cancel := s.begin(2, slotsOf("a")), &shard.Cancel{Move: 1}
	s.must(begin)
	s.must(cancel)
	s.sweep()
	s.refuses(begin, reply.Busy)
	s.must(s.begin(2, slotsOf("b")))
	s.must(cancel)
	expect(t, "the later move goes on", s.state().IsMoving(slotsOf("b"), 2), true)
}

func TestAShardThatHasLostAMoveIsFoundOut(t *testing.T) {
	shards := newShards(t, 2, start)
	source, target := shards[0], shards[1]
	source.says("SET a old", "OK")
	oldSource, oldTarget, oldCopy := source.state(), target.state(), source.Machine.Fork()
	m := beginMove(source, target, slotsOf("a"))
	m.freezeAndPrepare()
	source.must(&shard.Release{Attempt: m.id.Number})
	expect(t, "between the release and the take", target.state().Disputed(source.state().Map).String(), "")
	target.must(m.take())
	expect(t, "after the move", source.state().Disputed(oldTarget.Map).Union(target.state().Disputed(oldSource.Map)).String(), "")
	expect(t, "an old source", oldSource.Disputed(target.state().Map).String(), "15495")
	expect(t, "an old target", oldTarget.Disputed(source.state().Map).String(), "15495")

	source.Machine, source.Log = oldCopy, source.Log[:oldCopy.Progress().Index-1]
	source.says("GET a", "old")
	source.must(&shard.Learn{Map: target.state().Map})
	source.says("GET a", "MOVED 15495 s2:6379")
	expect(t, "once it has heard", source.state().Disputed(target.state().Map).String(), "15495")
	target.sweep()
	target.must(target.begin(1, slotsOf("a")))
	source.refuses(attempt(target, source).open(), reply.Generic)
}

func TestTheLeaderAllowsForKeysThatAnEntryTakesOn(t *testing.T) {
	shards := newShards(t, 2, start)
	shards[0].says("SADD {a}set"+manyFields(), "")
	m := beginMove(shards[0], shards[1], slotsOf("a"))
	m.freezeAndPrepare()
	shards[0].must(&shard.Release{Attempt: m.id.Number})
	p := pipeline("SUNIONSTORE {a}copy {a}set")
	p.Calls = slices.Insert(p.Calls, 0, command.ShardStep(shard.Encode(m.take())))
	e := fsm.Entry{Term: 1, Time: start, Limits: limits, Batches: []fsm.Batch{{Pipelines: []fsm.Pipeline{p}}}}
	_, work, _ := shards[1].Machine.Measure(e)
	if estimate := shards[1].Machine.Estimate(e); estimate < work {
		t.Errorf("the entry takes %d of work, and is estimated at %d", work, estimate)
	}
}
