package keyspace

import (
	"bytes"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A rankedModel is a keyspace with one sorted set, and a sorted slice that it must match.
type rankedModel struct {
	ks   *Keyspace
	want []Scored
}

// rankedNames is enough for trees of several nodes.
const rankedNames = 4 * smallRankingMembers

var (
	anyRankedName = rapid.Map(rapid.IntRange(0, rankedNames), strconv.Itoa)
	anyScore      = rapid.SampledFrom([]float64{0, 1, 1, 2, -1, 0.1, 5e-324, math.MaxFloat64, math.Inf(1), math.Inf(-1)})
)

func (m *rankedModel) set() SortedSet { return SortedSet{memberKey{m.ks.Write(1), "z"}} }

func (m *rankedModel) forget(member string) bool {
	n := len(m.want)
	m.want = slices.DeleteFunc(m.want, func(s Scored) bool { return s.Member == member })
	return len(m.want) < n
}

func (m *rankedModel) put(t *rapid.T, s Scored) {
	if changed := m.set().Put(s.Member, s.Score); changed == slices.Contains(m.want, s) {
		t.Fatalf("putting %v reports a change: %t", s, changed)
	}
	m.forget(s.Member)
	above := slices.IndexFunc(m.want, func(o Scored) bool { return o.Score > s.Score || o.Score == s.Score && o.Member > s.Member })
	if above < 0 {
		above = len(m.want)
	}
	m.want = slices.Insert(m.want, above, s)
}

func (m *rankedModel) take(t *rapid.T) {
	from := rapid.IntRange(0, len(m.want)).Draw(t, "from")
	span, down := Span{from, rapid.IntRange(from, len(m.want)).Draw(t, "to")}, rapid.Bool().Draw(t, "down")
	want := slices.Clone(m.want[span.From:span.To])
	if down {
		slices.Reverse(want)
	}
	if got := m.set().Ranks().Take(span, down); !slices.Equal(got, want) {
		t.Fatalf("took %v, want %v", got, want)
	}
	m.want = slices.Delete(m.want, span.From, span.To)
}

func (m *rankedModel) reload(t *rapid.T) {
	var file bytes.Buffer
	w := wire.NewChunkWriter(&file)
	m.ks.Fork().Encode(w)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	loaded, err := Decode(wire.NewChunkReader(&file))
	if err != nil {
		t.Fatal(err)
	}
	wasLarge := m.set().Ranks().stored.large()
	if m.ks = loaded; m.set().Ranks().stored.large() != wasLarge {
		t.Fatal("a snapshot changed the storage, and with it the pages of a scan")
	}
}

func (m *rankedModel) check(t *rapid.T) {
	z := SortedSet{memberKey{m.ks.Read(1, 1), "z"}}
	if _, exists := z.tx.Lookup("z"); exists != (len(m.want) > 0) || z.Len() != len(m.want) {
		t.Fatalf("the key exists: %t, with %d members, want %d", exists, z.Len(), len(m.want))
	}
	if got := slices.Collect(z.All()); !slices.Equal(got, m.want) {
		t.Fatalf("the set holds %v, want %v", got, m.want)
	}
	for rank, s := range m.want {
		if score, ok := z.Score(s.Member); !ok || score != s.Score || z.Ranks().Rank(s) != rank || z.Ranks().At(rank) != s {
			t.Fatalf("%v belongs at %d, but has the score %v (%t) and the rank %d", s, rank, score, ok, z.Ranks().Rank(s))
		}
	}
	if large, ok := z.Ranks().stored.(*largeRanking); ok {
		checkSubtree(t, large.byRank.root)
	}
	// Among mixed scores a name is reached and lost again, and the storage must not show.
	for _, name := range []string{"", "2", "35", "7", "a"} {
		reached := func(s Scored) bool { return s.Member >= name }
		if got, want := z.Ranks().SearchNames(reached), sort.Search(len(m.want), func(i int) bool { return reached(m.want[i]) }); got != want {
			t.Fatalf("the name %q is reached at %d, want %d", name, got, want)
		}
	}
	var scanned []Scored
	visit := func(s Scored) { scanned = append(scanned, s) }
	for cursor := z.Scan(0, 50, visit); cursor != 0; {
		cursor = z.Scan(cursor, 50, visit)
	}
	if slices.SortFunc(scanned, Scored.Compare); !slices.Equal(scanned, m.want) {
		t.Fatalf("a scan finds %v, want %v", scanned, m.want)
	}
}

func TestSortedSetMatchesASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &rankedModel{ks: New()}
		var frozen []*rankedModel
		t.Repeat(map[string]func(*rapid.T){
			"":       m.check,
			"take":   m.take,
			"reload": m.reload,
			"put":    func(t *rapid.T) { m.put(t, Scored{anyRankedName.Draw(t, "member"), anyScore.Draw(t, "score")}) },
			"fill": func(t *rapid.T) {
				scores := [...]float64{anyScore.Draw(t, "even"), anyScore.Draw(t, "odd")}
				for i := range rapid.SampledFrom([]int{5, smallRankingMembers, rankedNames}).Draw(t, "members") {
					m.put(t, Scored{strconv.Itoa(i), scores[i%2]})
				}
			},
			"remove": func(t *rapid.T) {
				member := anyRankedName.Draw(t, "member")
				if removed := m.set().Remove(member); removed != m.forget(member) {
					t.Fatalf("removing %q reports %t", member, removed)
				}
			},
			"fork": func(t *rapid.T) {
				other := m.ks.Fork()
				if rapid.Bool().Draw(t, "go on with the fork") {
					m.ks, other = other, m.ks
				}
				frozen = append(frozen, &rankedModel{other, slices.Clone(m.want)})
			},
		})
		for _, fork := range frozen {
			fork.check(t)
		}
	})
}

