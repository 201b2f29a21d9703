package lualib

import (
	"math"
	"strconv"
	"strings"
)

const (
	formatFlags = "-+ #0"
	noPrecision = -1
	// verbatimLength is the length from which %s copies a string whole. Lua passes a shorter string to
	// C's printf, which stops at a zero byte.
	verbatimLength = 100
)

// A directive is one conversion of C's printf, such as %-5.2f. Go's fmt is not used, because it differs
// in many corner cases, and counts widths in runes.
type directive struct {
	flags            string
	width, precision int
	verb             byte
}

func stringFormat(c call) int {
	format := c.str(1)
	out := c.newBuffer()
	for arg := 1; ; {
		c.Step(1)
		literal, rest, found := strings.Cut(format, "%")
		out.add(literal)
		if !found {
			return c.results(out.value())
		}
		if byteAt(rest, 0) == '%' {
			out.addByte('%')
			format = rest[1:]
			continue
		}
		arg++
		if arg > c.L.GetTop() {
			c.failArg(arg, "no value")
		}
		d, n := parseDirective(c, rest)
		formatArgument(c, out, d, arg)
		format = rest[n:]
	}
}

// parseDirective parses the text after a percent sign. It returns the directive and the bytes that it takes.
func parseDirective(c call, s string) (directive, int) {
	i := skip(s, 0, func(b byte) bool { return strings.IndexByte(formatFlags, b) >= 0 })
	if i > len(formatFlags) {
		c.scan(i)
		c.fail("invalid format (repeated flags)")
	}
	twoDigits := func() (n int) {
		for end := i + 2; i < end && isDigit(byteAt(s, i)); i++ {
			n = 10*n + int(s[i]-'0')
		}
		return n
	}
	d := directive{flags: s[:i], precision: noPrecision}
	d.width = twoDigits()
	if byteAt(s, i) == '.' {
		i++
		d.precision = twoDigits()
	}
	d.verb = byteAt(s, i)
	if isDigit(d.verb) {
		c.fail("invalid format (width or precision too long)")
	}
	return d, i + 1
}

func formatArgument(c call, out *buffer, d directive, arg int) {
	switch d.verb {
	case 'c':
		code := c.number(arg)
		if code > -(1<<31) && code < 1<<31 && byte(int32(code)) != 0 {
			d.justify(out, "", string([]byte{byte(int32(code))}), false)
		} else if !d.has('-') {
			out.pad(' ', d.width-1) // the character is a zero byte, and Lua keeps only the padding before it
		}
	case 'd', 'i':
		n := c.integer(arg)
		d.integer(out, d.sign(n < 0), strings.TrimPrefix(strconv.FormatInt(n, 10), "-"))
	case 'o', 'u', 'x', 'X':
		d.unsigned(out, toUnsignedLong(c.number(arg)))
	case 'e', 'E', 'f', 'g', 'G':
		d.float(out, c.number(arg))
	case 'q':
		quote(c, out, c.str(arg))
	case 's':
		s := c.str(arg)
		if d.precision != noPrecision {
			s = BeforeNUL(s[:min(len(s), d.precision)])
		} else if len(s) < verbatimLength {
			s = BeforeNUL(s)
		}
		d.justify(out, "", s, false)
	default:
		c.fail("invalid option '%%%s' to 'format'", BeforeNUL(string([]byte{d.verb})))
	}
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

// justify adds prefix and body, padded to the directive's width. It pads with zeros between the two if
// the directive asks for that and zerosAllowed is set, and otherwise with spaces.
func (d directive) justify(out *buffer, prefix, body string, zerosAllowed bool) {
	var before, zeros, after int
	gap := d.width - len(prefix) - len(body)
	switch {
	case d.has('-'):
		after = gap
	case d.has('0') && zerosAllowed:
		zeros = gap
	default:
		before = gap
	}
	out.pad(' ', before)
	out.add(prefix)
	out.pad('0', zeros)
	out.add(body)
	out.pad(' ', after)
}

func (d directive) unsigned(out *buffer, n uint64) {
	switch d.verb {
	case 'o':
		d.integer(out, "", strconv.FormatUint(n, 8))
	case 'u':
		d.integer(out, "", strconv.FormatUint(n, 10))
	default:
		prefix := ""
		if d.has('#') && n != 0 {
			prefix = "0x"
		}
		d.integer(out, d.inCase(prefix), d.inCase(strconv.FormatUint(n, 16)))
	}
}

func (d directive) integer(out *buffer, prefix, digits string) {
	if d.precision == 0 && digits == "0" {
		digits = ""
	}
	digits = strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
	if d.verb == 'o' && d.has('#') && byteAt(digits, 0) != '0' {
		digits = "0" + digits
	}
	d.justify(out, prefix, digits, d.precision == noPrecision)
}

func (d directive) float(out *buffer, f float64) {
	d.justify(out, d.sign(math.Signbit(f)), d.inCase(d.magnitude(math.Abs(f))), isFinite(f))
}

func (d directive) magnitude(f float64) string {
	if !isFinite(f) {
		return FormatNumber(f)
	}
	verb := toLower(d.verb)
	precision := d.precision
	if precision == noPrecision {
		precision = 6
	}
	if verb == 'g' {
		precision = max(precision, 1)
	}
	if !d.has('#') {
		return strconv.FormatFloat(f, verb, precision, 64)
	}

	// The alternative form keeps trailing zeros, and always has a point.
	if verb == 'g' {
		verb = 'e'
		precision--
		_, digits, _ := strings.Cut(strconv.FormatFloat(f, verb, precision, 64), "e")
		exponent := int(parseFloat(digits))
		if -4 <= exponent && exponent <= precision {
			verb = 'f'
			precision -= exponent
		}
	}
	s := strconv.FormatFloat(f, verb, precision, 64)
	if precision > 0 {
		return s
	}
	point := skip(s, 0, isDigit)
	return s[:point] + "." + s[point:]
}

func (d directive) inCase(s string) string {
	if isUpper(d.verb) {
		return strings.ToUpper(s)
	}
	return s
}

// quote adds s as a literal that Lua can read back.
func quote(c call, out *buffer, s string) {
	out.addByte('"')
	for i := range len(s) {
		c.Step(1)
		switch s[i] {
		case '"', '\\', '\n':
			out.addByte('\\')
			out.addByte(s[i])
		case '\r':
			out.add(`\r`)
		case 0:
			out.add(`\000`)
		default:
			out.addByte(s[i])
		}
	}
	out.addByte('"')
}
