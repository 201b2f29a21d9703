package number

import (
	"math"
	"math/big"
	"math/bits"
)

// Redis chooses the digits of a score by Loitsch's Grisu2, which now and then finds
// other ones than strconv: 1e23 is 9.999999999999999e22. Both read back as the same
// number, but clients and scripts also compare scores as text.

// A binaryFloat is the number mantissa × 2^exponent.
type binaryFloat struct {
	mantissa uint64
	exponent int
}

// Grisu2 scales by every eighth power of ten, from 10⁻³⁴⁸ on.
const firstTenPower, tenPowerStep, tenPowerCount = -348, 8, 87

// tenPowers holds them, rounded to 64 bits. It never changes.
var tenPowers = func() (powers [tenPowerCount]binaryFloat) {
	for i := range powers {
		f := numeral{big.NewInt(1), 10, int64(firstTenPower + i*tenPowerStep)}.nearest()
		powers[i].exponent = f.MantExp(f) - 64
		powers[i].mantissa, _ = f.SetMantExp(f, 64).Uint64()
	}
	return powers
}()

// tenPowerFor returns a power of ten that leaves from 32 to 60 bits after the binary
// point of a 64-bit mantissa × 2^exponent. Two may do, so where the search starts matters.
func tenPowerFor(exponent int) (scale binaryFloat, power int) {
	const log10Of2 = math.Ln2 / math.Ln10
	for i := (int(float64(-exponent-tenPowerCount)*log10Of2) - firstTenPower) / tenPowerStep; ; {
		fractionBits := -(exponent + tenPowers[i].exponent + 64)
		switch {
		case fractionBits > 60:
			i++
		case fractionBits < 32:
			i--
		default:
			return tenPowers[i], firstTenPower + i*tenPowerStep
		}
	}
}

// roundingInterval returns a positive f and the midpoints to its neighbours, as
// multiples of 2^exponent. The upper one takes all 64 bits.
func roundingInterval(f float64) (low, exact, high uint64, exponent int) {
	const hiddenBit, bias = 1 << 52, 1075
	mantissa, biased := math.Float64bits(f)%hiddenBit, int(math.Float64bits(f)/hiddenBit)
	if biased > 0 {
		mantissa += hiddenBit
	}
	shift := bits.LeadingZeros64(mantissa)
	exact, half := mantissa<<shift, uint64(1)<<(shift-1)
	low = exact - half
	if mantissa == hiddenBit {
		low += half / 2 // below a power of two, numbers lie twice as close
	}
	return low, exact, exact + half, max(biased, 1) - bias - shift
}

// grisu2 returns a short decimal, digits × 10^power, that rounds to a positive, finite f.
func grisu2(f float64) (digits uint64, power int) {
	low, exact, high, exponent := roundingInterval(f)
	scale, scalePower := tenPowerFor(exponent)
	scaled := func(x uint64) uint64 {
		hi, lo := bits.Mul64(x, scale.mantissa)
		return hi + lo>>63
	}
	// Scaling rounds, so the interval gives up one unit at each end.
	high = scaled(high) - 1
	width, excess := high-scaled(low)-1, high-scaled(exact)

	// Cut high short, as far as the interval allows. The last digit kept is worth step.
	step := uint64(1) << -(exponent + scale.exponent + 64)
	digits, rest, power := high/step, high%step, -scalePower
	if rest <= width {
		for digits >= 10 && rest+digits%10*step <= width {
			digits, rest, step, power = digits/10, rest+digits%10*step, step*10, power+1
		}
	} else {
		for rest >= width {
			digits, rest, power = digits*10+rest*10/step, rest*10%step, power-1
			width, excess = width*10, excess*10
		}
	}
	// Then step down toward f, while that comes closer and stays within the interval.
	for rest < excess && width-rest >= step && (rest+step < excess || excess-rest > rest+step-excess) {
		digits, rest = digits-1, rest+step
	}
	return digits, power
}
