package lualib

import "strings"

// These are the character classes of the C locale. No byte above 127 belongs to any of them.

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLower(c byte) bool    { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool    { return 'A' <= c && c <= 'Z' }
func isAlpha(c byte) bool    { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool    { return isAlpha(c) || isDigit(c) }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= toLower(c) && toLower(c) <= 'f' }
func isSpace(c byte) bool    { return c == ' ' || '\t' <= c && c <= '\r' }
func isControl(c byte) bool  { return c < ' ' || c == 0x7f }
func isPunct(c byte) bool    { return ' ' < c && c < 0x7f && !isAlnum(c) }

func toLower(c byte) byte {
	if isUpper(c) {
		return c + ('a' - 'A')
	}
	return c
}

func toUpper(c byte) byte {
	if isLower(c) {
		return c - ('a' - 'A')
	}
	return c
}

// BeforeNUL returns s up to its first zero byte, which is all that Redis sees where it takes a C string.
func BeforeNUL(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

// byteAt returns s[i]. Past the end it returns zero, as if s were a C string.
func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// hasPrefixFold reports whether s begins with an ASCII prefix, ignoring case.
func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// skip returns the index of the first byte at or after i that is not in the class, or len(s).
func skip(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}
