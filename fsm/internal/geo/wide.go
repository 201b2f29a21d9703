package geo

import "math"

// mul returns the rounded product, which the compiler may not fuse with an addition.
func mul(a, b float64) float64 { return float64(a * b) }

func half(x float64) float64 { return mul(x, 0.5) }

// A wide is a "double-double": a number of about 106 bits, as the sum of its nearest float64 and the rest.
type wide struct{ hi, lo float64 }

// exactSum is Knuth's TwoSum.
func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

// exactProduct is Dekker's product. It splits each factor into halves whose products need no rounding.
func exactProduct(a, b float64) wide {
	x, y, product := split(a), split(b), mul(a, b)
	return wide{product, mul(x.hi, y.hi) - product + mul(x.hi, y.lo) + mul(x.lo, y.hi) + mul(x.lo, y.lo)}
}

func split(x float64) wide {
	scaled := mul(x, 1<<27+1)
	hi := scaled - (scaled - x)
	return wide{hi, x - hi}
}

func (a wide) neg() wide { return wide{-a.hi, -a.lo} }

func (a wide) add(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) mul(b wide) wide {
	product := exactProduct(a.hi, b.hi)
	return exactSum(product.hi, product.lo+mul(a.hi, b.lo)+mul(a.lo, b.hi))
}

func (a wide) div(b float64) wide {
	quotient := a.hi / b
	rest := a.add(exactProduct(quotient, b).neg())
	return exactSum(quotient, rest.hi/b)
}

// sqrt improves the root of the high part by one step of Newton's method.
func (a wide) sqrt() wide {
	root := math.Sqrt(a.hi)
	if root == 0 {
		return wide{}
	}
	rest := a.add(exactProduct(root, root).neg())
	return exactSum(root, rest.hi/(root+root))
}
