package keyspace

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func (n *countsNode) leaves() (count int) {
	for i := range n.children {
		count += n.children[i].leaves()
	}
	return max(count, 1)
}

func TestCountsAgreeWithAListThroughForks(t *testing.T) {
	type version struct {
		deadlineCounts
		want []Deadline
	}
	// Deadlines rise with the steps. With a small spread most of them repeat, and with a large one few do.
	for _, spread := range []int{10, 1 << 20} {
		rng := rand.New(rand.NewPCG(uint64(spread), 1))
		var v version
		var forks []version
		for step := range 120_000 {
			if step%1500 == 0 {
				forks = append(forks, version{v.deadlineCounts, slices.Clone(v.want)})
			}
			gen := uint64(len(forks))
			if step/20_000%2 == 0 {
				d := Deadline(step/10 + rng.IntN(spread))
				v.move(Never, d, gen)
				v.want = append(v.want, d)
				continue
			}
			i := rng.IntN(len(v.want))
			if step > 100_000 {
				i = 0 // nearly in order of deadline
			}
			v.move(v.want[i], Never, gen)
			v.want[i], v.want = v.want[0], v.want[1:]
		}
		for i, v := range append(forks, v) {
			want := slices.Sorted(slices.Values(v.want))
			if v.Len() != len(want) || v.at(len(want)) != Never || v.before(Never-1) != len(want) {
				t.Fatalf("spread %d: version %d counts %d, want %d", spread, i, v.Len(), len(want))
			}
			if leaves := v.root.leaves(); leaves > 1+len(want)/(maxCountsWidth/8) {
				t.Fatalf("spread %d: version %d keeps %d leaves for %d deadlines", spread, i, leaves, len(want))
			}
			for rank := 0; rank < len(want); rank += 1 + rng.IntN(50) {
				before, _ := slices.BinarySearch(want, want[rank])
				through, _ := slices.BinarySearch(want, want[rank]+1)
				if v.at(rank) != want[rank] || v.before(want[rank]) != before || v.before(want[rank]+1) != through {
					t.Fatalf("spread %d: version %d is wrong at rank %d", spread, i, rank)
				}
			}
		}
	}
}
