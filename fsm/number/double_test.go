package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// The texts are those of Redis 8.8.
func TestScoresAreWrittenAsRedisWritesThem(t *testing.T) {
	for score, want := range map[float64]string{
		0: "0", -1.5: "-1.5", math.Inf(1): "inf", math.Inf(-1): "-inf",
		1 << 62: "4611686018427387904", 1<<62 + 1024: "4611686018427389000", 5e18: "5e+18",
		12345678901234567e7: "123456789012345670000000", 12345678901234567e8: "1.2345678901234568e+24",
		1e23: "99999999999999990000000", math.MaxFloat64: "1.7976931348623157e+308", 5e-324: "5e-324",
		1e-6: "0.000001", 1e-7: "1e-7", 1.5e-6: "1.5e-6",
		0.00123456789: "0.00123456789", 0.000123456789: "1.23456789e-4",
		1234567890123.4567: "1234567890123.4568",
	} {
		if got := FormatDouble(score); got != want {
			t.Errorf("%g is written as %s, want %s", score, got, want)
		}
	}
}

func TestScoresReadBackExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for exponent := range uint64(2047) {
		for _, mantissa := range []uint64{0, 1, 1<<52 - 1, rng.Uint64() >> 12, rng.Uint64() >> 12} {
			score := math.Float64frombits(exponent<<52 | mantissa)
			if back, ok := ParseDouble(FormatDouble(score)); !ok || back != score {
				t.Fatalf("%s is written as %s", strconv.FormatFloat(score, 'g', -1, 64), FormatDouble(score))
			}
		}
	}
}
