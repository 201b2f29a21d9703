package number

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func mustParseFloat(t *testing.T, s string) LongDouble {
	t.Helper()
	f, ok := ParseLongDouble(s)
	if !ok {
		t.Fatalf("%.40q is refused", s)
	}
	return f
}

func TestAddFloat(t *testing.T) {
	const notFinite = ""
	for _, c := range []struct{ a, b, want string }{
		{"1.1", "2.2", "3.3"},
		{"1000", "0.1", "1000.09999999999999998"},
		{"0", "1e30", "1000000000000000000024696061952"},
		{"+.5", "5.E1", "50.5"},
		{"0X1P-3", "-0x.8", "-0.375"},
		{"0x1e", "0", "30"},
		{"-0", "-0", "0"},
		{"0", "-1e-18", "0"},
		{"0", "6e-18", "0.00000000000000001"},
		{"0", "0x1p-18", "0.00000381469726562"},
		{"0", "0x3p-18", "0.00001144409179688"},
		{"18446744073709551616", "1", "18446744073709551616"},
		{"18446744073709551616", "3", "18446744073709551620"},
		{"18446744073709551617.0000000000000000000000000000000000000001", "0", "18446744073709551618"},
		{"1", "2e-4951", "1"},
		{"1", "0x1.1p-16446", "1"},
		{"1", "0e99999999999999999999", "1"},
		{"1" + strings.Repeat("0", 5100) + "e-5100", "0." + strings.Repeat("0", 5099) + "1e5100", "2"},
		{strings.Repeat("0", MaxFloatText-1) + "1", "0", "1"},
		{"1e4932", "-1e4932", "0"},
		{"1e4932", "1e4932", notFinite},
		{"1", "Infinity", notFinite},
		{"inf", "-INF", notFinite},
	} {
		got, ok := FormatSum(mustParseFloat(t, c.a), mustParseFloat(t, c.b))
		if got != c.want || ok != (c.want != notFinite) {
			t.Errorf("%.40s + %.40s = %.40q, %v; want %q", c.a, c.b, got, ok, c.want)
		}
	}
}

func TestParseFloatRefuses(t *testing.T) {
	for _, s := range []string{
		"", ".", "-", "--1", "+-1", ".-1", " 1", "1 ", "1\x00", "1_0", "1/2", "1.2.3", "0b1", "0x", "0x-1", "1p3", "0x1p",
		"e1", "1e", "1e+", "1e1.5", "0e99999999999999999999x", "nan", "infin", "İnf",
		"1.2e4932", "0x1p16384", "1e99999999999999999999", "0x1p2147483647",
		"1.8e-4951", "0x1p-16446", "1e-99999999999999999999", "0x1p-2147483648",
		strings.Repeat("0", MaxFloatText) + "1",
	} {
		if _, ok := ParseLongDouble(s); ok {
			t.Errorf("%.40q is accepted", s)
		}
	}
}

// Over the whole range, subnormal numbers included, the result is a multiple of the
// format's spacing, and at most half of that from the exact number.
func TestParseFloatRoundsToNearest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 600 {
		exponent := []int{rng.IntN(9880) - 4950, rng.IntN(30) - 4950, rng.IntN(60) - 30}[i%3]
		text := fmt.Sprintf("%d.%d%de%d", 1+rng.IntN(9), rng.Uint64(), rng.Uint64(), exponent)
		got := mustParseFloat(t, text).value()
		scale := floatBits - max(got.MantExp(nil), floatMinExponent)
		perSpacing, _ := new(big.Float).SetMantExp(big.NewFloat(1), scale).Rat(nil)

		steps, _ := new(big.Float).SetMantExp(got, scale).Rat(nil)
		miss, _ := new(big.Rat).SetString(text)
		miss.Abs(miss.Sub(miss.Mul(miss, perSpacing), steps))
		if !steps.IsInt() || miss.Cmp(big.NewRat(1, 2)) > 0 {
			t.Fatalf("%s is read as %s", text, got.Text('p', 0))
		}
	}
}

func FuzzParseFloat(f *testing.F) {
	for _, s := range []string{"1.1", "-0x1.8p3", "1e4932", "2e-4951", "inf"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		n, ok := ParseLongDouble(s)
		if !ok || n.IsInf() {
			return
		}
		if text := n.String(); mustParseFloat(t, text).String() != text {
			t.Errorf("%q is stored as %q, which adding 0 would change", s, text)
		}
	})
}
