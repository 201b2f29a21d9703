package lualib

import (
	"math"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// The characters that JSON escapes by one letter, and those letters.
const (
	jsonEscaped = "\"\\/\b\f\n\r\t"
	jsonLetters = `"\/bfnrt`
)

type jsonEncoder struct {
	call
	*jsonModule
	out *buffer
}

func (j *jsonModule) encode(c call) int {
	needOneArgument(c)
	e := jsonEncoder{c, j, c.newBuffer()}
	e.value(c.L.Get(1), 0)
	return c.results(e.out.value())
}

func (e *jsonEncoder) refuse(t glua.LValueType, reason string) {
	e.fail("Cannot serialise %s: %s", t, reason)
}

func (e *jsonEncoder) value(v glua.LValue, depth int) {
	e.Step(1)
	switch v := v.(type) {
	case glua.LString:
		e.text(string(v))
	case glua.LNumber:
		e.numeral(float64(v))
	case glua.LBool:
		e.out.add(v.String())
	case *glua.LTable:
		e.table(v, depth+1)
	default:
		if v != glua.LNil && v != e.null {
			e.refuse(v.Type(), "type not supported")
		}
		e.out.add("null")
	}
}

func (e *jsonEncoder) text(s string) {
	const hex = "0123456789abcdef"
	e.out.addByte('"')
	for s != "" {
		plain := skip(s, 0, func(c byte) bool { return !isControl(c) && c != '"' && c != '\\' && c != '/' })
		e.scan(plain)
		e.out.add(s[:plain])
		if plain == len(s) {
			break
		}
		c := s[plain]
		if i := strings.IndexByte(jsonEscaped, c); i >= 0 {
			e.out.addByte('\\')
			e.out.addByte(jsonLetters[i])
		} else {
			e.out.add(`\u00`)
			e.out.addByte(hex[c>>4])
			e.out.addByte(hex[c&0xf])
		}
		s = s[plain+1:]
	}
	e.out.addByte('"')
}

func (e *jsonEncoder) numeral(f float64) {
	switch {
	case isFinite(f):
		e.out.add(formatGeneral(f, e.precision))
	case e.encodeInvalid == off:
		e.refuse(glua.LTNumber, "must not be NaN or Inf")
	case e.encodeInvalid == asNull:
		e.out.add("null")
	case math.IsNaN(f):
		e.out.add("nan")
	default:
		e.out.add(FormatNumber(f))
	}
}

func (e *jsonEncoder) table(t *glua.LTable, depth int) {
	if depth > min(e.encodeDepth, maxJSONDepth) {
		e.fail("Cannot serialise, excessive nesting (%d)", depth)
	}
	length, ok := e.arrayLength(t)
	if !ok {
		e.object(t, depth)
		return
	}
	e.out.addByte('[')
	for i := range length {
		if i > 0 {
			e.out.addByte(',')
		}
		e.value(t.RawGet(glua.LNumber(i+1)), depth)
	}
	e.out.addByte(']')
}

// arrayLength reports whether a table is to be encoded as an array, and returns the array's length.
func (e *jsonEncoder) arrayLength(t *glua.LTable) (int, bool) {
	if meta, ok := t.Metatable.(*glua.LTable); ok && glua.LVAsBool(e.L.GetField(meta, arrayMark)) {
		length := t.Len()
		for t.RawGet(glua.LNumber(length+1)) != glua.LNil { // Len stops where the array part does
			e.Step(1)
			length++
		}
		return length, true
	}
	count, highest, indexed := tableShape(e.call, t)
	if !indexed || count == 0 {
		return 0, false
	}
	if e.sparseRatio == 0 || highest <= count*e.sparseRatio || highest <= e.sparseSafe {
		return highest, true
	}
	if e.sparseAsObject == off {
		e.refuse(glua.LTTable, "excessively sparse array")
	}
	return 0, false
}

func (e *jsonEncoder) object(t *glua.LTable, depth int) {
	e.out.addByte('{')
	separator := ""
	for k, v := range e.entries(t) {
		e.out.add(separator)
		separator = ","
		switch k := k.(type) {
		case glua.LString:
			e.text(string(k))
		case glua.LNumber:
			e.out.addByte('"')
			e.numeral(float64(k))
			e.out.addByte('"')
		default:
			e.refuse(k.Type(), "table key must be a number or string")
		}
		e.out.addByte(':')
		e.value(v, depth)
	}
	e.out.addByte('}')
}
