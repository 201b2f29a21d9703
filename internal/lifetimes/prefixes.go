package lifetimes

import (
	"cmp"
	"slices"
	"strings"
)

// These limits bound the memory of Prefixes.
const (
	maxParts      = 3    // in one prefix
	maxPartBytes  = 64   // in one part
	maxFirstParts = 1000 // different parts at the start of a key
	maxLaterParts = 16   // different parts after one prefix
)

// A Tally counts keys and their memory, and how much of each has no deadline.
type Tally struct {
	Keys, Bytes, PermanentKeys, PermanentBytes int64
}

// plus returns t with n times u added.
func (t Tally) plus(n int64, u Tally) Tally {
	return Tally{t.Keys + n*u.Keys, t.Bytes + n*u.Bytes, t.PermanentKeys + n*u.PermanentKeys, t.PermanentBytes + n*u.PermanentBytes}
}

// Prefixes counts keys by prefix. A prefix is made of parts that each end in a colon, as in
// "user:profile:". A prefix stops before a part that looks like an ID. That is any part but the first
// which contains a digit, or which is one of too many different parts after the same prefix.
//
// The zero value is empty.
type Prefixes struct {
	// Limit, unless it is 0, bounds the number of prefixes further. Each takes up to 400 bytes.
	Limit int

	root  prefixTree
	count int
}

type prefixTree struct {
	tally   Tally // of the keys that have this prefix
	parts   map[string]*prefixTree
	crowded bool // more than maxLaterParts different parts have followed this prefix
}

// A Prefix counts the keys that have it, and no longer one.
type Prefix struct {
	Prefix string
	Tally
}

// Add counts a key. It keeps no reference to the name.
func (p *Prefixes) Add(key string, tally Tally) {
	for t, depth := &p.root, 0; t != nil; depth++ {
		t.tally = t.tally.plus(1, tally)
		end := strings.IndexByte(key[:min(len(key), maxPartBytes)], ':') + 1
		t, key = p.child(t, key[:end], depth), key[end:]
	}
}

// child returns the tree for the part that follows t's prefix of depth parts, or nil if the prefix stops there.
func (p *Prefixes) child(t *prefixTree, part string, depth int) *prefixTree {
	isID := t.crowded || depth > 0 && strings.ContainsAny(part, "0123456789")
	switch {
	case part == "" || depth == maxParts || isID:
		return nil
	case t.parts[part] != nil:
		return t.parts[part]
	case depth > 0 && len(t.parts) == maxLaterParts:
		p.count -= t.descendants()
		t.crowded, t.parts = true, nil
		return nil
	case len(t.parts) == maxFirstParts || p.Limit > 0 && p.count == p.Limit:
		return nil
	case t.parts == nil:
		t.parts = map[string]*prefixTree{}
	}
	p.count++
	t.parts[strings.Clone(part)] = new(prefixTree)
	return t.parts[part]
}

func (t *prefixTree) descendants() int {
	n := len(t.parts)
	for _, sub := range t.parts {
		n += sub.descendants()
	}
	return n
}

// Total sums up all the keys.
func (p *Prefixes) Total() Tally { return p.root.tally }

// Largest returns up to n prefixes with a size above 0, largest first, and the sum of all the other keys.
func (p *Prefixes) Largest(n int, size func(Tally) int64) (largest []Prefix, others Tally) {
	for part, sub := range p.root.parts {
		largest = sub.appendPrefixes(largest, part)
	}
	largest = slices.DeleteFunc(largest, func(prefix Prefix) bool { return size(prefix.Tally) == 0 })
	slices.SortFunc(largest, func(a, b Prefix) int {
		return cmp.Or(cmp.Compare(size(b.Tally), size(a.Tally)), cmp.Compare(a.Prefix, b.Prefix))
	})
	largest, others = largest[:min(len(largest), n)], p.Total()
	for _, prefix := range largest {
		others = others.plus(-1, prefix.Tally)
	}
	return largest, others
}

func (t *prefixTree) appendPrefixes(list []Prefix, prefix string) []Prefix {
	own := t.tally
	for part, sub := range t.parts {
		list = sub.appendPrefixes(list, prefix+part)
		own = own.plus(-1, sub.tally)
	}
	return append(list, Prefix{prefix, own})
}
