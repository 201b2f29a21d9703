package simulation

import (
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
)

// The other faults of the network stay within one shard. So a leader that they cut off still reaches other shards.
var shardFaults = []fault{
	{name: "isolate-from-all", inject: func(a *attack) { a.isolateFromAll(a.target) }},
	{name: "isolate-from-shards", inject: func(a *attack) { a.cutFromNeighbours(a.target) }},
	{name: "isolate-shard", inject: func(a *attack) { a.cutFromNeighbours(a.machines...) }},
	{name: "lose-shard-replies", inject: func(a *attack) {
		a.withNeighbours(func(own, other *machine) {
			a.atEnd(func() { a.network.Reset(own.name, other.name) })
			a.impair(own, other, simnet.Fault{CutReplies: true})
		})
	}},
	{name: "reset-shard", inject: func(a *attack) {
		a.withNeighbours(func(own, other *machine) { a.network.Reset(own.name, other.name) })
	}},
	{name: "reorder-between-shards", inject: func(a *attack) {
		uneven := simnet.Fault{Jitter: between(a.random, 5*time.Millisecond, 1500*time.Millisecond)}
		a.withNeighbours(func(own, other *machine) {
			a.impair(own, other, uneven)
			a.impair(other, own, uneven)
		})
	}},
}

// withNeighbours calls harm for each machine of this shard, with each machine of the others.
func (a *attack) withNeighbours(harm func(own, other *machine)) {
	for _, own := range a.machines {
		for _, other := range a.neighbours {
			harm(own, other)
		}
	}
}

// cutFromNeighbours lets nothing pass between some machines and the other shards.
func (a *attack) cutFromNeighbours(group ...*machine) {
	for _, own := range group {
		for _, other := range a.neighbours {
			a.cut(own, other)
			a.cut(other, own)
		}
	}
}

func (a *attack) isolateFromAll(m *machine) {
	a.partition(m)
	a.cutFromNeighbours(m)
}
