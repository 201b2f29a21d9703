package keyspace

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// The bounds of a small set are Redis's defaults for set-max-intset-entries,
// set-max-listpack-entries and set-max-listpack-value.
const (
	smallSetIntegers    = 512
	smallSetMembers     = 128
	smallSetMemberBytes = 64
)

// members is the storage of a set.
type members interface {
	memberStore
	has(name string) bool
	// add takes a name that is not a member. It returns the storage to use from then on.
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

// smallSet keeps its members in a slice, and searches them one by one. While they are
// ascending integers, a new integer takes its place among them. All else goes last.
type smallSet struct {
	list []string
	// mixed is false if list is ascending integers. It follows from list alone, so a node
	// that loaded the set from a snapshot goes on to order it as the others do.
	mixed bool
	textBytes
}

func (s *smallSet) kind() Type            { return TypeSet }
func (s *smallSet) len() int              { return len(s.list) }
func (s *smallSet) large() bool           { return false }
func (s *smallSet) clone() collection     { return &smallSet{slices.Clone(s.list), s.mixed, s.textBytes} }
func (s *smallSet) has(name string) bool  { return slices.Contains(s.list, name) }
func (s *smallSet) at(i int) string       { return s.list[i] }
func (s *smallSet) all() iter.Seq[string] { return slices.Values(s.list) }

func (s *smallSet) elements() iter.Seq[Element]                { return asElements(s.all(), plainElement) }
func (s *smallSet) encode(buf []byte, visit func([]byte) bool) { encodeTexts(s.all(), buf, visit) }

func (s *smallSet) lookup(name string) (Element, bool) {
	if i := slices.Index(s.list, name); i >= 0 {
		return plainElement(s.list[i]), true
	}
	return Element{}, false
}

func (s *smallSet) load(r *wire.Reader) collection {
	name := strings.Clone(r.Text())
	if s.has(name) {
		return s
	}
	return s.insert(len(s.list), name)
}

func (s *smallSet) add(name string) members {
	i := len(s.list)
	if !s.mixed && isIntegerText(name) {
		i, _ = slices.BinarySearchFunc(s.list, name, compareIntegerTexts)
	}
	return s.insert(i, name)
}

func (s *smallSet) insert(i int, name string) members {
	s.addBytes(len(name))
	s.list = slices.Insert(s.list, i, name)
	s.mixed = s.mixed || !ascendingIntegers(s.list[max(i-1, 0):i+1])
	n := len(s.list)
	if len(name) <= smallSetMemberBytes && (n <= smallSetMembers || !s.mixed && n <= smallSetIntegers) {
		return s
	}
	large := newSet(true)
	for _, name := range s.list {
		large.add(name)
	}
	return large
}

func (s *smallSet) drop(name string) {
	i := slices.Index(s.list, name)
	s.addBytes(-len(name))
	s.list = slices.Delete(s.list, i, i+1)
	s.mixed = s.mixed && !ascendingIntegers(s.list)
}

func (s *smallSet) ranked() func(int) string {
	placed := make([]placedMember, len(s.list))
	for i, name := range s.list {
		placed[i] = placeMember(name)
	}
	slices.SortFunc(placed, placedMember.compare)
	return func(i int) string { return placed[i].name }
}

func (s *smallSet) scan(_ uint64, _ int, visit func(string)) uint64 {
	for _, name := range s.list {
		visit(name)
	}
	return 0
}

// isIntegerText reports whether text is the one way to write a 64-bit integer.
func isIntegerText(text string) bool {
	var canonical [len("-9223372036854775808")]byte
	if len(text) > len(canonical) {
		return false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && string(strconv.AppendInt(canonical[:0], n, 10)) == text
}

// compareIntegerTexts orders texts that pass isIntegerText by their values.
func compareIntegerTexts(a, b string) int {
	switch {
	case (a[0] == '-') != (b[0] == '-'):
		return cmp.Compare(a[0], b[0]) // the minus sign sorts before the digits
	case a[0] == '-':
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func ascendingIntegers(texts []string) bool {
	for i, text := range texts {
		if !isIntegerText(text) || i > 0 && compareIntegerTexts(texts[i-1], text) > 0 {
			return false
		}
	}
	return true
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
func (s *largeSet) load(r *wire.Reader) collection             { return s.add(strings.Clone(r.Text())) }

func (s *largeSet) has(name string) bool {
	_, ok := s.tree.Get(placeMember(name))
	return ok
}

func (s *largeSet) lookup(name string) (Element, bool) {
	p, ok := s.tree.Get(placeMember(name))
	return plainElement(p.name), ok
}

func (s *largeSet) add(name string) members {
	if _, again := s.tree.Set(placeMember(name)); !again {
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
