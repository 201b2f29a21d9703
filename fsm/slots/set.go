package slots

import (
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A Range is the slots from First to Last, both included.
type Range struct{ First, Last Slot }

// String returns "First-Last", or one number for a range of one slot.
func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(int(r.First))
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

// A Set is any slots. The zero Set is empty, and sets can be compared with ==.
type Set struct{ words [Count / 64]uint64 }

// SetOf returns the set of some ranges.
func SetOf(ranges ...Range) (s Set) {
	for _, r := range ranges {
		s.Add(r)
	}
	return s
}

// All returns the set of every slot.
func All() Set { return SetOf(Range{0, Count - 1}) }

// Add adds a range.
func (s *Set) Add(r Range) {
	for slot := r.First; slot <= r.Last; slot++ {
		s.words[slot/64] |= 1 << (slot % 64)
	}
}

// Has reports whether a slot is in the set.
func (s *Set) Has(slot Slot) bool { return s.words[slot/64]&(1<<(slot%64)) != 0 }

// HasKey reports whether the slot of a key is in the set.
func (s *Set) HasKey(key string) bool { return s.Has(Of(key)) }

// Len counts the slots.
func (s Set) Len() (n int) {
	for _, word := range s.words {
		n += bits.OnesCount64(word)
	}
	return n
}

// IsEmpty reports whether the set has no slot.
func (s Set) IsEmpty() bool { return s == Set{} }

// Union returns the slots that are in either set.
func (s Set) Union(other Set) Set {
	for i, word := range other.words {
		s.words[i] |= word
	}
	return s
}

// Without returns the slots that are not in the other set.
func (s Set) Without(other Set) Set {
	for i, word := range other.words {
		s.words[i] &^= word
	}
	return s
}

// Intersection returns the slots that are in both sets.
func (s Set) Intersection(other Set) Set { return s.Without(s.Without(other)) }

// Slots yields the slots in order.
func (s Set) Slots() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i, word := range s.words {
			for ; word != 0; word &= word - 1 {
				if !yield(Slot(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Ranges returns the fewest ranges that make up the set, in order.
func (s Set) Ranges() (ranges []Range) {
	for slot := range s.Slots() {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last == slot-1 {
			ranges[last].Last = slot
		} else {
			ranges = append(ranges, Range{slot, slot})
		}
	}
	return ranges
}

// String returns the ranges, separated by commas, as in "0-99,200".
func (s Set) String() string {
	var texts []string
	for _, r := range s.Ranges() {
		texts = append(texts, r.String())
	}
	return strings.Join(texts, ",")
}

// MarshalText returns the text of String.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is Parse, but takes an empty text for the empty set.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s = Set{}
	if len(text) > 0 {
		*s, err = Parse(string(text))
	}
	return err
}

// Parse reads slots and ranges that are separated by commas, with or without spaces around them.
func Parse(text string) (s Set, err error) {
	if strings.TrimSpace(text) == "" {
		return s, errors.New("no slots are given: write them like 0-99,200")
	}
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		from, errFrom := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
		to, errTo := strconv.ParseUint(strings.TrimSpace(last), 10, 16)
		switch {
		case errFrom != nil || errTo != nil || max(from, to) >= Count:
			return Set{}, fmt.Errorf("%.32q is not a slot from 0 to %d, or a range such as 0-99", part, Count-1)
		case from > to:
			return Set{}, fmt.Errorf("the range %d-%d ends before it begins", from, to)
		}
		s.Add(Range{Slot(from), Slot(to)})
	}
	return s, nil
}

// Append encodes the set, for the log or a snapshot.
func (s Set) Append(b []byte) []byte {
	ranges := s.Ranges()
	b = wire.AppendSize(b, len(ranges))
	for _, r := range ranges {
		b = wire.AppendSize(wire.AppendSize(b, int(r.First)), int(r.Last))
	}
	return b
}

// ReadSet decodes what Append wrote. It reports errors through r.
func ReadSet(r *wire.Reader) (s Set) {
	for range r.Size(Count / 2) {
		s.Add(Range{Slot(r.Size(Count - 1)), Slot(r.Size(Count - 1))})
	}
	return s
}

// MarshalBinary returns the encoding of Append.
func (s Set) MarshalBinary() ([]byte, error) { return s.Append(nil), nil }

// UnmarshalBinary reverses MarshalBinary.
func (s *Set) UnmarshalBinary(data []byte) error {
	r := wire.NewReader(string(data))
	*s = ReadSet(r)
	return r.Finish()
}
