// Package glob matches names against the patterns of KEYS, SCAN, PSUBSCRIBE and ACL rules.
package glob

import "strings"

// Match reports whether s matches a glob pattern, by Redis's rules:
//
//	?       any one byte
//	*       any run of bytes
//	[a-cx]  one of these bytes; with ^ first, any other byte
//	\x      x itself
//
// No pattern is malformed: a class that is not closed runs to the end, and a
// backslash at the end is a backslash. The empty string matches only "" and "*".
//
// Match takes any pattern, and so up to len(pattern) × len(s) steps. A client's pattern
// must pass [Compile] instead.
func Match(pattern, s string) bool {
	const worthCompiling = 1024
	if len(s) > worthCompiling {
		if p, err := Compile(pattern); err == nil {
			return p.Match(s)
		}
	}
	return interpret(pattern, s)
}

// interpret matches straight from the text of the pattern.
func interpret(pattern, s string) bool {
	if s == "" {
		return pattern == "" || pattern == "*"
	}
	// Only the latest star is ever given more bytes: it can take whatever an
	// earlier one could have.
	var afterStar, untaken string
	for s != "" {
		if strings.HasPrefix(pattern, "*") {
			pattern = strings.TrimLeft(pattern, "*")
			if pattern == "" {
				return true
			}
			afterStar, untaken = pattern, s
		}
		rest, ok := matchByte(pattern, s[0])
		switch {
		case ok:
			pattern, s = rest, s[1:]
		case afterStar == "":
			return false
		default:
			untaken = untaken[1:]
			pattern, s = afterStar, untaken
		}
	}
	return strings.TrimLeft(pattern, "*") == ""
}

// matchByte tries c on the first element of pattern, which is not a star, and
// returns the elements after it.
func matchByte(pattern string, c byte) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == c
	}
	return pattern[1:], pattern[0] == c
}

// matchClass is matchByte for the pattern that follows an opening bracket.
func matchClass(pattern string, c byte) (rest string, ok bool) {
	pattern, negated := strings.CutPrefix(pattern, "^")
	for pattern != "" && pattern[0] != ']' {
		var low, high int8
		low, high, pattern = cutRange(pattern)
		ok = ok || low <= int8(c) && int8(c) <= high
	}
	return strings.TrimPrefix(pattern, "]"), ok != negated
}

// cutRange reads the first byte or range within a class. A range may run backwards.
// Its ends are signed, as in Redis on x86.
func cutRange(class string) (low, high int8, rest string) {
	switch {
	case len(class) >= 2 && class[0] == '\\':
		return int8(class[1]), int8(class[1]), class[2:]
	case len(class) >= 3 && class[1] == '-':
		from, to := int8(class[0]), int8(class[2])
		return min(from, to), max(from, to), class[3:]
	}
	return int8(class[0]), int8(class[0]), class[1:]
}
