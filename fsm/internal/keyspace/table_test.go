package keyspace

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestTableAgreesWithAMapThroughForks(t *testing.T) {
	type version struct {
		table *table
		want  map[string]entry
	}
	// Few distinct digits make the trie deep, and many names share a position.
	for _, mask := range []uint64{^uint64(0), 0x1111_0000_0000_0011, 0} {
		rng := rand.New(rand.NewPCG(mask, 1))
		versions := []version{{&table{}, map[string]entry{}}}
		for step := range 12_000 {
			v := versions[max(0, len(versions)-1-rng.IntN(2))]
			name := strconv.Itoa(rng.IntN(600))
			ent := newString(position(name)&mask, name, strconv.Itoa(step), Never)
			if got := v.table.Get(ent.pos, name); got.data != v.want[name].data {
				t.Fatalf("mask %x, step %d: the lookup of %s is wrong", mask, step, name)
			}
			switch _, present := v.want[name]; {
			case step%500 == 0:
				v.table.gen++
				versions = append(versions, version{new(*v.table), maps.Clone(v.want)})
			case step/3000%2 == 0:
				v.table.Set(ent)
				v.want[name] = ent
			case present:
				v.table.Delete(ent)
				delete(v.want, name)
			}
		}
		for i, v := range versions {
			want := slices.SortedFunc(maps.Values(v.want), func(a, b entry) int {
				return cmp.Or(cmp.Compare(a.pos, b.pos), cmp.Compare(a.name(), b.name()))
			})
			from := rng.Uint64() & mask
			tail := slices.DeleteFunc(slices.Clone(want), func(ent entry) bool { return ent.pos < from })
			got := slices.Collect(func(yield func(entry) bool) { v.table.Ascend(entry{pos: from}, yield) })
			if v.table.Len() != len(want) || !slices.Equal(slices.Collect(v.table.Scan), want) || !slices.Equal(got, tail) {
				t.Fatalf("mask %x: version %d differs", mask, i)
			}
			for rank, ent := range want {
				if v.table.At(rank) != ent {
					t.Fatalf("mask %x: version %d is wrong at rank %d", mask, i, rank)
				}
			}
		}
	}
}
