package keyspace

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// members is the storage of a set.
type members interface {
	memberStore
	has(name string) bool
	// add takes a name that is not a member, and copies it. It returns the storage to use from then on.
	add(name string) members
	all() iter.Seq[string]
	// at numbers the members in the order of all, and ranked does so by position.
	at(i int) string
	ranked() func(i int) string
	scan(cursor uint64, count int, visit func(name string)) (next uint64)
}

func newSet(large bool) members {
	if large {
		return &largeSet{tree: newTree(placedMember.before)}
	}
	return &smallSet{}
}

// encodeTexts is the encode method of a collection whose elements are plain strings.
func encodeTexts(elements iter.Seq[string], buf []byte, visit func([]byte) bool) {
	for text := range elements {
		buf = wire.AppendString(buf[:0], text)
		if !visit(buf) {
			return
		}
	}
}

// largeSet keeps its members by position.
type largeSet struct {
	tree *btree.BTreeG[placedMember]
	textBytes
}

type placedMember struct {
	pos  uint64
	name string
}

func placeMember(name string) placedMember { return placedMember{position(name), name} }

func (a placedMember) compare(b placedMember) int {
	if a.pos != b.pos {
		return cmp.Compare(a.pos, b.pos)
	}
	return strings.Compare(a.name, b.name)
}

func (a placedMember) before(b placedMember) bool { return a.compare(b) < 0 }

func (s *largeSet) kind() Type               { return TypeSet }
func (s *largeSet) len() int                 { return s.tree.Len() }
func (s *largeSet) large() bool              { return true }
func (s *largeSet) clone() collection        { return &largeSet{cloneFrozen(s.tree), s.textBytes} }
func (s *largeSet) ranked() func(int) string { return s.at }

func (s *largeSet) elements() iter.Seq[Element]                { return asElements(s.all(), plainElement) }
func (s *largeSet) encode(buf []byte, visit func([]byte) bool) { encodeTexts(s.all(), buf, visit) }
func (s *largeSet) load(r *wire.Reader) collection             { return s.add(r.Text()) }

func (s *largeSet) has(name string) bool {
	_, ok := s.tree.Get(placeMember(name))
	return ok
}

func (s *largeSet) lookup(name string) (Element, bool) {
	p, ok := s.tree.Get(placeMember(name))
	return plainElement(p.name), ok
}

func (s *largeSet) add(name string) members {
	if _, again := s.tree.Set(placeMember(strings.Clone(name))); !again {
		s.addBytes(len(name))
	}
	return s
}

func (s *largeSet) drop(name string) {
	s.tree.Delete(placeMember(name))
	s.addBytes(-len(name))
}

func (s *largeSet) at(i int) string {
	p, _ := s.tree.GetAt(i)
	return p.name
}

func (s *largeSet) all() iter.Seq[string] {
	return func(yield func(string) bool) {
		s.tree.Scan(func(p placedMember) bool { return yield(p.name) })
	}
}

func (s *largeSet) scan(cursor uint64, count int, visit func(string)) uint64 {
	pos := func(p placedMember) uint64 { return p.pos }
	return scanTree(s.tree, placedMember{pos: cursor}, count, pos, func(p placedMember) { visit(p.name) })
}
