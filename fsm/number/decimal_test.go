package number

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestSlowDecimalsAreKeptFromStrconv(t *testing.T) {
	for text, want := range map[string]bool{
		"5e-324": true, "2.2250738585072011E-308": true, "1.00000000000000000001e+300": true,
		"1.5": false, "1e300": false, "1.00000000000000000001e30": false, "1e-99999999": false,
	} {
		if _, got := slowDecimal(text); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestParseDoubleAgreesWithStrconv(t *testing.T) {
	texts := []string{
		"5e-324", "-2e-324", "2.5e-324", "-0e-300", "+.5E-300", "5.e-300", "1e-1200", "1.797693134862315807e308",
		"1.79769313486231580794e308", "-1.00000000000000000000e1200", "1e-9223372036854775808",
		"e-300", ".e-300", "1.2.3e-300", "--1e-300", "+-1e-300", "1e1E-300", "1E1e-300", " 1e-300", "0x1e-300", "infe-300",
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		// Rounding is hardest halfway between two numbers. Every other pair is subnormal.
		low := math.Float64frombits(rng.Uint64N(math.Float64bits(math.MaxFloat64)) >> (rng.IntN(2) * (11 + rng.IntN(52))))
		half := new(big.Float).SetPrec(60).Add(big.NewFloat(low), big.NewFloat(math.Nextafter(low, math.Inf(1))))
		half.SetMantExp(half, -1)
		texts = append(texts, half.Text('e', rng.IntN(40)), half.Text('e', 780))
	}
	for _, text := range texts {
		want, wantErr := strconv.ParseFloat(text, 64)
		if got, err := parseFloat64(text); math.Float64bits(got) != math.Float64bits(want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("%s: got %v and %v, want %v and %v", text, got, err, want, wantErr)
		}
	}
}
