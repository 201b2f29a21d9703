package bitmap

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

func unmetered(int) {}

// randomText returns a string that is mostly one byte, and the same as a whole or patched String.
func randomText(rng *rand.Rand) (string, chunked.String) {
	size := max(0, []int{0, 9, 30, 2048, 4100, blockSize, 2*blockSize + 5}[rng.IntN(7)]+rng.IntN(5)-2)
	bytes := slices.Repeat([]byte{[]byte{0, 0xff, 0x5c}[rng.IntN(3)]}, size)
	text := chunked.Of(string(bytes))
	for range min(size, rng.IntN(6)) {
		at := rng.IntN(size)
		bytes[at] = byte(rng.Uint32())
		text = text.Patch(at, string(bytes[at:at+1]))
	}
	if rng.IntN(2) == 0 {
		text = chunked.Of(string(bytes))
	}
	return string(bytes), text
}

func bitAt(s string, i int64) bool { return i/8 < int64(len(s)) && s[i/8]&(0x80>>(i%8)) != 0 }

func TestCountAndFindFollowAModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 600 {
		s, text := randomText(rng)
		size := 8 * int64(len(s))
		start := rng.Int64N(size + 1)
		r := Range{start, min(size, start+rng.Int64N(1+[]int64{20, size}[rng.IntN(2)]))}
		ones, firstZero, firstOne := int64(0), int64(-1), int64(-1)
		for i := r.End - 1; i >= r.Start; i-- {
			if bitAt(s, i) {
				ones, firstOne = ones+1, i
			} else {
				firstZero = i
			}
		}
		if got := Count(text, r, unmetered); got != ones {
			t.Fatalf("round %d: counted %d in %v, want %d", round, got, r, ones)
		}
		for one, want := range map[bool]int64{false: firstZero, true: firstOne} {
			if got, found := Find(text, r, one, unmetered); found != (want >= 0) || found && got != want {
				t.Fatalf("round %d: Find(%v) in %v gives %d, %v; want %d", round, one, r, got, found, want)
			}
		}
	}
}

func TestCombineFollowsAModel(t *testing.T) {
	// Each rule is given the bit of the first source, and how many of the n others have a 1.
	rules := []func(first, others, n int) bool{
		And:   func(first, others, n int) bool { return first+others == n+1 },
		Or:    func(first, others, _ int) bool { return first+others > 0 },
		Xor:   func(first, others, _ int) bool { return (first+others)%2 == 1 },
		Not:   func(first, others, _ int) bool { return first+others == 0 },
		One:   func(first, others, _ int) bool { return first+others == 1 },
		Diff:  func(first, others, _ int) bool { return first == 1 && others == 0 },
		Diff1: func(first, others, _ int) bool { return first == 0 && others > 0 },
		AndOr: func(first, others, _ int) bool { return first == 1 && others > 0 },
	}
	rng := rand.New(rand.NewPCG(2, 2))
	for round := range 120 {
		op := Operation(round % len(rules))
		plain, texts, length := make([]string, 1+rng.IntN(4)), []chunked.String{}, 0
		for i := range plain {
			s, text := randomText(rng)
			plain[i], texts, length = s, append(texts, text), max(length, len(s))
		}
		got := Combine(op, texts[0], texts[1:], unmetered)
		if len(got) != length {
			t.Fatalf("round %d: the length is %d, want %d", round, len(got), length)
		}
		for i := range 8 * int64(length) {
			var ones [2]int
			for source, s := range plain {
				if bitAt(s, i) {
					ones[min(source, 1)]++
				}
			}
			if bitAt(got, i) != rules[op](ones[0], ones[1], len(plain)-1) {
				t.Fatalf("round %d: bit %d of operation %d is wrong", round, i, op)
			}
		}
	}
}

func randomField(rng *rand.Rand, around int64) Field {
	f := Field{Offset: max(0, around-rng.Int64N(80)), Width: 1 + rng.IntN(64)}
	f.Signed = f.Width == 64 || rng.IntN(2) == 0
	return f
}

func TestAFieldChangesOnlyItsOwnBits(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		before, text := randomText(rng)
		f := randomField(rng, []int64{80, 8*2048 + 8, 8*int64(len(before)) + 8}[rng.IntN(3)])
		value := f.wrap(int64(rng.Uint64()))
		start, end := f.Bytes()
		text = text.Patch(int(start), f.Patch(text, value))
		if got := f.Get(text); got != value {
			t.Fatalf("%+v holds %d, want %d", f, got, value)
		}
		after := text.String()
		for i := 8 * start; i < 8*end+8; i++ {
			want := bitAt(before, i)
			if fromEnd := f.Offset + int64(f.Width) - 1 - i; i >= f.Offset && fromEnd >= 0 {
				want = value>>fromEnd&1 != 0
			}
			if bitAt(after, i) != want {
				t.Fatalf("after %+v is set to %d, bit %d is wrong", f, value, i)
			}
		}
	}
}

func TestAddFollowsExactArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 20_000 {
		f := randomField(rng, 0)
		value, by := f.wrap(int64(rng.Uint64())), int64(rng.Uint64())>>rng.IntN(64)
		values, least := new(big.Int).Lsh(big.NewInt(1), uint(f.Width)), new(big.Int)
		if f.Signed {
			least.Neg(least.Rsh(values, 1))
		}
		sum := new(big.Int).Add(big.NewInt(value), big.NewInt(by))
		turns, rest := new(big.Int).DivMod(sum.Sub(sum, least), values, new(big.Int))
		wrapped := rest.Add(rest, least).Int64()
		nearest := []int64{least.Int64(), wrapped, values.Add(values, least).Int64() - 1}[turns.Sign()+1]

		gotWrapped, _ := f.Add(value, by, Wrap)
		gotNearest, _ := f.Add(value, by, Saturate)
		_, fits := f.Add(value, by, Fail)
		if gotWrapped != wrapped || gotNearest != nearest || fits != (turns.Sign() == 0) {
			t.Fatalf("%d + %d in %+v gives %d, %d and %v", value, by, f, gotWrapped, gotNearest, fits)
		}
	}
}
