package number

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// A LongDouble is a number in the x87's 80-bit format, in which Redis on x86 adds
// floats. It is computed with integers, so every CPU gets the same result. It is
// never NaN and never changes. The zero LongDouble is 0.
type LongDouble struct{ f *big.Float }

// The format. Exponents are those of [big.Float.MantExp], for a mantissa in [0.5, 1).
const (
	floatBits        = 64
	floatMaxExponent = 16384
	floatMinExponent = -16381 // of a normal number

	// MaxFloatText is the most bytes that Redis will read as a float.
	MaxFloatText = 5119

	floatDecimals = 17 // that it writes
)

func newFloat() *big.Float { return new(big.Float).SetPrec(floatBits) }

// rounded takes a number of floatBits bits, and makes it infinite if it is too large.
func rounded(f *big.Float) LongDouble {
	if f.MantExp(nil) > floatMaxExponent {
		f.SetInf(f.Signbit())
	}
	return LongDouble{f}
}

func (a LongDouble) value() *big.Float {
	if a.f == nil {
		return newFloat()
	}
	return a.f
}

// IsInf reports whether a is either infinity.
func (a LongDouble) IsInf() bool { return a.value().IsInf() }

// FromInt converts n exactly.
func FromInt(n int64) LongDouble { return LongDouble{newFloat().SetInt64(n)} }

// Int64 returns a, which must be an integer that fits.
func (a LongDouble) Int64() int64 {
	n, _ := a.value().Int64()
	return n
}

// Largest returns the largest finite LongDouble.
func Largest() LongDouble {
	ones := newFloat().SetUint64(math.MaxUint64)
	return LongDouble{ones.SetMantExp(ones, floatMaxExponent-floatBits)}
}

// Less reports whether a < b.
func (a LongDouble) Less(b LongDouble) bool { return a.value().Cmp(b.value()) < 0 }

// Neg returns -a.
func (a LongDouble) Neg() LongDouble { return LongDouble{newFloat().Neg(a.value())} }

// Add returns a+b. They must not be opposite infinities.
func (a LongDouble) Add(b LongDouble) LongDouble {
	return rounded(newFloat().Add(a.value(), b.value()))
}

// Mul returns a×b. They must not be zero and an infinity.
func (a LongDouble) Mul(b LongDouble) LongDouble {
	return rounded(newFloat().Mul(a.value(), b.value()))
}

// Ceil returns the least integer that is not below a, or else the nearest int64.
func (a LongDouble) Ceil() int64 {
	n, accuracy := a.value().Int64()
	if accuracy == big.Below && n < math.MaxInt64 {
		n++
	}
	return n
}

// String writes a finite number as Redis stores it: to 17 decimal places, without
// an exponent or trailing zeros.
func (a LongDouble) String() string {
	// Below 2⁻⁶⁰ every place is 0, and Text would work out thousands of them.
	if a.value().MantExp(nil) < -60 {
		return "0"
	}
	text := strings.TrimSuffix(strings.TrimRight(a.value().Text('f', floatDecimals), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}

// FormatSum returns the text to store for a+b. It reports false if that is not finite.
func FormatSum(a, b LongDouble) (string, bool) {
	if a.IsInf() || b.IsInf() {
		return "", false
	}
	sum := a.Add(b)
	if sum.IsInf() {
		return "", false
	}
	return sum.String(), true
}

// ParseLongDouble reads a decimal or hexadecimal number or an infinity, as C's strtold
// does. Like Redis it refuses spaces, NaN, and what overflows or underflows to zero.
func ParseLongDouble(s string) (LongDouble, bool) {
	if len(s) > MaxFloatText {
		return LongDouble{}, false
	}
	s, negative := CutSign(s)
	s = lowerASCII(s)
	if s == "inf" || s == "infinity" {
		return LongDouble{newFloat().SetInf(negative)}, true
	}
	n, ok := parseNumeral(s)
	if !ok || n.digits.Sign() == 0 {
		return LongDouble{}, ok
	}
	f := n.nearest()
	if negative {
		f.Neg(f)
	}
	a := rounded(f)
	return a, f.Sign() != 0 && !a.IsInf()
}

// A numeral is the exact number digits × radix^exponent.
type numeral struct {
	digits          *big.Int
	radix, exponent int64
}

// parseNumeral reads a number that is in lower case and has no sign.
func parseNumeral(s string) (numeral, bool) {
	base, marker, radix, perDigit := 10, "e", int64(10), int64(1)
	if hex, ok := strings.CutPrefix(s, "0x"); ok {
		s, base, marker, radix, perDigit = hex, 16, "p", 2, 4
	}
	mantissa, power, hasPower := strings.Cut(s, marker)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, ok := new(big.Int).SetString(whole+fraction, base)
	if !ok || strings.ContainsAny(mantissa, "+-") {
		return numeral{}, false
	}
	n := numeral{digits: digits, radix: radix, exponent: -perDigit * int64(len(fraction))}
	if hasPower {
		unsigned, _ := CutSign(power)
		if unsigned == "" || strings.Trim(unsigned, "0123456789") != "" {
			return numeral{}, false
		}
		// A power beyond 32 bits comes back as the nearest that fits, which is as far out of range.
		p, _ := strconv.ParseInt(power, 10, 32)
		n.exponent += p
	}
	return n, true
}

// nearest rounds n, which is not zero, once, with ties to even.
func (n numeral) nearest() *big.Float {
	// What is far out of range is settled first, which bounds the power below.
	bitsPerPower := int64(1)
	if n.radix == 10 {
		bitsPerPower = 3 // a little too few, so the estimate errs toward the range
	}
	bits := int64(n.digits.BitLen()) + n.exponent*bitsPerPower
	switch {
	case n.exponent > 0 && bits > floatMaxExponent:
		return newFloat().SetInf(false)
	case bits < floatMinExponent-floatBits:
		return newFloat()
	}
	scale := new(big.Int).Exp(big.NewInt(n.radix), big.NewInt(max(n.exponent, -n.exponent)), nil)
	if n.exponent >= 0 {
		return newFloat().SetInt(scale.Mul(scale, n.digits))
	}
	numerator, denominator := new(big.Float).SetInt(n.digits), new(big.Float).SetInt(scale)
	f := newFloat().Quo(numerator, denominator)
	if f.MantExp(nil) >= floatMinExponent {
		return f
	}
	// Subnormal numbers are spaced like the smallest normal ones. So the quotient
	// is raised into their range, rounded there, and lowered again.
	const shift = floatMinExponent - 1
	raised := new(big.Int).Lsh(n.digits, -shift)
	f.Quo(new(big.Float).SetInt(raised.Add(raised, scale)), denominator)
	return f.SetMantExp(f.Sub(f, big.NewFloat(1)), shift)
}

// CutSign removes a leading plus or minus.
func CutSign(s string) (unsigned string, negative bool) {
	unsigned, negative = strings.CutPrefix(s, "-")
	if negative {
		return unsigned, true
	}
	return strings.TrimPrefix(s, "+"), false
}

// lowerASCII leaves other letters alone: Unicode would make "inf" of a word with a dotted capital I.
func lowerASCII(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c - 'A' + 'a'
		}
	}
	return string(lower)
}
