package lualib

import (
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// searchArgs reads the subject, the pattern and the offset to start from.
func searchArgs(c call) (subject, pattern string, from int) {
	subject, pattern = c.str(1), c.str(2)
	offset := fromStart(c.optInteger(3, 1), subject) - 1
	return subject, pattern, int(min(max(offset, 0), int64(len(subject))))
}

func stringFind(c call) int {
	subject, pattern, from := searchArgs(c)
	if glua.LVAsBool(c.L.Get(4)) || !strings.ContainsAny(c.cString(2), "^$*+?.([%-") {
		start := plainIndex(c, subject, pattern, from)
		if start == noMatch {
			return c.results(glua.LNil)
		}
		return c.results(glua.LNumber(start+1), glua.LNumber(start+len(pattern)))
	}
	m := newMatcher(c, subject, pattern)
	if !m.search(from) {
		return c.results(glua.LNil)
	}
	return c.results(glua.LNumber(m.start+1), glua.LNumber(m.end)) + m.pushCaptures(m.level)
}

// plainIndex is like strings.Index, starting at an offset. It reports to the meter as it goes, because some
// inputs make a search take quadratic time.
func plainIndex(c call, s, needle string, from int) int {
	if needle == "" {
		return from
	}
	for last := len(s) - len(needle); from <= last; from++ {
		gap := strings.IndexByte(s[from:last+1], needle[0])
		if gap < 0 {
			c.scan(last - from)
			break
		}
		c.scan(gap + len(needle))
		from += gap
		if strings.HasPrefix(s[from:], needle) {
			return from
		}
	}
	return noMatch
}

func stringMatch(c call) int {
	subject, pattern, from := searchArgs(c)
	m := newMatcher(c, subject, pattern)
	if !m.search(from) {
		return c.results(glua.LNil)
	}
	return m.pushMatch()
}

func stringGmatch(c call) int {
	subject, pattern := c.str(1), c.cString(2)
	from := 0
	next := function(func(c call) int {
		// Here ^ is an ordinary character, since an anchor would stop the iteration.
		m := matcher{call: c, subject: subject, pattern: pattern}
		if !m.search(from) {
			return 0
		}
		from = max(m.end, m.start+1)
		return m.pushMatch()
	})
	c.Alloc(functionCost)
	return c.results(next.bind(c.L, c.Meter, glua.LString(subject), c.L.Get(2)))
}

func stringGsub(c call) int {
	subject := c.str(1)
	m := newMatcher(c, subject, c.str(2))
	limit := int(int32(c.optInteger(4, int64(len(subject))+1)))
	replacement := c.L.Get(3)
	if s, ok := AsString(replacement); ok {
		replacement = glua.LString(s)
	} else if t := replacement.Type(); t != glua.LTFunction && t != glua.LTTable {
		c.failArg(3, "string/function/table expected")
	}

	out := c.newBuffer()
	count, copied := 0, 0
	for from := 0; count < limit && m.search(from); from = max(m.end, m.start+1) {
		out.add(subject[copied:m.start])
		m.replace(out, replacement)
		count++
		copied = m.end
		if m.anchored {
			break
		}
	}
	if count == 0 {
		return c.results(glua.LString(subject), glua.LNumber(0))
	}
	out.add(subject[copied:])
	return c.results(out.value(), glua.LNumber(count))
}

// replace adds to out the replacement for the current match, as string.gsub defines it.
func (m *matcher) replace(out *buffer, replacement glua.LValue) {
	var v glua.LValue
	switch replacement := replacement.(type) {
	case glua.LString:
		m.expand(out, string(replacement))
		return
	case *glua.LTable:
		v = m.L.GetTable(replacement, m.capture(0))
	default:
		m.L.Push(replacement)
		m.L.Call(m.pushMatch(), 1)
		v = m.L.Get(-1)
		m.L.Pop(1)
	}
	s, ok := AsString(v)
	switch {
	case glua.LVIsFalse(v):
		s = m.matched()
	case !ok:
		m.fail("invalid replacement value (a %s)", v.Type())
	}
	out.add(s)
}

// expand adds a template in which %0 stands for the match and %1 to %9 for its captures.
func (m *matcher) expand(out *buffer, template string) {
	for {
		m.Step(1)
		literal, rest, escaped := strings.Cut(template, "%")
		out.add(literal)
		if !escaped {
			return
		}
		c := byteAt(rest, 0)
		switch {
		case c == '0':
			out.add(m.matched())
		case isDigit(c):
			s, _ := AsString(m.capture(int(c - '1')))
			out.add(s)
		default:
			out.addByte(c)
		}
		template = rest[min(1, len(rest)):]
	}
}
