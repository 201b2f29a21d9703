package lualib

import (
	"fmt"
	"math"
	"slices"

	glua "github.com/yuin/gopher-lua"
)

// maxJSONDepth caps the depth that a script can configure, so that the Go stack stays bounded.
const maxJSONDepth = 4000

// arrayMark is the field of a metatable that makes its table a JSON array even when empty.
const arrayMark = "__is_cjson_array"

// A jsonSwitch is the value of a setting that a script can give as a word or as a boolean.
type jsonSwitch string

const (
	off    jsonSwitch = "off"
	on     jsonSwitch = "on"
	asNull jsonSwitch = "null"
)

type jsonSettings struct {
	encodeDepth, decodeDepth int
	precision                int
	// An array is sparse if its highest index exceeds both
	// sparseSafe and sparseRatio times its number of elements.
	sparseRatio, sparseSafe int
	sparseAsObject          jsonSwitch
	encodeInvalid           jsonSwitch // whether to encode inf and nan
	decodeInvalid           jsonSwitch // whether to decode inf, nan, hexadecimal, a plus sign and leading zeros
	markArrays              jsonSwitch
	keepBuffer              jsonSwitch // has no effect on results
}

func defaultJSONSettings() jsonSettings {
	return jsonSettings{
		encodeDepth: 1000, decodeDepth: 1000, precision: 14, sparseRatio: 2, sparseSafe: 10,
		sparseAsObject: off, encodeInvalid: off, decodeInvalid: on, markArrays: off, keepBuffer: on,
	}
}

// A jsonModule is the state behind cjson, or behind one result of cjson.new.
type jsonModule struct {
	jsonSettings
	null *glua.LUserData
}

// CJSON returns the cjson library, and a function that undoes a script's settings.
func CJSON(l *glua.LState, m Meter) (lib *glua.LTable, reset func()) {
	j := &jsonModule{defaultJSONSettings(), l.NewUserData()}
	return j.library(l, m), func() { j.jsonSettings = defaultJSONSettings() }
}

func (j *jsonModule) library(l *glua.LState, m Meter) *glua.LTable {
	lib := newLibrary(l, m, map[string]function{
		"decode":                     j.decode,
		"decode_array_with_array_mt": settings(switchSetting(&j.markArrays)),
		"decode_invalid_numbers":     settings(switchSetting(&j.decodeInvalid)),
		"decode_max_depth":           settings(intSetting(&j.decodeDepth, 1, math.MaxInt32)),
		"encode":                     j.encode,
		"encode_invalid_numbers":     settings(switchSetting(&j.encodeInvalid, asNull)),
		"encode_keep_buffer":         settings(switchSetting(&j.keepBuffer)),
		"encode_max_depth":           settings(intSetting(&j.encodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    settings(intSetting(&j.precision, 1, 14)),
		"encode_sparse_array": settings(switchSetting(&j.sparseAsObject),
			intSetting(&j.sparseRatio, 0, math.MaxInt32), intSetting(&j.sparseSafe, 0, math.MaxInt32)),
		"new": j.fresh,
	})
	lib.RawSetString("null", j.null)
	lib.RawSetString("_NAME", glua.LString("cjson"))
	lib.RawSetString("_VERSION", glua.LString("2.1.0"))
	return lib
}

// fresh is cjson.new. It returns a copy of the library that has its own settings, but the same null.
func (j *jsonModule) fresh(c call) int {
	const fields = 14
	c.Alloc(tableCost + hashCost + fields*(fieldCost+functionCost))
	c.Step(fields)
	return c.results((&jsonModule{defaultJSONSettings(), j.null}).library(c.L, c.Meter))
}

// A setting is one option of cjson. It sets the option to argument n, unless that is nil, and returns
// the option's value.
type setting func(c call, n int) glua.LValue

// settings returns a library function that takes one argument for each setting, and returns their values.
func settings(all ...setting) function {
	return func(c call) int {
		if c.L.GetTop() > len(all) {
			c.failArg(len(all)+1, "found too many arguments")
		}
		values := make([]glua.LValue, len(all))
		for i, s := range all {
			values[i] = s(c, i+1)
		}
		return c.results(values...)
	}
}

func intSetting(value *int, least, most int) setting {
	return func(c call, n int) glua.LValue {
		v := int(int32(c.optInteger(n, int64(*value))))
		if v < least || v > most {
			// Redis's message always says argument 1, whichever argument is wrong.
			c.failArg(1, fmt.Sprintf("expected integer between %d and %d", least, most))
		}
		*value = v
		return glua.LNumber(v)
	}
}

func switchSetting(value *jsonSwitch, others ...jsonSwitch) setting {
	return func(c call, n int) glua.LValue {
		switch c.L.Get(n) {
		case glua.LNil:
		case glua.LTrue:
			*value = on
		case glua.LFalse:
			*value = off
		default:
			word := jsonSwitch(c.cString(n))
			if word != on && word != off && !slices.Contains(others, word) {
				c.Alloc(len(word))
				c.failArg(n, fmt.Sprintf("invalid option '%s'", word))
			}
			*value = word
		}
		if *value == on || *value == off {
			return glua.LBool(*value == on)
		}
		return glua.LString(*value)
	}
}

func needOneArgument(c call) {
	if c.L.GetTop() != 1 {
		c.failArg(1, "expected 1 argument")
	}
}
