package keyspace

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func setIn(ks *Keyspace) Set { return Set{memberKey{ks.Write(1), "k"}} }

// A setModel is a set beside the map that it must equal. Its twin gets the same changes,
// but is often replaced from a snapshot, and must list its members in the same order.
type setModel struct {
	ks, twin *Keyspace
	want     map[string]bool
}

func (m *setModel) change(t *testing.T, member string, add bool) {
	t.Helper()
	for _, s := range []Set{setIn(m.ks), setIn(m.twin)} {
		change := s.Remove
		if add {
			change = s.Add
		}
		if had, changed := s.Has(member), change(member); had != m.want[member] || changed != (had != add) {
			t.Fatalf("member %q, add %t: had it %t, changed %t", member, add, had, changed)
		}
	}
	if m.want[member] = true; !add {
		delete(m.want, member)
	}
}

func byNumber(n int, at func(int) string) (members []string) {
	for i := range n {
		members = append(members, at(i))
	}
	return members
}

func (m *setModel) check(t *testing.T) {
	t.Helper()
	s := setIn(m.ks)
	all := slices.Collect(s.All())
	var scanned []string
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		cursor = s.Scan(cursor, 50, func(member string) { scanned = append(scanned, member) })
	}
	for name, got := range map[string][]string{
		"a scan": scanned, "a sampler": byNumber(s.Sampler(nil, len(all)+1)), "the twin": slices.Collect(setIn(m.twin).All()),
	} {
		if !slices.Equal(got, all) {
			t.Fatalf("%s gives %.200q, and All %.200q", name, got, all)
		}
	}
	want := slices.SortedFunc(maps.Keys(m.want), func(a, b string) int { return placeMember(a).compare(placeMember(b)) })
	if !slices.Equal(byNumber(s.Ranked()), want) {
		t.Fatalf("the %d members, ranked, are not the model's %d by position", s.Len(), len(want))
	}
	if _, exists := s.tx.Lookup(s.key); exists != (len(want) > 0) {
		t.Fatalf("with %d members, the key exists: %t", len(want), exists)
	}
}

func TestSetsFollowAMap(t *testing.T) {
	others := []string{"a", "", "01", "-0", strings.Repeat("x", smallSetMemberBytes+1)}
	for _, c := range []struct{ integers, others, steps int }{
		{6, 1, 1000}, {6, 5, 1000}, {2 * smallSetMembers, 4, 200}, {2 * smallSetIntegers, 0, 200},
	} {
		rng := rand.New(rand.NewPCG(1, uint64(c.integers)))
		fresh := func() *setModel { return &setModel{New(), New(), map[string]bool{}} }
		models := []*setModel{fresh(), fresh()}
		for range c.steps {
			m := models[rng.IntN(len(models))]
			switch other := rng.IntN(len(models)); rng.IntN(10) {
			case 0:
				models[other] = &setModel{m.ks.Fork(), m.twin.Fork(), maps.Clone(m.want)}
			case 1, 2:
				m.twin = throughSnapshot(t, m.twin)
			default:
				add := rng.IntN(2) == 0
				for range 1 + rng.IntN(c.integers/2) {
					if i := rng.IntN(c.integers+c.others) - c.others; i < 0 {
						m.change(t, others[-i-1], add)
					} else {
						m.change(t, strconv.Itoa(i-c.integers/2), add)
					}
				}
			}
			for _, m := range models {
				m.check(t)
			}
		}
	}
}

func TestSetsGrowLargeWhereRedisDoes(t *testing.T) {
	for prefix, most := range map[string]int{"": smallSetIntegers, "m": smallSetMembers, strings.Repeat("m", smallSetMemberBytes-1): 10} {
		s := setIn(New())
		for i := range most + 1 {
			s.Add(prefix + strconv.Itoa(i))
			if stored, _ := s.open(); stored.large() != (i == most) {
				t.Fatalf("with %d members that begin with %q, large is %t", i+1, prefix, stored.large())
			}
		}
	}
}

func TestSmallSetsOfIntegersAscend(t *testing.T) {
	want := []string{"-9223372036854775808", "-100", "-99", "-10", "-1", "0", "1", "9", "10", "99", "100", "9223372036854775807"}
	s := setIn(New())
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(want)) {
		s.Add(want[i])
	}
	if got := slices.Collect(s.All()); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
