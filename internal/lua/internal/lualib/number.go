package lualib

import (
	"math"
	"strconv"
	"strings"
)

// maxNumeral is the length of the longest string that converts to a number. Conversion is not metered,
// so it needs a limit. The exact decimal form of every float is shorter than this.
const maxNumeral = 4096

// FormatNumber converts a number to a string as Lua 5.1 does, by C's %.14g.
func FormatNumber(f float64) string { return formatGeneral(f, 14) }

// formatGeneral formats a number as C's %g does.
func formatGeneral(f float64, precision int) string {
	if isFinite(f) {
		return strconv.FormatFloat(f, 'g', precision, 64)
	}
	name := "-inf"
	if math.IsNaN(f) {
		name = "-nan"
	}
	if math.Signbit(f) {
		return name
	}
	return name[1:]
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// ParseNumber converts a string to a number as Lua 5.1 does: by C's strtod, which
// takes decimal, hexadecimal, inf and nan, with white space allowed on either side.
// It refuses a numeral of more than 4096 bytes.
func ParseNumber(s string) (float64, bool) {
	s = BeforeNUL(s[:min(len(s), maxNumeral+1)])
	if len(s) > maxNumeral {
		return 0, false
	}
	s = strings.Trim(s, " \t\n\v\f\r")
	f, n := scanNumber(s)
	if n == 0 || n < len(s) {
		return 0, false
	}
	return f, true
}

// scanNumber parses the longest prefix of s that strtod accepts. It returns the number and the length
// of the prefix, which is 0 if there is none.
func scanNumber(s string) (float64, int) {
	sign, start := 1.0, 0
	switch byteAt(s, 0) {
	case '-':
		sign, start = -1, 1
	case '+':
		start = 1
	}
	f, n := scanUnsigned(s[start:])
	if n == 0 {
		return 0, 0
	}
	return math.Copysign(f, sign), start + n
}

func scanUnsigned(s string) (float64, int) {
	switch {
	case hasPrefixFold(s, "infinity"):
		return math.Inf(1), len("infinity")
	case hasPrefixFold(s, "inf"):
		return math.Inf(1), len("inf")
	case hasPrefixFold(s, "nan"):
		n := len("nan")
		if byteAt(s, n) == '(' {
			end := skip(s, n+1, func(c byte) bool { return isAlnum(c) || c == '_' })
			if byteAt(s, end) == ')' {
				n = end + 1
			}
		}
		return math.Float64frombits(0x7ff8 << 48), n // not math.NaN, whose payload struct.pack would reveal
	case hasPrefixFold(s, "0x"):
		mantissa := skipMantissa(s, 2, isHexDigit)
		if mantissa > 2 {
			end := skipExponent(s, mantissa, 'p')
			if end > mantissa {
				return parseFloat(s[:end]), end
			}
			return parseFloat(s[:mantissa] + "p0"), mantissa
		}
	}
	end := skipMantissa(s, 0, isDigit)
	if end == 0 {
		return 0, 0
	}
	end = skipExponent(s, end, 'e')
	return parseFloat(s[:end]), end
}

// parseFloat converts a well-formed numeral. One out of range gives infinity, as in C.
func parseFloat(s string) float64 {
	f, _ := strconv.ParseFloat(s, 64)
	return f
}

func skipMantissa(s string, start int, digit func(byte) bool) int {
	end := skip(s, start, digit)
	if byteAt(s, end) != '.' || end == start && !digit(byteAt(s, end+1)) {
		return end
	}
	return skip(s, end+1, digit)
}

func skipExponent(s string, start int, marker byte) int {
	if toLower(byteAt(s, start)) != marker {
		return start
	}
	i := start + 1
	if c := byteAt(s, i); c == '+' || c == '-' {
		i++
	}
	if !isDigit(byteAt(s, i)) {
		return start
	}
	return skip(s, i, isDigit)
}

// ToLong converts as C's cast to long does on x86-64. Go's own conversion of a value that is out of
// range depends on the processor.
func ToLong(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// toUnsignedLong converts as C's cast to unsigned long does on x86-64.
func toUnsignedLong(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(ToLong(f-(1<<63))) ^ 1<<63
	}
	return uint64(ToLong(f))
}
