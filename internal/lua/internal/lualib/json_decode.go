package lualib

import glua "github.com/yuin/gopher-lua"

// A jsonDecoder builds Lua values from the scanner's tokens, by recursive descent.
type jsonDecoder struct{ jsonScanner }

func (j *jsonModule) decode(c call) int {
	needOneArgument(c)
	text := c.str(1)
	if len(text) >= 2 && (text[0] == 0 || text[1] == 0) {
		c.fail("JSON parser does not support UTF-16 or UTF-32")
	}
	d := jsonDecoder{jsonScanner{call: c, jsonModule: j, text: text}}
	v := d.value(d.next(), 0)
	d.expect(d.next(), tokenEnd, "the end")
	return c.results(v)
}

func (d *jsonDecoder) expect(t token, kind tokenKind, wanted string) {
	if t.kind != kind {
		d.unexpected(t, wanted)
	}
}

func (d *jsonDecoder) unexpected(t token, wanted string) {
	d.fail("Expected %s but found %s at character %d", wanted, t.kind, t.offset+1)
}

// value reads the value that begins with t.
func (d *jsonDecoder) value(t token, depth int) glua.LValue {
	if t.value != nil {
		return t.value
	}
	if t.kind != tokenArrayBegin && t.kind != tokenObjectBegin {
		d.unexpected(t, "value")
	}
	depth++
	if depth > min(d.decodeDepth, maxJSONDepth) {
		d.fail("Found too many nested data structures (%d) at character %d", depth, d.offset)
	}
	if t.kind == tokenArrayBegin {
		return d.array(depth)
	}
	return d.object(depth)
}

// members reads the members of an array or an object, up to the closing token. It calls read with the
// first token of each. wanted is what an error message says should have followed a member.
func (d *jsonDecoder) members(closer tokenKind, wanted string, read func(first token)) {
	t := d.next()
	if t.kind == closer {
		return
	}
	for ; ; t = d.next() {
		read(t)
		t = d.next()
		if t.kind == closer {
			return
		}
		d.expect(t, tokenComma, wanted)
	}
}

func (d *jsonDecoder) array(depth int) *glua.LTable {
	array := d.newArray()
	if d.markArrays == on {
		meta := d.newMap()
		d.setField(meta, glua.LString(arrayMark), glua.LTrue)
		array.Metatable = meta
	}
	length := 0
	d.members(tokenArrayEnd, "comma or array end", func(first token) {
		length++
		d.setElement(array, length, d.value(first, depth))
	})
	return array
}

func (d *jsonDecoder) object(depth int) *glua.LTable {
	object := d.newMap()
	d.members(tokenObjectEnd, "comma or object end", func(key token) {
		d.expect(key, tokenString, "object key string")
		d.expect(d.next(), tokenColon, "colon")
		d.setField(object, key.value, d.value(d.next(), depth))
	})
	return object
}
