package hll

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

func numbers(from, to int) (elements []string) {
	for n := from; n < to; n++ {
		elements = append(elements, strconv.Itoa(n))
	}
	return elements
}

func registersOf(t *testing.T, s Sketch) *Registers {
	t.Helper()
	var r Registers
	if err := r.Include(s); err != nil {
		t.Fatal(err)
	}
	return &r
}

func TestTheCountIsWithinThreeStandardErrors(t *testing.T) {
	s, added := Empty(), 0
	for _, total := range []int{0, 1, 10, 100, 1000, 10_000, 50_000, 300_000} {
		s, _, _ = s.Add(numbers(added, total))
		added = total
		if got := registersOf(t, s).Count(); math.Abs(float64(got)-float64(total)) > 3*0.0081*float64(total) {
			t.Errorf("%d elements count as %d", total, got)
		}
	}
}

func TestACountPastTheLargestIntegerStopsThere(t *testing.T) {
	for _, rank := range []byte{rankBits, rankBits + 1, registerMask} {
		r := Registers(bytes.Repeat([]byte{rank}, RegisterCount))
		if got := r.Count(); got != math.MaxInt64 {
			t.Errorf("registers of %d count as %d", rank, got)
		}
	}
}

// The changes are crowded, so that runs are often divided and joined next to a bookmark.
func TestBookmarksChangeNoByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 30 {
		var want Registers
		marked, unmarked := Empty().edit(), Empty().edit()
		for range 1000 {
			index := (rng.IntN(6)*bookmarkSpacing*(1+round%3) + rng.IntN(24) - 12 + RegisterCount) % RegisterCount
			rank := uint8(1 + rng.IntN(3))
			want[index] = max(want[index], rank)
			clear(unmarked.sparse.bookmarks[:])
			if err := errors.Join(marked.raise(index, rank), unmarked.raise(index, rank)); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(marked.sparse.bytes, unmarked.sparse.bytes) {
				t.Fatalf("round %d: the bytes differ after register %d is raised", round, index)
			}
		}
		if *registersOf(t, marked.finish()) != want {
			t.Fatalf("round %d: the registers are wrong", round)
		}
	}
}

func TestARankPast32MakesASketchDense(t *testing.T) {
	for rank, dense := range map[uint8]bool{32: false, 33: true} {
		want := Registers{5: 2, RegisterCount - 1: rank}
		s, err := Empty().Merge(&want)
		if err != nil || s.IsDense() != dense || *registersOf(t, s) != want {
			t.Errorf("with rank %d: dense is %v, and the error %v", rank, s.IsDense(), err)
		}
	}
}

func TestAddingNothingNewCopiesNoDenseSketch(t *testing.T) {
	elements := numbers(0, 3000)
	s, _, _ := Empty().Add(elements)
	if allocations := testing.AllocsPerRun(3, func() { _, _, _ = s.Add(elements) }); allocations > 0 {
		t.Errorf("it takes %v allocations", allocations)
	}
}

func TestParseRefusesWhatNoSketchIsAsLongAs(t *testing.T) {
	longest := Empty().text[:HeaderSize] + strings.Repeat("\x40\x00", RegisterCount)
	s, err := Parse(chunked.Of(longest))
	if err != nil || registersOf(t, s).Count() != 0 {
		t.Errorf("the longest sketch gives %v", err)
	}
	if _, err := Parse(chunked.Of(longest + "\x00")); !errors.Is(err, ErrCorrupt) {
		t.Errorf("one more byte gives %v", err)
	}
}

// FuzzSketch shows that no string causes a panic, that a corrupt sketch never becomes a sound one, and that
// a sound one keeps its registers through every operation.
func FuzzSketch(f *testing.F) {
	header := Empty().text[:HeaderSize]
	for _, size := range []int{0, 30, 1650, 2000} {
		s, _, _ := Empty().Add(numbers(0, size))
		f.Add(s.text, "a b c d e f g h i j k l m n o p q r s t u v w x y z")
	}
	for _, runs := range []string{"", "\x7f", "\x7f\xfe", "\x7f\xfe\x83", "\x7f\xff\x7f\xff\xff", "\x7f\xfb\xff"} {
		f.Add(header+runs, "a b")
	}
	f.Fuzz(func(t *testing.T, text, words string) {
		s, err := Parse(chunked.Of(text))
		if err != nil {
			return
		}
		elements := strings.Fields(words)
		var before, theirs Registers
		for _, element := range elements {
			index, rank := place(element)
			theirs[index] = max(theirs[index], rank)
		}
		fault := before.Include(s)
		_, _ = s.Runs()
		added, changed, errAdd := s.Add(elements)
		merged, errMerge := s.Merge(&theirs)
		dense, errDense := s.Dense()
		if fault != nil {
			if slices.Contains([]error{errDense, new(Registers).Include(added), new(Registers).Include(merged)}, nil) {
				t.Fatal("a corrupt sketch has become sound")
			}
			return
		}
		if err := errors.Join(errAdd, errMerge, errDense); err != nil {
			t.Fatal(err)
		}
		want := before
		for i := range want {
			want[i] = max(want[i], theirs[i])
		}
		if *registersOf(t, added) != want || *registersOf(t, merged) != want || *registersOf(t, dense) != before || changed != (want != before) {
			t.Fatal("the registers are wrong")
		}
		if len(added.text) > max(len(text), DenseSize) || want.Count() < 0 {
			t.Fatalf("the sketch has %d bytes, and counts %d", len(added.text), want.Count())
		}
	})
}
