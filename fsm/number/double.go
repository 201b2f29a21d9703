package number

import (
	"math"
	"strconv"
	"strings"
)

// readDouble reads all of s as C's strtod does: a decimal or hexadecimal number, or an
// infinity, but not NaN. A number out of range comes back as infinity or zero.
func readDouble(s string) (f float64, inRange, ok bool) {
	digits, _ := CutSign(s)
	markers := "eE"
	if strings.HasPrefix(digits, "0x") || strings.HasPrefix(digits, "0X") {
		// Unlike C, Go insists on an exponent here.
		markers = "pP"
		if !strings.ContainsAny(s, markers) {
			s += "p0"
		}
	}
	f, err := parseFloat64(s)
	switch {
	case err != nil && !math.IsInf(f, 0), math.IsNaN(f), strings.Contains(s, "_"):
		return 0, false, false
	case f != 0:
		return f, err == nil, true
	}
	if end := strings.IndexAny(digits, markers); end >= 0 {
		digits = digits[:end]
	}
	return f, strings.Trim(digits, "0.xX") == "", true
}

// ParseDouble reads a score or a weight.
func ParseDouble(s string) (float64, bool) {
	f, inRange, _ := readDouble(s)
	return f, inRange
}

// ParseRangeLimit reads the number at one end of a range, with which Redis is more
// lenient: it may be empty, out of range or led by spaces, and a zero byte ends it.
func ParseRangeLimit(s string) (float64, bool) {
	s, _, _ = strings.Cut(s, "\x00")
	if s == "" {
		return 0, true
	}
	f, _, ok := readDouble(strings.TrimLeft(s, " \t\n\v\f\r"))
	return f, ok
}

// FormatDouble writes a number other than NaN as Redis does, to the letter. It reads back exactly.
func FormatDouble(score float64) string {
	size := math.Abs(score)
	var text string
	switch {
	case math.IsInf(size, 0):
		text = "inf"
	case size <= 1<<62 && size == math.Trunc(size):
		text = strconv.FormatInt(int64(size), 10)
	default:
		text = layOutDecimal(grisu2(size))
	}
	if math.Signbit(score) {
		return "-" + text
	}
	return text
}

// layOutDecimal writes digits × 10^power, with an exponent only if it would otherwise be long.
func layOutDecimal(significand uint64, power int) string {
	digits := strconv.FormatUint(significand, 10)
	whole := len(digits) + power // digits before the point
	exponent := whole - 1
	plain := -7 < power && power <= 7 || power < 0 && -4 < exponent && exponent < 4
	switch {
	case plain && power >= 0:
		return digits + strings.Repeat("0", power)
	case plain && whole > 0:
		return digits[:whole] + "." + digits[whole:]
	case plain:
		return "0." + strings.Repeat("0", -whole) + digits
	}
	if len(digits) > 1 {
		digits = digits[:1] + "." + digits[1:]
	}
	if exponent < 0 {
		return digits + "e" + strconv.Itoa(exponent)
	}
	return digits + "e+" + strconv.Itoa(exponent)
}
