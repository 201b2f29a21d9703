package lualib

// classAt returns the part of the pattern at p that stands for one
// character: a literal, a dot, an escape or a set in brackets.
func (m *matcher) classAt(p int) string {
	rest := m.pattern[p:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			m.fail("malformed pattern (ends with '%%')")
		}
		return rest[:2]
	case '[':
		i := 1
		if byteAt(rest, i) == '^' {
			i++
		}
		// A closing bracket that comes first is a member of the set, and does not end it.
		for first := i; i < len(rest); i++ {
			if rest[i] == '%' {
				i++
			} else if rest[i] == ']' && i > first {
				m.Step(i)
				return rest[:i+1]
			}
		}
		m.Step(i)
		m.fail("malformed pattern (missing ']')")
	}
	return rest[:1]
}

// accepts reports whether the subject has a character at offset s, and that character is in the class.
func (m *matcher) accepts(class string, s int) bool {
	m.Step(len(class))
	if s >= len(m.subject) {
		return false
	}
	c := m.subject[s]
	switch class[0] {
	case '.':
		return true
	case '%':
		return inEscape(class[1], c)
	case '[':
		return inSet(class, c)
	default:
		return class[0] == c
	}
}

// inSet reports whether c is in a set, given with its brackets.
func inSet(set string, c byte) bool {
	negated := set[1] == '^'
	i, last := 1, len(set)-1
	if negated {
		i++
	}
	for ; i < last; i++ {
		var found bool
		switch {
		case set[i] == '%':
			i++
			found = inEscape(set[i], c)
		case set[i+1] == '-' && i+2 < last:
			found = set[i] <= c && c <= set[i+2]
			i += 2
		default:
			found = set[i] == c
		}
		if found {
			return !negated
		}
	}
	return negated
}

// inEscape reports whether c matches a percent sign followed by name.
func inEscape(name, c byte) bool {
	var in bool
	switch toLower(name) {
	case 'a':
		in = isAlpha(c)
	case 'c':
		in = isControl(c)
	case 'd':
		in = isDigit(c)
	case 'l':
		in = isLower(c)
	case 'p':
		in = isPunct(c)
	case 's':
		in = isSpace(c)
	case 'u':
		in = isUpper(c)
	case 'w':
		in = isAlnum(c)
	case 'x':
		in = isHexDigit(c)
	case 'z':
		in = c == 0
	default:
		return name == c
	}
	return in != isUpper(name)
}
