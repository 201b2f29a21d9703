package lifetimes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// These limits bound the memory of a prefixTree.
const (
	maxParts      = 3    // in one prefix
	maxPartBytes  = 64   // in one part
	maxFirstParts = 1000 // different parts at the start of a key
	maxLaterParts = 16   // different parts after one prefix
)

// shownPrefixes is how many prefixes are listed.
const shownPrefixes = 10

// A prefixTree counts keys by prefix. A prefix is made of parts that each end in a colon, as in
// "user:profile:". A prefix stops before a part that looks like an ID. That is any part but the first
// which contains a digit, or which is one of too many different parts after the same prefix.
type prefixTree struct {
	keys    int64 // that have this prefix
	parts   map[string]*prefixTree
	crowded bool // more than maxLaterParts different parts have followed this prefix
}

// add counts a key. rest is what follows this node's prefix, which has depth parts.
func (t *prefixTree) add(rest string, depth int) {
	t.keys++
	end := strings.IndexByte(rest[:min(len(rest), maxPartBytes)], ':') + 1
	part := rest[:end]
	isID := t.crowded || depth > 0 && strings.ContainsAny(part, "0123456789")
	if part == "" || depth == maxParts || isID {
		return
	}
	if t.parts[part] == nil {
		switch {
		case depth > 0 && len(t.parts) == maxLaterParts:
			t.crowded = true
			t.parts = nil
			return
		case len(t.parts) == maxFirstParts:
			return
		case t.parts == nil:
			t.parts = map[string]*prefixTree{}
		}
		t.parts[strings.Clone(part)] = new(prefixTree)
	}
	t.parts[part].add(rest[end:], depth+1)
}

// largest returns a row for each of the prefixes with the most keys, and one for all the other keys. A
// key counts only toward the longest of its prefixes.
func (t *prefixTree) largest() []row {
	var rows []row
	for part, sub := range t.parts {
		rows = sub.appendRows(rows, part)
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(b.keys, a.keys), cmp.Compare(a.label, b.label)) })
	rows = rows[:min(len(rows), shownPrefixes)]
	others := t.keys
	for _, r := range rows {
		others -= r.keys
	}
	if others > 0 {
		rows = append(rows, row{"all others", others})
	}
	return rows
}

func (t *prefixTree) appendRows(rows []row, prefix string) []row {
	own := t.keys
	for part, sub := range t.parts {
		rows = sub.appendRows(rows, prefix+part)
		own -= sub.keys
	}
	if own > 0 {
		rows = append(rows, row{strconv.Quote(prefix), own})
	}
	return rows
}
