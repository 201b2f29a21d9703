package geo

import (
	"math"
	"slices"
	"sort"
)

// These functions start from the nearest angle in a table, and use a short series for the small angle that is
// left. They keep about 66 bits until the end, so all but a few results in 100,000 are correctly rounded.

// anglesPerRadian is the spacing of the table.
const anglesPerRadian = 64

// halfPi is π/2.
var halfPi = wide{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54}

type sinCos struct{ sin, cos wide }

// angles has every multiple of 1/anglesPerRadian up to π/2.
var angles = func() (table [101]sinCos) {
	for i := range table {
		table[i] = taylor(tableAngle(i))
	}
	return table
}()

func tableAngle(i int) float64 { return mul(float64(i), 1.0/anglesPerRadian) }

// taylor sums both series to full width, for an angle of up to π/2.
func taylor(x float64) (sum sinCos) {
	term := wide{hi: 1}
	for n := 1; n < 40; n += 2 {
		sum.cos = sum.cos.add(term)
		term = term.mul(wide{hi: x}).div(float64(n))
		sum.sin = sum.sin.add(term)
		term = term.mul(wide{hi: -x}).div(float64(n + 1))
	}
	return sum
}

// sin and cos take an angle from -π to π.
func sin(x float64) float64 {
	if x < 0 {
		return -shiftedSin(-x, 0)
	}
	return shiftedSin(x, 0)
}

func cos(x float64) float64 { return shiftedSin(math.Abs(x), 1) }

// shiftedSin returns the sine of x plus so many right angles.
func shiftedSin(x float64, rightAngles int) float64 {
	turns := int(x/halfPi.hi + 0.5) // at most 2, so the products below are exact
	rest := exactSum(x-mul(float64(turns), halfPi.hi), -mul(float64(turns), halfPi.lo))
	i := int(mul(math.Abs(rest.hi), anglesPerRadian) + 0.5)
	near, at := angles[i], tableAngle(i)
	if rest.hi < 0 {
		near.sin, at = near.sin.neg(), -at
	}
	for range turns + rightAngles {
		near = sinCos{sin: near.cos, cos: near.sin.neg()}
	}
	return near.sinAfter(exactSum(rest.hi-at, rest.lo))
}

// sinAfter returns sin(a+d) = sin a + d cos a + (cos d - 1) sin a + (sin d - d) cos a, for a small d.
// The last two terms are so small that a float64 has enough bits for them.
func (a sinCos) sinAfter(d wide) float64 {
	square := mul(d.hi, d.hi)
	cosRest := series(square, -1.0/2, 1.0/24, -1.0/720, 1.0/40320)
	sinRest := mul(d.hi, series(square, -1.0/6, 1.0/120, -1.0/5040, 1.0/362880))
	sum := a.sin.add(a.cos.mul(d))
	return sum.hi + (sum.lo + (mul(cosRest, a.sin.hi) + mul(sinRest, a.cos.hi)))
}

// asin takes a number from 0 to 1.
func asin(x float64) float64 {
	i, sine := 0, wide{hi: x} // of the angle between the result and angles[i]
	if x >= angles[1].sin.hi {
		i = sort.Search(len(angles), func(i int) bool { return angles[i].sin.hi > x }) - 1
		cosine := wide{hi: 1}.add(exactProduct(x, x).neg()).sqrt()
		sine = sine.mul(angles[i].cos).add(cosine.mul(angles[i].sin).neg())
	}
	rest := mul(sine.hi, series(mul(sine.hi, sine.hi), 1.0/6, 3.0/40, 5.0/112, 35.0/1152, 63.0/2816))
	sum := wide{hi: tableAngle(i)}.add(sine)
	return sum.hi + (sum.lo + rest)
}

// series returns c[0] x + c[1] x² + ….
func series(x float64, c ...float64) (sum float64) {
	for _, coefficient := range slices.Backward(c) {
		sum = mul(sum+coefficient, x)
	}
	return sum
}
