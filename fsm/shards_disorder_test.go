package fsm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// A disorder moves slots among three shards, over a network that repeats steps, and delays them without limit.
type disorder struct {
	*rand.Rand
	t      *testing.T
	shards []testShard
	moves  map[shard.ID]*testMove // by source
	// pending are the steps that have been sent. Each may yet arrive, and arrive again.
	pending []sentStep

	counters map[string]int
	expiries []int // how many keys each shard has been given to expire
}

type sentStep struct {
	to   testShard
	step shard.Step
}

const disorderFeed = "feed"

var disorderKeys = []string{"a", "b", "c", "d", disorderFeed}

// stayingTag returns the hash tag of the keys that expire on a shard. Its slot never moves, so their order is known.
func stayingTag(i int) string { return fmt.Sprintf("{stays%d}", i) }

func newDisorder(t *testing.T, seed uint64) *disorder {
	t.Helper()
	d := &disorder{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, shards: newShards(t, 3, start),
		moves: map[shard.ID]*testMove{}, counters: map[string]int{}, expiries: make([]int, 3),
	}
	d.shards[0].says("EXPIRY POLICY SET {stays FEED "+disorderFeed, "OK")
	updateAll(d.shards)
	for i, s := range d.shards[1:] {
		moveSlots(d.shards[0], s, slotsOf(stayingTag(i+1)))
	}
	return d
}

func (d *disorder) send(to testShard, steps ...shard.Step) {
	for _, step := range steps {
		d.pending = append(d.pending, sentStep{to, step})
	}
}

// arrive applies a step that has been sent. Mostly that is a recent one, which then leaves the network.
func (d *disorder) arrive() {
	if len(d.pending) == 0 {
		return
	}
	i := max(0, len(d.pending)-1-d.IntN(3))
	if d.IntN(4) == 0 {
		i = d.IntN(len(d.pending))
	}
	sent := d.pending[i]
	d.pending = slices.Delete(d.pending, i, i+1)
	if d.IntN(3) == 0 {
		d.pending = slices.Insert(d.pending, 0, sent)
	}
	value := sent.to.step(sent.step)
	if delivery, is := sent.step.(*shard.Deliver); is && !value.IsError() {
		d.send(d.shards[delivery.From-1], &shard.Acknowledge{Feed: disorderFeed, Last: uint64(value.Int)})
	}
}

// drive sends what a shard's leader would send next. It sees the other shard's state, in the place of replies.
func (d *disorder) drive(s testShard) {
	state := s.state()
	switch {
	case state.Sweeping:
		d.send(s, &shard.Sweep{})
	case state.Incoming != nil && !d.shards[state.Incoming.From-1].state().IsAttempting(state.Incoming.Number):
		d.send(s, &shard.Drop{Attempt: state.Incoming.Attempt})
	case state.Outgoing != nil:
		d.driveMove(s, d.shards[state.Outgoing.To-1])
	}
	if delivery, held := s.Machine.Delivery(disorderFeed); held && !state.Owned.HasKey(disorderFeed) {
		d.send(d.shards[state.Map.At(slots.Of(disorderFeed)).Owner-1], &delivery)
	}
}

func (d *disorder) driveMove(source, target testShard) {
	out, m := source.state().Outgoing, d.moves[source.state().Self]
	if m == nil || m.id.Number != out.Attempt {
		m = attempt(source, target)
		d.moves[m.id.From] = m
	}
	switch in := target.state(); {
	case out.Phase == shard.Released && in.Map.At(out.Slots.Ranges()[0].First).Epoch >= out.Epoch:
		d.send(source, &shard.Finish{Attempt: out.Attempt})
	case out.Phase == shard.Released:
		d.send(target, m.take())
	case in.Outgoing != nil:
		d.send(source, &shard.Cancel{Move: out.Number})
	case !in.IsReceiving(m.id):
		d.send(target, m.open())
	case in.Incoming.Batches < m.batches && d.IntN(4) > 0: // they are on their way
	case in.Incoming.Batches < m.batches:
		d.send(source, &shard.Restart{})
	case in.IsPrepared():
		d.send(source, &shard.Release{Attempt: out.Attempt})
	case m.copied.Shard.IsFrozen():
		d.send(target, m.prepare())
	default:
		d.send(source, &shard.Freeze{Attempt: out.Attempt})
		d.send(target, m.loads()...)
	}
}

