package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// A fleet is a sharded cluster. Its shards are the clusters a, b and so on, which share a network.
type fleet struct {
	*report
	*overseer
	shards []*cluster
	random *rand.Rand
}

// newFleet starts a shard of three nodes for each skew of the clocks. Shard a has all slots, except the home
// of each other shard.
func newFleet(rep *report, random *rand.Rand, s settings, skews ...time.Duration) *fleet {
	f := &fleet{report: rep, overseer: &overseer{report: rep, shards: map[string]*overseen{}}, random: random}
	network := simnet.New(random.Uint64())
	s.founders = 3
	for i, skew := range skews {
		c := newClusterOf(rep, network, string(rune('a'+i)), s)
		c.skew, c.overseer = skew, f.overseer
		c.note("  the clocks of shard %s are off by %v", c.name, skew)
		f.shards, f.overseer.shards[c.name] = append(f.shards, c), new(overseen)
	}
	for _, c := range f.shards {
		c.neighbours = slices.DeleteFunc(f.machines(), func(m *machine) bool { return slices.Contains(c.machines, m) })
	}
	f.heal()
	first := f.shards[0]
	f.mustOperate(first, func(ctx context.Context, o *sharding.Operator) error { return o.Init(ctx, first.name) })
	for _, c := range f.shards[1:] {
		f.mustOperate(first, func(ctx context.Context, o *sharding.Operator) error {
			_, err := o.Add(ctx, c.name, []string{c.founders[0].addr()})
			return err
		})
		f.mustMove(slotsOf(c.home()), c)
	}
	return f
}

// home returns a hash tag whose slot the shard is given at the start, and keeps.
func (c *cluster) home() string { return "{home-" + c.name + "}" }

func slotsOf(tags ...string) (set slots.Set) {
	for _, tag := range tags {
		set.Add(slots.Range{First: slots.Of(tag), Last: slots.Of(tag)})
	}
	return set
}

// movable returns all slots but the homes.
func (f *fleet) movable() slots.Set {
	set := slots.All()
	for _, c := range f.shards {
		set = set.Without(slotsOf(c.home()))
	}
	return set
}

func (f *fleet) machines() (all []*machine) {
	for _, c := range f.shards {
		all = append(all, c.machines...)
	}
	return all
}

// find returns the shard and the seat of the machine with a client address, or nil.
func (f *fleet) find(addr string) (c *cluster, seat int) {
	for _, c := range f.shards {
		seat := slices.IndexFunc(c.machines, func(m *machine) bool { return m.clientAddr() == addr })
		if seat >= 0 {
			return c, seat
		}
	}
	return nil, 0
}

// operateShards gives the machine's node one of the subcommands of SHARD.
func (m *machine) operateShards(command func(context.Context, *sharding.Operator) error) error {
	return m.operate(func(ctx context.Context, node *session.Node) error { return command(ctx, node.Shards()) })
}

// mustOperate gives a subcommand to some member of a healthy shard. It must succeed.
func (f *fleet) mustOperate(via *cluster, command func(context.Context, *sharding.Operator) error) {
	m := pick(f.random, via.members()...)
	if err := m.operateShards(command); err != nil {
		f.violate(progress, "an operator's command on %s: %v", m, err)
	}
}

// beginMove returns the subcommand that begins a move.
func beginMove(moving slots.Set, to *cluster) func(context.Context, *sharding.Operator) error {
	return func(ctx context.Context, o *sharding.Operator) error { return o.Move(ctx, moving, to.name) }
}

// mustMove moves slots between healthy shards, and waits until that is over.
func (f *fleet) mustMove(moving slots.Set, to *cluster) {
	f.mustOperate(to, beginMove(moving, to))
	f.awaitOwner(moving, to)
	f.awaitRest()
}

func (f *fleet) awaitOwner(moving slots.Set, owner *cluster) {
	f.await(progress, func() error {
		state := f.stateOf(owner)
		if state == nil || !moving.Without(state.Owned).IsEmpty() {
			return fmt.Errorf("shard %s has not taken the slots: %s", owner.name, f.describeMoves())
		}
		return nil
	})
}

// awaitRest waits until no shard is busy with a move. Every slot must then have an owner.
func (f *fleet) awaitRest() {
	f.await(progress, func() error {
		var owned slots.Set
		for _, c := range f.shards {
			state := f.stateOf(c)
			if state.IsBusy() {
				return errors.New("a move goes on: " + f.describeMoves())
			}
			if state != nil {
				owned = owned.Union(state.Owned)
			}
		}
		if owned != slots.All() {
			return fmt.Errorf("no shard owns %v", slots.All().Without(owned))
		}
		return nil
	})
}

func (f *fleet) describeMoves() (text string) {
	for _, c := range f.shards {
		if s := f.stateOf(c); s != nil {
			text += fmt.Sprintf("\n%s: out %+v, in %+v, sweeping %v, cancelled %q", c.name, s.Outgoing, s.Incoming, s.Sweeping, s.Cancelled)
		}
	}
	return text
}

// heal is [cluster.heal] for every shard.
func (f *fleet) heal() {
	for _, c := range f.shards {
		c.start(c.members()...)
	}
	for _, c := range f.shards {
		c.heal()
	}
}

// awaitEqualReplicas waits until the members of each shard have the same data, and the same state as a shard.
func (f *fleet) awaitEqualReplicas() {
	for _, c := range f.shards {
		c.awaitEqualDigests()
		f.await(equalData, func() error {
			for _, m := range c.members() {
				if has, want := m.running().serving().Shard(), f.stateOf(c); !reflect.DeepEqual(has, want) {
					return fmt.Errorf("%s has the state %+v, and its shard %+v", m, has, want)
				}
			}
			return nil
		})
	}
}

// must sends a command to the owner of its slot, and returns the reply. It must succeed.
func (f *fleet) must(args ...string) reply.Value {
	v, err := f.client(f.shards[0].machines[0]).read(args...)
	if err != nil {
		f.violate(progress, "%v", err)
	}
	return v
}

func (f *fleet) shutDown() {
	for _, c := range f.shards {
		c.shutDown()
	}
}
