package keyspace

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// The bounds of a small set are Redis's defaults for set-max-intset-entries,
// set-max-listpack-entries and set-max-listpack-value.
const (
	smallSetIntegers    = 512
	smallSetMembers     = 128
	smallSetMemberBytes = 64
)

// smallSet keeps its members in one allocation that has no pointers, and searches them one by one. While
// they are ascending integers, a new integer takes its place among them. All else goes last.
//
// It changes them in place, so every string that it returns is a copy.
type smallSet struct {
	// data has a byte for the length of each member, then all their text.
	data  []byte
	count uint16
	// mixed is false if the members are ascending integers. It follows from them alone, so a node
	// that loaded the set from a snapshot goes on to order it as the others do.
	mixed bool
}

// A memberPlace is the number of a member, and the offset of its text in the data.
type memberPlace struct{ number, offset int }

func (s *smallSet) kind() Type        { return TypeSet }
func (s *smallSet) len() int          { return int(s.count) }
func (s *smallSet) text() int         { return len(s.data) - s.len() }
func (s *smallSet) large() bool       { return false }
func (s *smallSet) clone() collection { return &smallSet{slices.Clone(s.data), s.count, s.mixed} }

func (s *smallSet) elements() iter.Seq[Element] { return asElements(s.all(), plainElement) }

// places yields each member where it is stored.
func (s *smallSet) places(yield func(memberPlace, []byte) bool) {
	offset := s.len()
	for number, size := range s.data[:s.count] {
		if !yield(memberPlace{number, offset}, s.data[offset:][:size]) {
			return
		}
		offset += int(size)
	}
}

func (s *smallSet) end() memberPlace { return memberPlace{s.len(), len(s.data)} }

func (s *smallSet) find(name string) (memberPlace, bool) {
	for p, member := range s.places {
		if len(member) == len(name) && equalFromEnd(member, name) {
			return p, true
		}
	}
	return memberPlace{}, false
}

func (s *smallSet) has(name string) bool {
	_, found := s.find(name)
	return found
}

func (s *smallSet) lookup(name string) (Element, bool) {
	if s.has(name) {
		return plainElement(strings.Clone(name)), true
	}
	return Element{}, false
}

func (s *smallSet) at(i int) string {
	offset := s.len()
	for _, size := range s.data[:i] {
		offset += int(size)
	}
	return string(s.data[offset:][:s.data[i]])
}

// all copies each member by itself, as the caller may keep only a few.
func (s *smallSet) all() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, member := range s.places {
			if !yield(string(member)) {
				return
			}
		}
	}
}

func (s *smallSet) scan(_ uint64, _ int, visit func(string)) uint64 {
	for member := range s.all() {
		visit(member)
	}
	return 0
}

func (s *smallSet) ranked() func(int) string {
	text, placed := string(s.data), make([]placedMember, s.count)
	for p, member := range s.places {
		placed[p.number] = placeMember(text[p.offset:][:len(member)])
	}
	slices.SortFunc(placed, placedMember.compare)
	return func(i int) string { return strings.Clone(placed[i].name) }
}

// encode is encodeTexts without the copies.
func (s *smallSet) encode(buf []byte, visit func([]byte) bool) {
	for _, member := range s.places {
		buf = append(wire.AppendSize(buf[:0], len(member)), member...)
		if !visit(buf) {
			return
		}
	}
}

func (s *smallSet) load(r *wire.Reader) collection {
	name := r.Text()
	if s.has(name) {
		return s
	}
	mixed := s.mixed || !isIntegerText(name) || s.count > 0 && compareIntegerTexts(s.last(), name) > 0
	return s.insert(s.end(), name, mixed)
}

func (s *smallSet) last() string { return string(s.data[len(s.data)-int(s.data[s.count-1]):]) }

func (s *smallSet) add(name string) members {
	if s.mixed || !isIntegerText(name) {
		return s.insert(s.end(), name, true)
	}
	if s.count > 0 && compareIntegerTexts(s.last(), name) > 0 {
		for p, member := range s.places {
			if compareIntegerTexts(string(member), name) > 0 {
				return s.insert(p, name, false)
			}
		}
	}
	return s.insert(s.end(), name, false)
}

// insert takes what s.mixed will be with the new member.
func (s *smallSet) insert(p memberPlace, name string, mixed bool) members {
	if len(name) > smallSetMemberBytes || s.count >= smallSetIntegers || mixed && s.count >= smallSetMembers {
		large := newSet(true)
		for member := range s.all() {
			large.add(member)
		}
		return large.add(name)
	}
	s.data = refit(s.data, len(s.data)+1+len(name))
	s.data = splice(s.data, p.offset, 0, name)
	s.data = slices.Insert(s.data, p.number, byte(len(name)))
	s.count, s.mixed = s.count+1, mixed
	return s
}

func (s *smallSet) drop(name string) {
	p, _ := s.find(name)
	s.data = splice(s.data, p.offset, len(name), "")
	s.data = splice(s.data, p.number, 1, "")
	s.data = refit(s.data, len(s.data))
	s.count--
	s.mixed = s.mixed && !s.isAscendingIntegers()
}

func (s *smallSet) isAscendingIntegers() bool {
	var previous string
	for member := range s.all() {
		if !isIntegerText(member) || previous != "" && compareIntegerTexts(previous, member) > 0 {
			return false
		}
		previous = member
	}
	return true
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
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}
