package keyspace

import (
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// smallRankingMembers is the most members that a sorted set keeps in one slice. It is
// Redis's default for zset-max-listpack-entries.
const smallRankingMembers = 128

// A ranking is the storage of a sorted set. Ranks count from 0, in the order of
// [Scored.Compare].
type ranking interface {
	memberStore
	get(member string) (Scored, bool)
	// put adds or moves a member. It returns the storage to use from then on.
	put(m Scored) ranking
	at(rank int) Scored
	// search is [Ranks.Search].
	search(reached func(Scored) bool) int
	// rank is [Ranks.Rank]. A closure passed to search would be allocated.
	rank(m Scored) int
	// walk visits members from a rank that exists, up or down, until visit returns false.
	walk(rank int, down bool, visit func(Scored) bool)
	scan(cursor uint64, count int, visit func(Scored)) (next uint64)
}

func newSortedSet(large bool) ranking {
	if large {
		return newLargeRanking()
	}
	return &smallRanking{}
}

// ranked yields the members whose ranks are in s.
func ranked(r ranking, s Span, down bool) iter.Seq[Scored] {
	return func(yield func(Scored) bool) {
		left, first := s.Len(), s.From
		if down {
			first = s.To - 1
		}
		if left > 0 {
			r.walk(first, down, func(m Scored) bool {
				left--
				return yield(m) && left > 0
			})
		}
	}
}

func (a Scored) element() Element { return Element{Name: a.Member, Score: a.Score, Deadline: Never} }

func scoredElements(r ranking) iter.Seq[Element] {
	return asElements(ranked(r, Span{0, r.len()}, false), Scored.element)
}

func scoredElement(m Scored, ok bool) (Element, bool) { return m.element(), ok }

// A score's bytes are reversed, which makes a short varint of a round number.
func appendScore(b []byte, score float64) []byte {
	return wire.AppendUint(b, bits.ReverseBytes64(math.Float64bits(score)))
}

func encodeScored(r ranking, buf []byte, visit func([]byte) bool) {
	for m := range ranked(r, Span{0, r.len()}, false) {
		buf = appendScore(wire.AppendString(buf[:0], m.Member), m.Score)
		if !visit(buf) {
			return
		}
	}
}

func readScored(r *wire.Reader) Scored {
	member, score := r.Text(), math.Float64frombits(bits.ReverseBytes64(r.Uint()))
	if math.IsNaN(score) {
		r.Fail(errors.New("a score is not a number"))
		score = 0
	}
	return Scored{strings.Clone(member), score}
}

// smallRanking keeps its members in rank order, and searches for a name one by one.
type smallRanking struct {
	list []Scored
	textBytes
}

func (r *smallRanking) kind() Type         { return TypeSortedSet }
func (r *smallRanking) len() int           { return len(r.list) }
func (r *smallRanking) large() bool        { return false }
func (r *smallRanking) clone() collection  { return &smallRanking{slices.Clone(r.list), r.textBytes} }
func (r *smallRanking) at(rank int) Scored { return r.list[rank] }

func (r *smallRanking) elements() iter.Seq[Element]                { return scoredElements(r) }
func (r *smallRanking) encode(buf []byte, visit func([]byte) bool) { encodeScored(r, buf, visit) }
func (r *smallRanking) lookup(name string) (Element, bool)         { return scoredElement(r.get(name)) }
func (r *smallRanking) load(from *wire.Reader) collection          { return r.put(readScored(from)) }

func (r *smallRanking) find(member string) int {
	return slices.IndexFunc(r.list, func(m Scored) bool { return m.Member == member })
}

func (r *smallRanking) get(member string) (Scored, bool) {
	if i := r.find(member); i >= 0 {
		return r.list[i], true
	}
	return Scored{}, false
}

func (r *smallRanking) put(m Scored) ranking {
	r.drop(m.Member)
	if len(r.list) < smallRankingMembers {
		r.addBytes(len(m.Member))
		r.list = insertCompact(r.list, r.rank(m), m)
		return r
	}
	large := newLargeRanking()
	for _, old := range r.list {
		large.put(old)
	}
	return large.put(m)
}

func (r *smallRanking) drop(member string) {
	if i := r.find(member); i >= 0 {
		r.addBytes(-len(member))
		r.list = slices.Delete(r.list, i, i+1)
	}
}

func (r *smallRanking) rank(m Scored) int { return r.search(m.notAfter) }

func (r *smallRanking) search(reached func(Scored) bool) int {
	return sort.Search(len(r.list), func(rank int) bool { return reached(r.list[rank]) })
}

func (r *smallRanking) walk(rank int, down bool, visit func(Scored) bool) {
	step := 1
	if down {
		step = -1
	}
	for 0 <= rank && rank < len(r.list) && visit(r.list[rank]) {
		rank += step
	}
}

func (r *smallRanking) scan(_ uint64, _ int, visit func(Scored)) uint64 {
	for _, m := range r.list {
		visit(m)
	}
	return 0
}

// largeRanking keeps every member twice. The two share the bytes of its name.
type largeRanking struct {
	byRank     rope[Scored]
	byPosition *btree.BTreeG[placedScored]
	textBytes
}

type placedScored struct {
	pos uint64
	Scored
}

func placeScored(m Scored) placedScored { return placedScored{position(m.Member), m} }

func (a placedScored) before(b placedScored) bool {
	if a.pos != b.pos {
		return a.pos < b.pos
	}
	return a.Member < b.Member
}

func newLargeRanking() *largeRanking {
	return &largeRanking{newRope[Scored](), newTree(placedScored.before), 0}
}

func (r *largeRanking) kind() Type  { return TypeSortedSet }
func (r *largeRanking) len() int    { return r.byRank.len() }
func (r *largeRanking) large() bool { return true }

func (r *largeRanking) elements() iter.Seq[Element]                { return scoredElements(r) }
func (r *largeRanking) encode(buf []byte, visit func([]byte) bool) { encodeScored(r, buf, visit) }
func (r *largeRanking) lookup(name string) (Element, bool)         { return scoredElement(r.get(name)) }
func (r *largeRanking) load(from *wire.Reader) collection          { return r.put(readScored(from)) }

func (r *largeRanking) clone() collection {
	return &largeRanking{r.byRank.fork(), cloneFrozen(r.byPosition), r.textBytes}
}

func (r *largeRanking) get(member string) (Scored, bool) {
	p, ok := r.byPosition.Get(placeScored(Scored{Member: member}))
	return p.Scored, ok
}

func (r *largeRanking) put(m Scored) ranking {
	if old, replaced := r.byPosition.Set(placeScored(m)); replaced {
		r.unrank(old.Scored)
	}
	r.addBytes(len(m.Member))
	r.byRank.insert(r.rank(m), m)
	return r
}

func (r *largeRanking) drop(member string) {
	if old, ok := r.byPosition.Delete(placeScored(Scored{Member: member})); ok {
		r.unrank(old.Scored)
	}
}

// unrank takes m, which must be there, out of the rank order.
func (r *largeRanking) unrank(m Scored) {
	rank := r.rank(m)
	r.addBytes(-len(m.Member))
	r.byRank.cut(rank, rank+1)
}

func (r *largeRanking) at(rank int) Scored                   { return r.byRank.at(rank) }
func (r *largeRanking) rank(m Scored) int                    { return r.search(m.notAfter) }
func (r *largeRanking) search(reached func(Scored) bool) int { return r.byRank.search(reached) }

func (r *largeRanking) walk(rank int, down bool, visit func(Scored) bool) {
	towards := Tail
	if down {
		towards = Head
	}
	r.byRank.walk(rank, towards)(visit)
}

func (r *largeRanking) scan(cursor uint64, count int, visit func(Scored)) uint64 {
	pos := func(p placedScored) uint64 { return p.pos }
	return scanTree(r.byPosition, placedScored{pos: cursor}, count, pos, func(p placedScored) { visit(p.Scored) })
}
