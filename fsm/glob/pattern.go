package glob

import "strings"

// A Pattern is a compiled glob. It matches in time that is in proportion to the name,
// and is safe for concurrent use.
type Pattern struct {
	prefix string // the plain text before the first wildcard
	head   run    // from there to the first star
	middle []run  // between stars; none is empty
	tail   run    // after the last star
	table  table

	starred      bool
	matchesEmpty bool
	effort       int
}

// A run is a stretch of a pattern without stars, so it matches a fixed number of bytes. A run without
// wildcards has a text. Any other has one column of the table for each byte.
type run struct {
	size   int
	text   string
	column int // the first
}

func (r run) isPlain() bool { return len(r.text) == r.size }

// Match reports whether s matches the pattern, by the rules of the function [Match].
func (p *Pattern) Match(s string) bool {
	if s == "" {
		return p.matchesEmpty
	}
	s, ok := strings.CutPrefix(s, p.prefix)
	end := len(s) - p.tail.size
	if !ok || end < p.head.size || !p.starred && end > p.head.size {
		return false
	}
	if !p.fits(p.head, s[:p.head.size]) || !p.fits(p.tail, s[end:]) {
		return false
	}
	// The first place for a run is the best, as it leaves the most to those that follow.
	s = s[p.head.size:end]
	for _, r := range p.middle {
		at := p.index(r, s)
		if at < 0 {
			return false
		}
		s = s[at+r.size:]
	}
	return true
}

// Effort is about the most steps that Match takes for each byte of a name, to search it
// for what stands between two stars: one for every 64 bytes of the longest such stretch.
// It is 0 if Match looks only at the ends of a name.
func (p *Pattern) Effort() int { return p.effort }

// Steps is about the most steps that Match takes for a name.
func (p *Pattern) Steps(name string) int {
	const comparedAtOnce = 32
	return min(len(p.prefix), len(name))/comparedAtOnce + min(p.head.size+p.tail.size, len(name)) + p.effort*len(name)
}

// fits reports whether r matches s, which has its size.
func (p *Pattern) fits(r run, s string) bool {
	if r.isPlain() {
		return s == r.text
	}
	return p.table.accepts(r.column, s)
}

// index returns where r first matches in s, or -1.
func (p *Pattern) index(r run, s string) int {
	if r.isPlain() {
		return strings.Index(s, r.text)
	}
	return p.table.index(r.column, r.size, s)
}
