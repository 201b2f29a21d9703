package geo

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func exactly(x float64) *big.Float { return big.NewFloat(x).SetPrec(200) }

// exactSeries sums the Taylor series of the sine, whose first power is 1, or of the cosine, whose first is 0.
func exactSeries(x *big.Float, firstPower int) *big.Float {
	sum, term := exactly(0), exactly(1)
	if firstPower == 1 {
		term.Set(x)
	}
	for n := firstPower; n < 60; n += 2 {
		sum.Add(sum, term)
		term.Mul(term, x).Mul(term, x).Quo(term, big.NewFloat(float64(-(n+1)*(n+2))))
	}
	return sum
}

// samples returns numbers from 0 to limit: of all sizes, close to the limit, and at the angles of the table.
func samples(limit float64) []float64 {
	rng := rand.New(rand.NewPCG(1, 1))
	all := []float64{0, 1, limit, half(limit)}
	for range 500 {
		small := math.Ldexp(rng.Float64(), -rng.IntN(40))
		all = append(all, mul(rng.Float64(), limit), small, limit-small)
	}
	for i, angle := range angles {
		all = append(all, min(tableAngle(i), limit), angle.sin.hi)
	}
	return all
}

func TestSinAndCosAreCorrectlyRounded(t *testing.T) {
	for _, x := range samples(math.Pi) {
		wantSin, _ := exactSeries(exactly(x), 1).Float64()
		wantCos, _ := exactSeries(exactly(x), 0).Float64()
		if sin(x) != wantSin || sin(-x) != -wantSin || cos(x) != wantCos || cos(-x) != wantCos {
			t.Errorf("at %x: got %x and %x, want %x and %x", x, sin(x), cos(x), wantSin, wantCos)
		}
	}
}

// An angle is correctly rounded if the true one is between the points halfway to its neighbors.
func TestAsinIsCorrectlyRounded(t *testing.T) {
	sinHalfway := func(angle, towards float64) *big.Float {
		sum := exactly(angle)
		sum.Add(sum, exactly(math.Nextafter(angle, towards)))
		return exactSeries(sum.Quo(sum, exactly(2)), 1)
	}
	for _, x := range samples(1) {
		got := asin(x)
		if x == 1 && got == math.Pi/2 {
			continue // where the sine turns back
		}
		if sinHalfway(got, -1).Cmp(exactly(x)) > 0 || sinHalfway(got, 2).Cmp(exactly(x)) < 0 {
			t.Errorf("asin(%x) is not %x", x, got)
		}
	}
}
