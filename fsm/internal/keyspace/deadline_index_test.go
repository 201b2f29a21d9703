package keyspace

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func sortDues(items []deadlineItem) []deadlineItem {
	return slices.SortedFunc(slices.Values(items), func(a, b deadlineItem) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.pos, b.pos)) })
}

func (sub *indexNode) flatten() (items []deadlineItem) {
	if sub.children == nil {
		return sub.items
	}
	for _, child := range sub.children {
		items = append(items, child.flatten()...)
	}
	return items
}

func (sub *indexNode) leaves() (n int) {
	for _, child := range sub.children {
		n += child.leaves()
	}
	return max(n, 1)
}

func TestIndexAgreesWithAListThroughForks(t *testing.T) {
	type version struct {
		deadlineIndex
		want []deadlineItem
	}
	// With few positions and deadlines, equal items fill many leaves.
	for _, positions := range []uint64{1 << 60, 2} {
		rng := rand.New(rand.NewPCG(positions, 1))
		v := &version{}
		var forks []version
		for step := range 120_000 {
			if step%1500 == 0 {
				v.gen++
				forks = append(forks, version{v.deadlineIndex, slices.Clone(v.want)})
			}
			at := Deadline(step/1000 + rng.IntN(10))
			if step/20_000%2 == 0 {
				item := deadlineItem{at, rng.Uint64N(positions)}
				v.move(item.pos, Never, item.at)
				v.want = append(v.want, item)
				continue
			}
			i := rng.IntN(len(v.want))
			if step > 100_000 {
				i = 0 // nearly in order of deadline
			}
			v.move(v.want[i].pos, v.want[i].at, Never)
			v.want[i], v.want = v.want[0], v.want[1:]
		}
		for i, v := range append(forks, *v) {
			want := sortDues(v.want)
			if !slices.Equal(v.root.flatten(), want) || v.Len() != len(want) || v.at(len(want)).at != Never {
				t.Fatalf("%d positions: version %d differs", positions, i)
			}
			if leaves := v.root.leaves(); leaves > 1+len(want)/(maxWidth/8) {
				t.Fatalf("%d positions: version %d keeps %d leaves for %d items", positions, i, leaves, len(want))
			}
			for rank := 0; rank < len(want); rank += 1 + rng.IntN(200) {
				item := want[rank]
				overdue, _ := slices.BinarySearchFunc(want, item.at, func(item deadlineItem, at Deadline) int { return cmp.Compare(item.at, at) })
				if v.at(rank) != item || v.overdue(item.at.Millis()) != overdue {
					t.Fatalf("%d positions: version %d is wrong at rank %d", positions, i, rank)
				}
			}
		}
	}
}
