package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// A testShard is a shard whose steps a test takes itself.
type testShard struct {
	*fsmtest.Driver
	t *testing.T
}

// newShards returns so many shards, of which the first has every slot. Clients reach s1 at s1:6379, and so on.
func newShards(t *testing.T, count int, now int64) (shards []testShard) {
	t.Helper()
	for i := range count {
		name := fmt.Sprint("s", i+1)
		described := shard.Shard{Name: name, Group: name, Revision: 1, Members: []shard.Member{{ID: "n1", Addr: name + ":6379", Leads: true}}}
		shards = append(shards, testShard{fsmtest.New(now), t})
		shards[i].Runner = plainRunner{}
		if i == 0 {
			shards[0].must(&shard.Init{Cluster: "test", Self: described})
		} else {
			shards[0].must(&shard.Enlist{Shard: described})
		}
	}
	updateAll(shards)
	return shards
}

// updateAll gives the others what the first shard keeps.
func updateAll(shards []testShard) {
	for i, s := range shards[1:] {
		adoption := shards[0].Machine.Adoption()
		adoption.To = shard.ID(i + 2)
		s.must(&adoption)
	}
}

func (s testShard) state() *shard.State { return s.Machine.Shard() }

func (s testShard) step(step shard.Step) reply.Value {
	return s.Run(command.ShardStep(shard.Encode(step)))
}

func (s testShard) must(step shard.Step) uint64 {
	s.t.Helper()
	value := s.step(step)
	if value.IsError() {
		s.t.Fatalf("%T: %s", step, value.Text)
	}
	return uint64(value.Int)
}

func (s testShard) refuses(step shard.Step, code reply.Code) {
	s.t.Helper()
	expect(s.t, fmt.Sprintf("the code for %T", step), s.step(step).Code(), code)
}

// says runs a command, and compares the beginning of its reply.
func (s testShard) says(line, want string) {
	s.t.Helper()
	if got := text([]reply.Value{s.Run(parse(strings.Fields(line)))}); !strings.HasPrefix(got, want) {
		s.t.Errorf("%s: got %s, want %s", line, got, want)
	}
}

// waits checks that a pipeline is deferred at a command, as a write and, if it is one, as a read.
func (s testShard) waits(line string) {
	s.t.Helper()
	answer := s.Write(pipeline("TIME", line, "TIME").Calls...)
	expect(s.t, line+": the deferral", answer.Deferred, command.UntilMoved)
	expect(s.t, line+": the replies", len(answer.Replies), 1)
	if p := pipeline(line); !p.Calls[0].IsLogged() {
		_, err := s.Machine.Answer(fsm.Query{Pipeline: p, Limits: limits}, command.Unlimited)
		expect(s.t, line+": the read", err, fsm.ErrFrozen)
	}
}

func (s testShard) begin(to shard.ID, moving slots.Set) shard.Step {
	return &shard.Begin{Number: s.state().Attempts + 1, To: to, Slots: moving}
}

func (s testShard) sweep() {
	for s.state().Sweeping {
		s.must(&shard.Sweep{})
	}
}

// deliver takes what the shard holds for a feed to that feed's owner.
func (s testShard) deliver(feed string, owner testShard) {
	if delivery, held := s.Machine.Delivery(feed); held {
		s.must(&shard.Acknowledge{Feed: feed, Last: owner.must(&delivery)})
	}
}

// A testMove makes the steps of one attempt at a move.
type testMove struct {
	source, target testShard
	id             shard.Attempt
	out            shard.Outgoing
	copied         fsm.MovingKeys
	batches        uint64
}

func slotsOf(keys ...string) (set slots.Set) {
	for _, key := range keys {
		set.Add(slots.Range{First: slots.Of(key), Last: slots.Of(key)})
	}
	return set
}

// attempt returns the one that the source is making.
func attempt(source, target testShard) *testMove {
	out := source.state().Outgoing
	return &testMove{source: source, target: target, out: *out, id: shard.Attempt{From: source.state().Self, Number: out.Attempt}}
}

// beginMove takes a move as far as the target's Open.
func beginMove(source, target testShard, moving slots.Set) *testMove {
	source.must(source.begin(target.state().Self, moving))
	source.sweep()
	m := attempt(source, target)
	target.must(m.open())
	return m
}

func (m *testMove) open() shard.Step {
	return &shard.Open{Attempt: m.id, Slots: m.out.Slots, Epoch: m.out.Epoch}
}

func (m *testMove) loads() (steps []shard.Step) {
	keys := m.source.Machine.MovingKeys()
	for changes := range keys.ChangesSince(m.copied) {
		steps = append(steps, &shard.Load{Attempt: m.id, Number: m.batches, Changes: changes})
		m.batches++
	}
	m.copied = keys
	return steps
}

func (m *testMove) prepare() shard.Step {
	return &shard.Prepare{Attempt: m.id, Batches: m.batches, FrozenAt: m.copied.Shard.Outgoing.Since, LastToken: m.copied.LastToken, Receipts: m.copied.Receipts}
}

func (m *testMove) take() shard.Step {
	return &shard.Take{Attempt: m.id, NotBefore: m.source.state().Outgoing.Since, Slot: m.out.Slots.Ranges()[0].First, Epoch: m.out.Epoch}
}

func (m *testMove) copyChanges() {
	for _, load := range m.loads() {
		m.target.must(load)
	}
}

func (m *testMove) freezeAndPrepare() {
	m.source.must(&shard.Freeze{Attempt: m.id.Number})
	m.copyChanges()
	m.target.must(m.prepare())
}

// handOver leaves the target to sweep.
func (m *testMove) handOver() {
	m.source.must(&shard.Release{Attempt: m.id.Number})
	m.target.must(m.take())
	m.source.must(&shard.Finish{Attempt: m.id.Number})
}

func moveSlots(source, target testShard, moving slots.Set) {
	m := beginMove(source, target, moving)
	m.freezeAndPrepare()
	m.handOver()
	target.sweep()
}
