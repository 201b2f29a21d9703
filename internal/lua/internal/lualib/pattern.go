package lualib

import (
	"strings"

	glua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures = 32
	// maxMatchDepth bounds the Go stack. Each capture bracket and each quantifier
	// of the pattern takes a level; the length of the subject takes none.
	maxMatchDepth = 5000

	noMatch = -1
)

// Special values of capture.end.
const (
	unfinished   = -1 // matching has not reached the closing bracket
	positionOnly = -2 // the capture is "()", which gives a position
)

type capture struct{ start, end int }

// A matcher matches a Lua pattern by backtracking. It reads the pattern as it goes,
// because Lua reports a malformed part only if matching reaches it.
//
// In its methods, s is an offset in the subject, and p is an offset in the pattern.
type matcher struct {
	call
	subject, pattern string
	anchored         bool

	start, end int // of the last match
	depth      int
	level      int // how many captures have been opened
	captures   [maxCaptures]capture
}

func newMatcher(c call, subject, pattern string) matcher {
	pattern, anchored := strings.CutPrefix(BeforeNUL(pattern), "^")
	c.scan(len(pattern))
	return matcher{call: c, subject: subject, pattern: pattern, anchored: anchored}
}

// search finds the first match that starts at from or later.
func (m *matcher) search(from int) bool {
	for m.start = from; m.start <= len(m.subject); m.start++ {
		m.level = 0
		m.end = m.match(m.start, 0)
		if m.end != noMatch {
			return true
		}
		if m.anchored {
			break
		}
	}
	return false
}

// match matches the pattern from p on against the subject from s on. It returns the offset at which the
// match ends, or noMatch.
func (m *matcher) match(s, p int) int {
	m.depth++
	if m.depth > maxMatchDepth {
		m.fail("pattern too complex")
	}
	m.Step(1)
	for s != noMatch && p < len(m.pattern) {
		s, p = m.item(s, p)
	}
	m.depth--
	return s
}

// item matches the one item of the pattern at p, and returns the next s and p. An item that may need to
// backtrack matches the whole rest of the pattern as well, and returns the pattern's end as p.
func (m *matcher) item(s, p int) (int, int) {
	done := len(m.pattern)
	c, next := m.pattern[p], byteAt(m.pattern, p+1)
	switch {
	case c == '(' && next == ')':
		return m.openCapture(s, p+2, positionOnly), done
	case c == '(':
		return m.openCapture(s, p+1, unfinished), done
	case c == ')':
		return m.closeCapture(s, p+1), done
	case c == '$' && p+1 == done:
		return onlyIf(s == len(m.subject), s), done
	case c == '%' && next == 'b':
		return m.balanced(s, p+2), p + 4
	case c == '%' && next == 'f':
		return m.frontier(s, p+2)
	case c == '%' && isDigit(next):
		return m.backReference(s, int(next)-'1'), p + 2
	}

	class := m.classAt(p)
	p += len(class)
	switch byteAt(m.pattern, p) {
	case '?':
		if m.accepts(class, s) {
			end := m.match(s+1, p+1)
			if end != noMatch {
				return end, done
			}
		}
		return s, p + 1
	case '*':
		return m.longest(class, s, s, p+1), done
	case '+':
		return m.longest(class, s, s+1, p+1), done
	case '-':
		return m.shortest(class, s, p+1), done
	}
	return onlyIf(m.accepts(class, s), s+1), p
}

func onlyIf(ok bool, s int) int {
	if ok {
		return s
	}
	return noMatch
}

// longest matches a greedy repetition of a class, and then the rest of the pattern. It backtracks no
// further than the offset least.
func (m *matcher) longest(class string, s, least, p int) int {
	for m.accepts(class, s) {
		s++
	}
	for ; s >= least; s-- {
		end := m.match(s, p)
		if end != noMatch {
			return end
		}
	}
	return noMatch
}

// shortest matches a lazy repetition of a class, and then the rest of the pattern.
func (m *matcher) shortest(class string, s, p int) int {
	for ; ; s++ {
		end := m.match(s, p)
		if end != noMatch || !m.accepts(class, s) {
			return end
		}
	}
}

// balanced matches %bxy, where p is the offset of x.
func (m *matcher) balanced(s, p int) int {
	if p+1 >= len(m.pattern) {
		m.fail("unbalanced pattern")
	}
	opener, closer := m.pattern[p], m.pattern[p+1]
	if byteAt(m.subject, s) != opener {
		return noMatch
	}
	for open := 1; s+1 < len(m.subject); {
		m.Step(1)
		s++
		switch m.subject[s] {
		case closer:
			open--
			if open == 0 {
				return s + 1
			}
		case opener:
			open++
		}
	}
	return noMatch
}

// frontier matches %f[set], where p is the offset of the set.
func (m *matcher) frontier(s, p int) (int, int) {
	if byteAt(m.pattern, p) != '[' {
		m.fail("missing '[' after '%%f' in pattern")
	}
	set := m.classAt(p)
	var before byte
	if s > 0 {
		before = m.subject[s-1]
	}
	return onlyIf(!inSet(set, before) && inSet(set, byteAt(m.subject, s)), s), p + len(set)
}

func (m *matcher) openCapture(s, p, kind int) int {
	if m.level == maxCaptures {
		m.fail("too many captures")
	}
	m.captures[m.level] = capture{s, kind}
	m.level++
	end := m.match(s, p)
	if end == noMatch {
		m.level--
	}
	return end
}

func (m *matcher) closeCapture(s, p int) int {
	i := m.level - 1
	for i >= 0 && m.captures[i].end != unfinished {
		i--
	}
	if i < 0 {
		m.fail("invalid pattern capture")
	}
	m.captures[i].end = s
	end := m.match(s, p)
	if end == noMatch {
		m.captures[i].end = unfinished
	}
	return end
}

func (m *matcher) backReference(s, i int) int {
	if i < 0 || i >= m.level || m.captures[i].end == unfinished {
		m.fail("invalid capture index")
	}
	if m.captures[i].end == positionOnly {
		return noMatch
	}
	text := m.subject[m.captures[i].start:m.captures[i].end]
	m.scan(len(text))
	return onlyIf(strings.HasPrefix(m.subject[s:], text), s+len(text))
}

func (m *matcher) matched() string { return m.subject[m.start:m.end] }

// capture returns capture i of the last match, counting from 0. If the pattern has no captures, capture
// 0 is the whole match.
func (m *matcher) capture(i int) glua.LValue {
	if i >= m.level {
		if i > 0 {
			m.fail("invalid capture index")
		}
		return m.excerpt(m.matched())
	}
	c := m.captures[i]
	switch c.end {
	case unfinished:
		m.fail("unfinished capture")
	case positionOnly:
		return glua.LNumber(c.start + 1)
	}
	return m.excerpt(m.subject[c.start:c.end])
}

func (m *matcher) pushCaptures(n int) int {
	for i := range n {
		m.L.Push(m.capture(i))
	}
	return n
}

// pushMatch pushes the captures, or the whole match if there are none.
func (m *matcher) pushMatch() int { return m.pushCaptures(max(m.level, 1)) }
