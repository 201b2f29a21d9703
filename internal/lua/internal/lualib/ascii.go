package lualib

// Character classes of the C locale: no byte above 127 is in any.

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

// hasPrefixFold reports whether s begins with the lower-case prefix, in either case.
func hasPrefixFold(s, prefix string) bool {
	for i := range len(prefix) {
		if toLower(byteAt(s, i)) != prefix[i] {
			return false
		}
	}
	return true
}

// skip returns the first index from i whose byte is not in the class.
func skip(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}
