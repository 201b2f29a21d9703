package number

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// parseFloat64 is strconv.ParseFloat. That falls back on decimal arithmetic for a subnormal
// number or many digits, at a cost that grows with the square of the exponent: a ZADD with
// half a million scores of 5e-324 would stop every node for ten seconds.
func parseFloat64(s string) (float64, error) {
	unsigned, negative := CutSign(s)
	n, ok := slowDecimal(unsigned)
	if !ok {
		return strconv.ParseFloat(s, 64)
	}
	f := n.nearestDouble()
	if negative {
		f = -f
	}
	if math.IsInf(f, 0) {
		return f, strconv.ErrRange
	}
	return f, nil
}

// slowDecimal reads s if it is a decimal number on which strconv may spend far more than
// its length would suggest.
func slowDecimal(s string) (numeral, bool) {
	const (
		longEnough  = 800  // bytes, to pay for the fallback
		fewDigits   = 19   // with which only a subnormal number needs it
		cheapPower  = 100  // below which it is fast enough
		normalPower = -290 // above which few digits make no subnormal number
		outOfRange  = 1200 // beyond which strconv answers at once
	)
	at := max(strings.IndexByte(s, 'e'), strings.IndexByte(s, 'E'))
	if at < 0 || len(s) > longEnough || strings.ContainsAny(s, "xX") {
		return numeral{}, false
	}
	power, err := strconv.Atoi(s[at+1:])
	size := max(power, -power)
	if err != nil || size < cheapPower || size > outOfRange || at <= fewDigits && power > normalPower {
		return numeral{}, false
	}
	return parseNumeral(s[:at] + "e" + s[at+1:])
}

// nearestDouble rounds n once, with ties to even.
func (n numeral) nearestDouble() float64 {
	scale := new(big.Int).Exp(big.NewInt(n.radix), big.NewInt(max(n.exponent, -n.exponent)), nil)
	if n.exponent >= 0 {
		f, _ := new(big.Float).SetInt(scale.Mul(scale, n.digits)).Float64()
		return f
	}
	// The quotient has bits to spare. The last stands for any remainder, which so breaks a tie.
	shift := max(0, scale.BitLen()-n.digits.BitLen()+floatBits)
	quotient, remainder := new(big.Int).QuoRem(new(big.Int).Lsh(n.digits, uint(shift)), scale, new(big.Int))
	if remainder.Sign() != 0 {
		quotient.SetBit(quotient, 0, 1)
	}
	exact := new(big.Float).SetInt(quotient)
	f, _ := exact.SetMantExp(exact, -shift).Float64()
	return f
}
