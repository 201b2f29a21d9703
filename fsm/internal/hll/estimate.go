package hll

import "math"

// The estimate must be the same on every processor, because ONCE stores replies. So this file uses only
// operations that IEEE 754 rounds exactly, and converts each product with float64 before it is added to
// anything. Without the conversion Go may fuse the two, which rounds once instead of twice.

// Count estimates the number of different elements. This is the improved raw estimator of Otmar Ertl's
// "New cardinality estimation algorithms for HyperLogLog sketches". Only forged registers can give an
// estimate beyond math.MaxInt64, and it stops there.
func (r *Registers) Count() int64 {
	const m, alpha = RegisterCount, 1 / (2 * math.Ln2)
	var withRank [registerMask + 1]int
	for _, rank := range r {
		withRank[rank&registerMask]++
	}
	sum := float64(m * tau(share(m-withRank[rankBits+1])))
	for rank := rankBits; rank > 0; rank-- {
		sum = float64((sum + float64(withRank[rank])) / 2)
	}
	sum += float64(m * sigma(share(withRank[0])))

	estimate := math.Round(alpha * m * m / sum)
	if estimate >= math.MaxInt64 { // the conversion would depend on the processor
		return math.MaxInt64
	}
	return int64(estimate)
}

// share returns the part of all registers that so many are. Go compiles the division as a product.
func share(registers int) float64 { return float64(float64(registers) / RegisterCount) }

// sigma corrects for the share x of registers that are 0. It is x + Σ x^(2^k) 2^(k-1), for k from 1.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x = float64(x * x)
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that have the highest rank. It is a third
// of 1 - x - Σ (1 - x^(2^-k))² 2^-k, for k from 1.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