// play makes one random thing happen.
func (d *disorder) play() {
	i, key := d.IntN(3), disorderKeys[d.IntN(len(disorderKeys))]
	s, other := d.shards[i], d.shards[(i+1+d.IntN(2))%3]
	switch n := d.IntN(100); {
	case n < 40:
		d.arrive()
	case n < 75:
		d.drive(s)
	case n < 82 && s.state().Owned.HasKey(key):
		s.step(s.begin(other.state().Self, slotsOf(key)))
	case n < 88 && key != disorderFeed && s.state().Serves(key):
		d.counters[key]++
		s.says("INCR "+key, strconv.Itoa(d.counters[key]))
	case n < 93:
		s.says(fmt.Sprintf("SET %s%d v PX 1", stayingTag(i), d.expiries[i]), "OK")
		d.expiries[i]++
		d.tick()
	case n < 97:
		d.send(s, &shard.Learn{Map: other.state().Map})
	case n < 98:
		restore(d.t, s.Machine, snapshot(s.Machine))
	case n < 99 && d.IntN(3) == 0 && s.state().Outgoing != nil:
		d.send(s, []shard.Step{&shard.Restart{}, &shard.Cancel{Move: s.state().Outgoing.Number}}[d.IntN(2)])
	}
	for _, key := range disorderKeys {
		owners := slices.DeleteFunc(slices.Clone(d.shards), func(s testShard) bool { return !s.state().Owned.HasKey(key) })
		if len(owners) > 1 {
			d.t.Fatalf("the slot of %s has %d owners", key, len(owners))
		}
	}
}

func (d *disorder) tick() {
	for _, s := range d.shards {
		s.Now += 2
		s.DeleteOverdue()
	}
}

// settle drives all moves and deliveries to their ends.
func (d *disorder) settle() {
	isRestless := func(s testShard) bool { return s.state().IsBusy() || len(s.Machine.Ledger().Outboxes) > 0 }
	for round := 0; slices.ContainsFunc(d.shards, isRestless) || len(d.pending) > 0; round++ {
		if round == 10_000 {
			d.t.Fatal("the shards do not settle")
		}
		for i, s := range d.shards {
			s.must(&shard.Learn{Map: d.shards[(i+1)%3].state().Map})
			if s.state().IsFrozen() && s.Now > s.state().Outgoing.Since+shard.MaxFreeze {
				s.must(&shard.Restart{})
			}
			d.drive(s)
		}
		for len(d.pending) > 0 {
			d.arrive()
		}
		d.tick()
	}
}

func (d *disorder) owner(key string) testShard {
	return d.shards[slices.IndexFunc(d.shards, func(s testShard) bool { return s.state().Serves(key) })]
}

func TestStepsMayComeInAnyOrderAndAnyNumberOfTimes(t *testing.T) {
	var epochs uint64
	for seed := range uint64(12) {
		d := newDisorder(t, seed)
		for range 1500 {
			d.play()
		}
		d.settle()
		for key, count := range d.counters {
			d.owner(key).says("INCR "+key, strconv.Itoa(count+1))
		}
		fed := make([]int, 3)
		for _, entry := range d.owner(disorderFeed).Do("XRANGE", disorderFeed, "-", "+").Items {
			key := entry.Items[1].Items[1].Text
			i := int(key[len("{stays")] - '0')
			if number := strings.TrimPrefix(key, stayingTag(i)); number != strconv.Itoa(fed[i]) {
				t.Fatalf("seed %d: the feed has %s in the place of number %d", seed, key, fed[i])
			}
			fed[i]++
		}
		expect(t, fmt.Sprint("seed ", seed, ": the entries from each shard"), fmt.Sprint(fed), fmt.Sprint(d.expiries))
		epochs += d.shards[0].state().Map.At(slots.Of(disorderFeed)).Epoch
	}
	if epochs < 50 {
		t.Errorf("the feed's slot has hardly moved: its epochs add up to %d", epochs)
	}
}

func TestMalformedStepsAreRefused(t *testing.T) {
	shards := newShards(t, 2, start)
	shards[0].says("HSET a f v", "1")
	m := beginMove(shards[0], shards[1], slotsOf("a"))
	adoption := shards[0].Machine.Adoption()
	for _, step := range []shard.Step{m.open(), m.loads()[0], m.prepare(), &adoption, &shard.Deliver{Expiries: []string{"x"}}} {
		whole := shard.Encode(step)
		for length := range whole {
			expect(t, fmt.Sprintf("%d bytes of %T", length, step), shards[1].Do("SHARD", "STEP", whole[:length]).Code(), reply.Generic)
		}
	}
}
