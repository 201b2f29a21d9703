package lualib

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// generators each write one call in Lua.
var generators = map[string]func(generator) string{
	"pattern":  generator.patternCall,
	"slice":    generator.sliceCall,
	"format":   generator.formatCall,
	"numeral":  generator.numeralCall,
	"bit":      generator.bitCall,
	"struct":   generator.structCall,
	"cmsgpack": generator.msgpackCall,
	"cjson":    generator.jsonCall,
}

type generator struct{ *rand.Rand }

// pick returns one of the choices, which are separated by bars.
func (g generator) pick(choices string) string {
	all := strings.Split(choices, "|")
	return all[g.IntN(len(all))]
}

// some returns up to most picks in a row.
func (g generator) some(most int, choices string) string {
	var b strings.Builder
	for range g.IntN(most + 1) {
		b.WriteString(g.pick(choices))
	}
	return b.String()
}

func literal(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03d`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "'" + b.String() + "'"
}

func invoke(name string, args ...string) string { return name + "(" + strings.Join(args, ", ") + ")" }

func (g generator) text() string {
	return literal(g.some(10, "a|a|a|b|b|ab|B|1|23| |\n|\r|(|)|(a)|]|-|^|%|.|\"|\\|/|\x00|\x7f|\xe9|é"))
}

func (g generator) position() string {
	return g.pick("nil|nil|nil|1|2|3|0|-1|-3|-99|99|2.7|'2'|2^32 + 1|1e30")
}

func (g generator) number() string {
	var f float64
	switch g.IntN(5) {
	case 0:
		// Made from bytes, as the sign of a computed zero or NaN depends on the compiler and the CPU.
		special := []float64{math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(math.NaN(), -1), math.Copysign(0, -1), 0}
		bits := math.Float64bits(special[g.IntN(len(special))])
		return "(" + invoke("struct.unpack", "'>d'", literal(string([]byte{byte(bits >> 56), byte(bits >> 48), 0, 0, 0, 0, 0, 0}))) + ")"
	case 1:
		f = math.Ldexp(1, g.IntN(66)) + float64(g.IntN(3)-1)
	case 2:
		f = float64(g.IntN(2000)) / 8
	case 3:
		f = g.Float64() * math.Pow10(g.IntN(40)-15)
	default:
		f = float64(g.IntN(100)) * math.Pow10(g.IntN(24)-8)
	}
	if f != 0 && g.IntN(3) == 0 {
		f = -f
	}
	return strconv.FormatFloat(f, 'e', -1, 64)
}

func (g generator) argument() string {
	switch g.IntN(12) {
	case 0:
		return g.pick("nil|true|{}|'12'|' 0x1f '")
	case 1:
		return g.text()
	}
	return g.number()
}

func (g generator) pattern(depth int) string {
	var b strings.Builder
	for range g.IntN(4) {
		switch n := g.IntN(12); {
		case n == 0:
			b.WriteString(g.pick("(|)|[|]|%|^|$|*|-|\x00|%b|%f|%0|%2|[^|%f[a"))
		case n == 1:
			b.WriteString(g.pick("()|%1|%b()|%baa|%bab|%f[%w]|%f[%W]|%f[%z]|%f[^a]"))
		case n <= 3 && depth > 0:
			b.WriteString("(" + g.pattern(depth-1) + ")")
		case n <= 5:
			b.WriteString("[" + g.pick("||^") + g.some(4, "a|b|a-c|0-9|-|]|^|%]|%a|%S|%-|%|\xe0-\xff") + "]" + g.pick("|*|+|-|?"))
		default:
			b.WriteString(g.pick("a|a|b|.|.|%a|%A|%c|%d|%D|%g|%l|%p|%P|%s|%S|%u|%w|%x|%z|%Z|%.|%%|%(") + g.pick("|*|+|-|?"))
		}
	}
	return b.String()
}

func (g generator) patternCall() string {
	subject, pattern := g.text(), literal(g.pick("||||^")+g.pattern(2)+g.pick("||||$"))
	switch g.IntN(4) {
	case 0:
		return invoke("string.find", subject, pattern, g.position(), g.pick("nil|nil|false|true"))
	case 1:
		return invoke("string.match", subject, pattern, g.position())
	case 2:
		return invoke("drain", invoke("string.gmatch", subject, pattern))
	}
	replacement := literal(g.some(3, "x|-|%0|%1|%1|%2|%%|%|\x00"))
	if g.IntN(2) == 0 {
		replacement = g.pick("list|list|1.5|{a = 'A', b = false, ab = {}, 0.25}|function() end|function() return true end|nil")
	}
	return invoke("string.gsub", subject, pattern, replacement, g.position())
}

func (g generator) sliceCall() string {
	if g.IntN(8) == 0 {
		return invoke("string.char", g.pick("0|65|255|256|-1|65.9|'66'|2^32 + 65"), g.position())
	}
	subject := g.text()
	if g.IntN(4) == 0 {
		subject = g.argument()
	}
	return invoke("string."+g.pick("sub|sub|sub|byte|byte|rep|len|upper|lower|reverse"), subject, g.position(), g.position())
}

func (g generator) formatCall() string {
	verb, arg := g.pick("c|d|i|o|u|x|X|e|E|f|g|g|G|q|s|s"), g.argument()
	if (verb == "q" || verb == "s") && g.IntN(3) > 0 {
		arg = invoke("string.rep", g.text(), g.pick("1|1|20"))
	}
	format := "%" + g.some(3, "-|+| |#|0") + g.pick("||1|7|25") + g.pick("|||.|.0|.1|.3|.14|.17|.40") + verb
	if g.IntN(10) == 0 {
		format = g.some(6, "%|%|%%|---|0|12|.|d|s|l|F|*|\x00|\xff")
	}
	return invoke("string.format", literal("<"+format+g.pick(">|>|")), arg)
}

func (g generator) numeralCall() string {
	numeral := g.some(5, "0|1|1|9|25|.|.|-|+|e|E|e-|0x|0X|f|p|P3| |\t|inf|inity|NaN|(|)|_|\x00")
	return invoke("string.format", "'%.17g'", literal(numeral))
}

func (g generator) bitCall() string {
	args := []string{g.argument(), g.pick(g.argument() + "|0|1|4|-4|31|32|33"), g.argument()}
	return invoke("bit."+g.pick("tobit|tohex|bnot|band|bor|bxor|lshift|rshift|arshift|rol|ror|bswap"), args[:g.IntN(4)]...)
}

func (g generator) structCall() string {
	format := g.some(5, "<|>|>|!|!2|!4| |b|B|h|H|l|L|T|i|I|i1|i3|I3|I7|i8|i9|I16|f|d|x|s|c|c2|c0|Bc0")
	if g.IntN(10) == 0 {
		format += g.pick("!3|!0|=|y|7|i0|i33|c9999999999|\x00b")
	}
	switch g.IntN(5) {
	case 0:
		return invoke("struct.size", literal(format))
	case 1, 2:
		args := []string{literal(format), g.argument(), g.argument(), g.argument(), g.argument()}
		return invoke("struct.pack", args[:2+g.IntN(4)]...)
	}
	return invoke("struct.unpack", literal(format), literal(g.some(40, "\x00|\x01|\x02|1|a|\x7f|\x80|\xff")), g.position())
}

// value gives a table at most one key outside its array part, as Redis orders those by their hashes.
func (g generator) value(depth int) string {
	switch n := g.IntN(8); {
	case n < 2:
		return g.number()
	case n == 2:
		return invoke("string.rep", g.text(), g.pick("1|1|1|8|40"))
	case n == 3 || depth == 0:
		return g.pick("true|false|nil|cjson.null|{}|{}|list")
	case n < 6:
		return "{[" + g.pick("'k'|'\\0/'|1|2|10|11|0|-1|1.5|1e12|true") + "] = " + g.value(depth-1) + "}"
	}
	return "{" + g.value(depth-1) + ", " + g.value(depth-1) + g.pick("||, 3|, nil, 4") + "}"
}

func (g generator) msgpackCall() string {
	data := invoke("cmsgpack.pack", g.value(3), g.value(1))
	switch g.IntN(4) {
	case 0:
		return data
	case 1, 2:
		data = literal(g.some(12, "\x00|\x00|\x00\x00\x00\x01|\x01|\x02|\x7f|\x80|\x81|\x82|\x90|\x92|\xa1|\xc0|\xc1|\xc2|\xc3|\xc4|"+
			"\xca|\xcb|\xcc|\xcd|\xcf\x80|\xd0|\xd1|\xd2\xff|\xd3\xff|\xd4|\xd9|\xda|\xdb|\xdc|\xdd|\xde|\xdf|\xe0|\xff"))
	}
	return invoke("cmsgpack."+g.pick("unpack|unpack|unpack_one|unpack_limit"), data, g.position(), g.position())
}

func (g generator) jsonCall() string {
	json := "cjson"
	if g.IntN(2) == 0 {
		json = invoke("configured", g.pick("'encode_sparse_array', true|'encode_sparse_array', false, 1, 1|"+
			"'encode_invalid_numbers', true|'encode_invalid_numbers', 'null'|'decode_invalid_numbers', 'off'|"+
			"'encode_max_depth', 2|'decode_max_depth', 1|'encode_number_precision', 3"))
	}
	var text string
	switch g.IntN(5) {
	case 0:
		return invoke(json+".encode", g.value(3))
	case 1:
		return invoke(json+".decode", invoke("cjson.encode", g.value(3)))
	case 2:
		text = `"` + g.some(4, `a|é|\n|\/|\\|\"|\x|\|\u0000|\u00e9|\uFFFD|\ud83d|\ude00|\ud83d\ude00|\u12|\u+123|`+"\n|\x00|\xff") + `"`
	case 3:
		text = g.some(4, "0|1|25|-|+|.|e|E+|0x|f|inf|Infinity|NaN| ")
	default:
		text = g.some(7, `[|[|]|]|{|}|{"a":|"b"|:|,|,|1|-2.5|true|false|null|nul|x| |`+"\n|\v|\x00")
	}
	return invoke(json+".decode", literal(text))
}
