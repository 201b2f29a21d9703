package glob

import (
	"fmt"
	"strings"
)

// MaxWild is how many bytes a pattern may have from its first wildcard on. The plain text
// before that may have any length.
const MaxWild = 1024

// ErrTooLong is the reply to a pattern that is over MaxWild.
var ErrTooLong = fmt.Errorf("ERR a pattern may have at most %d bytes from its first wildcard on", MaxWild)

// Compile prepares a pattern for any number of names. It fails only with ErrTooLong.
func Compile(pattern string) (Pattern, error) {
	prefix, rest := cutPlain(pattern)
	if len(rest) > MaxWild {
		return Pattern{}, ErrTooLong
	}
	p := Pattern{prefix: prefix, matchesEmpty: pattern == "" || pattern == "*"}
	var c compiler
	for p.head, rest = c.cutRun(rest); rest != ""; {
		p.starred = true
		if p.tail.size > 0 {
			p.middle = append(p.middle, p.tail)
			p.effort = max(p.effort, (p.tail.size+blockColumns-1)/blockColumns)
		}
		p.tail, rest = c.cutRun(rest[1:])
	}
	p.table = c.table
	return p, nil
}

// cutPlain splits a pattern at its first wildcard, and takes the escapes out of the text.
func cutPlain(pattern string) (text, rest string) {
	var unescaped []byte
	start, end := 0, 0
	for ; end < len(pattern) && pattern[end] != '*' && pattern[end] != '?' && pattern[end] != '['; end++ {
		if pattern[end] == '\\' && end+1 < len(pattern) {
			unescaped = append(unescaped, pattern[start:end]...)
			end++
			start = end
		}
	}
	return string(unescaped) + pattern[start:end], pattern[end:]
}

// A compiler fills a table.
type compiler struct {
	table   table
	columns int // in use
}

// cutRun reads a pattern up to its first star.
func (c *compiler) cutRun(pattern string) (r run, rest string) {
	if text, rest := cutPlain(pattern); rest == "" || rest[0] == '*' {
		return run{size: len(text), text: text}, rest
	}
	first := c.columns
	for pattern != "" && pattern[0] != '*' {
		pattern = c.addColumn(pattern)
	}
	return run{size: c.columns - first, column: first}, pattern
}

// addColumn takes the first element of pattern, which is not a star, and returns the
// elements after it.
func (c *compiler) addColumn(pattern string) (rest string) {
	if c.columns%blockColumns == 0 {
		c.table = append(c.table, block{})
	}
	b, bit := &c.table[len(c.table)-1], bitOf(c.columns)
	c.columns++
	switch {
	case pattern[0] == '?':
		b.negated |= bit
		return pattern[1:]
	case pattern[0] == '[':
		return b.addClass(bit, pattern[1:])
	case pattern[0] == '\\' && len(pattern) > 1:
		pattern = pattern[1:]
	}
	b.listed[pattern[0]] |= bit
	return pattern[1:]
}

// addClass is addColumn for the pattern that follows an opening bracket.
func (b *block) addClass(bit uint64, pattern string) (rest string) {
	pattern, negated := strings.CutPrefix(pattern, "^")
	if negated {
		b.negated |= bit
	}
	for pattern != "" && pattern[0] != ']' {
		var low, high int8
		low, high, pattern = cutRange(pattern)
		for c := int(low); c <= int(high); c++ {
			b.listed[byte(c)] |= bit
		}
	}
	return strings.TrimPrefix(pattern, "]")
}