func TestDeepSortedSetIsSearchedInOneDescent(t *testing.T) {
	const names, height = 3 * ropeWidth * ropeWidth, 3
	rng, ks, scores := rand.New(rand.NewPCG(1, 1)), New(), map[string]float64{}
	var frozen []*rankedModel
	for _, puts := range []int{100, 50, 90, 3, 70} { // percentages: the set grows and shrinks
		z := SortedSet{memberKey{ks.Write(1), "z"}}
		for _, i := range rng.Perm(names) {
			if member := strconv.Itoa(i); rng.IntN(100) < puts {
				scores[member] = float64(rng.IntN(1000))
				z.Put(member, scores[member])
			} else {
				delete(scores, member)
				z.Remove(member)
			}
		}
		m := &rankedModel{ks: ks.Fork()}
		for member, score := range scores {
			m.want = append(m.want, Scored{member, score})
		}
		slices.SortFunc(m.want, Scored.Compare)
		frozen = append(frozen, m)
	}
	for round, m := range frozen {
		z := m.set()
		h, _ := checkSubtree(t, z.Ranks().stored.(*largeRanking).byRank.root)
		if h > height || round == 0 && h < height || !slices.Equal(slices.Collect(z.All()), m.want) {
			t.Fatalf("round %d: %d members at height %d, want the model's %d", round, z.Len(), h, len(m.want))
		}
		for rank, s := range m.want {
			probes := 0
			got := z.Ranks().Search(func(other Scored) bool { probes++; return other.Compare(s) > 0 })
			if got != rank+1 || z.Ranks().Rank(s) != rank || probes > h*bits.Len(ropeWidth) {
				t.Fatalf("round %d: %v belongs at %d, but has the rank %d, and is passed at %d after %d probes", round, s, rank, z.Ranks().Rank(s), got, probes)
			}
		}
	}
}

func TestSortedSetThatDoesNotChangeIsNotCopied(t *testing.T) {
	m := &rankedModel{ks: New()}
	m.set().Put("a", 0)
	shared := m.set().Ranks().stored
	m.ks.Fork()
	z := m.set()
	z.Put("a", math.Copysign(0, -1))
	z.Remove("b")
	z.Ranks().Take(Span{1, 0}, false)
	if m.set().Ranks().stored != shared {
		t.Error("the set was edited, which also breaks the watches on it")
	}
}

func TestSnapshotWithANaNScoreIsRefused(t *testing.T) {
	(&smallRanking{list: []Scored{{"a", math.NaN()}}}).encode(nil, func(element []byte) bool {
		r := wire.NewReader(string(element))
		if newSortedSet(false).load(r); r.Err() == nil {
			t.Error("it was loaded")
		}
		return true
	})
}
