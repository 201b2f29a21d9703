package lualib

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	glua "github.com/yuin/gopher-lua"
)

// A tokenKind is the name of a token in error messages. For a malformed token it says what is wrong.
type tokenKind string

const (
	tokenObjectBegin tokenKind = "T_OBJ_BEGIN"
	tokenObjectEnd   tokenKind = "T_OBJ_END"
	tokenArrayBegin  tokenKind = "T_ARR_BEGIN"
	tokenArrayEnd    tokenKind = "T_ARR_END"
	tokenString      tokenKind = "T_STRING"
	tokenNumber      tokenKind = "T_NUMBER"
	tokenBoolean     tokenKind = "T_BOOLEAN"
	tokenNull        tokenKind = "T_NULL"
	tokenColon       tokenKind = "T_COLON"
	tokenComma       tokenKind = "T_COMMA"
	tokenEnd         tokenKind = "T_END"

	badToken   tokenKind = "invalid token"
	badNumber  tokenKind = "invalid number"
	badEscape  tokenKind = "invalid escape code"
	badUnicode tokenKind = "invalid unicode escape code"
	badEnd     tokenKind = "unexpected end of string"
)

type token struct {
	kind   tokenKind
	offset int
	value  glua.LValue // nil unless the token is a whole value
}

// A jsonScanner splits text into tokens. Unlike encoding/json, it allows any bytes in a string, accepts
// C's numerals, and takes a zero byte for the end of the text.
type jsonScanner struct {
	call
	*jsonModule
	text   string
	offset int
}

// take returns a token of the given length at the current offset, and moves past it.
func (s *jsonScanner) take(kind tokenKind, length int, v glua.LValue) token {
	s.offset += length
	return token{kind, s.offset - length, v}
}

func (s *jsonScanner) bad(kind tokenKind) token { return token{kind: kind, offset: s.offset} }

func (s *jsonScanner) next() token {
	start := s.offset
	s.offset = skip(s.text, start, func(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' })
	t := s.token(s.text[s.offset:])
	s.scan(s.offset - start)
	return t
}

func (s *jsonScanner) token(rest string) token {
	const punctuation = "{}[]:,"
	c := byteAt(rest, 0)
	if i := strings.IndexByte(punctuation, c); i >= 0 {
		kinds := [...]tokenKind{tokenObjectBegin, tokenObjectEnd, tokenArrayBegin, tokenArrayEnd, tokenColon, tokenComma}
		return s.take(kinds[i], 1, nil)
	}
	switch {
	case c == 0:
		return s.take(tokenEnd, 0, nil)
	case c == '"':
		return s.quoted()
	case c == '-' || isDigit(c):
		return s.numeral(rest)
	case strings.HasPrefix(rest, "true"):
		return s.take(tokenBoolean, len("true"), glua.LTrue)
	case strings.HasPrefix(rest, "false"):
		return s.take(tokenBoolean, len("false"), glua.LFalse)
	case strings.HasPrefix(rest, "null"):
		return s.take(tokenNull, len("null"), s.null)
	case s.decodeInvalid == on && onlyCNumeral(rest):
		return s.numeral(rest)
	}
	return s.bad(badToken)
}

// onlyCNumeral reports whether s begins with a form of number that C allows but JSON does not.
func onlyCNumeral(s string) bool {
	if s[0] == '+' {
		return true
	}
	s = strings.TrimPrefix(s, "-")
	return hasPrefixFold(s, "0x") || hasPrefixFold(s, "inf") || hasPrefixFold(s, "nan") ||
		byteAt(s, 0) == '0' && isDigit(byteAt(s, 1))
}

func (s *jsonScanner) numeral(rest string) token {
	if s.decodeInvalid == off && onlyCNumeral(rest) {
		return s.bad(badNumber)
	}
	f, length := scanNumber(rest)
	if length == 0 {
		return s.bad(badNumber)
	}
	s.Alloc(valueCost)
	return s.take(tokenNumber, length, glua.LNumber(f))
}

func (s *jsonScanner) quoted() token {
	start := s.offset
	s.offset++
	var out *buffer // nil until an escape is met
	for {
		from := s.offset
		s.offset = skip(s.text, from, func(c byte) bool { return c != '"' && c != '\\' && c != 0 })
		plain := s.text[from:s.offset]
		switch byteAt(s.text, s.offset) {
		case 0:
			return s.bad(badEnd)
		case '"':
			s.offset++
			if out == nil {
				return token{tokenString, start, s.excerpt(plain)}
			}
			out.add(plain)
			return token{tokenString, start, out.value()}
		}
		if out == nil {
			out = s.newBuffer()
		}
		s.scan(len(plain))
		out.add(plain)

		letter := byteAt(s.text, s.offset+1)
		if i := strings.IndexByte(jsonLetters, letter); i >= 0 {
			out.addByte(jsonEscaped[i])
			s.offset += 2
			continue
		}
		if letter != 'u' {
			return s.bad(badEscape)
		}
		r, length := unescapeRune(s.text[s.offset:])
		if length == 0 {
			return s.bad(badUnicode)
		}
		out.add(string(r))
		s.offset += length
	}
}

const unitLength = len(`\u0000`)

// unescapeRune reads one \u escape or a surrogate pair of them. The length is 0 if there is neither.
func unescapeRune(s string) (r rune, length int) {
	r, ok := unescapeUnit(s)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, unitLength
	}
	low, _ := unescapeUnit(s[unitLength:])
	r = utf16.DecodeRune(r, low)
	if r == utf8.RuneError {
		return 0, 0
	}
	return r, 2 * unitLength
}

func unescapeUnit(s string) (rune, bool) {
	if len(s) < unitLength || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:unitLength], 16, 16)
	return rune(unit), err == nil
}
