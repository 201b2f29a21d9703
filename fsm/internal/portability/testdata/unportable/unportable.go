// Package unportable has the mistakes that the tests in floats_test.go must find.
package unportable

import (
	maths "math"
	"math/rand/v2"
)

func Fused(x, y, z float64) float64 { return x*y + z }

func Rounded(x, y, z float64) float64 { return float64(x*y) + maths.Sqrt(z) }

var Inexact = maths.Exp

func Normal(rng *rand.Rand) float64 { return rng.NormFloat64() }
