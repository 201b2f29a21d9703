package lualib

import (
	"math"
	"strings"
	"testing"
)

func TestFormatNumber(t *testing.T) {
	for want, f := range map[string]float64{
		"0": 0, "-0": math.Copysign(0, -1), "1234567.5": 1234567.5, "0.3": 0.30000000000000004,
		"99999999999999": 1e14 - 1, "1e+14": 1e14, "9.007199254741e+15": 1 << 53,
		"0.0001": 1e-4, "1e-05": 1e-5, "4.9406564584125e-324": math.SmallestNonzeroFloat64,
		"inf": math.Inf(1), "-inf": math.Inf(-1), "nan": math.NaN(), "-nan": math.Copysign(math.NaN(), -1),
	} {
		if got := FormatNumber(f); got != want {
			t.Errorf("FormatNumber(%v) = %s, want %s", f, got, want)
		}
	}
}

func TestParseNumber(t *testing.T) {
	for s, want := range map[string]string{
		"010": "10", "\t 1e3 \r\n": "1000", "+.5": "0.5", "5.": "5", "-0": "-0", "1\x00x": "1",
		"0x10": "16", "-0XfF": "-255", "0x.8": "0.5", "0x1p-2": "0.25", "0x1e1": "481",
		"1e999": "inf", "1e-999": "0", "-Infinity": "-inf", "INF": "inf", "-nan": "-nan", "nan(a_1)": "nan",
		strings.Repeat("0", maxNumeral): "0",
	} {
		if f, ok := ParseNumber(s); !ok || FormatNumber(f) != want {
			t.Errorf("ParseNumber(%q) = %v, %t, want %s", s, f, ok, want)
		}
	}
	for _, s := range []string{
		"", " ", ".", "-", "- 1", "--1", "1 2", "1e", "1e+", "e1", "0x", "0x.", "0x1p", "0b1", "1_000", "1f",
		"infx", "nan(", "\x001", "1\u00a0", strings.Repeat("0", maxNumeral+1),
	} {
		if f, ok := ParseNumber(s); ok {
			t.Errorf("ParseNumber(%.20q) = %v, want no number", s, f)
		}
	}
}
