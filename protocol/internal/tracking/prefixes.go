package tracking

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/events"
)

// The limits on prefixes. They matter because the goroutine that applies the log matches each
// changed key against the prefixes.
const (
	MaxClientPrefixes = 256    // of one client
	MaxPrefixes       = 10_000 // different ones, of a node
	MaxPrefixLength   = 1024
)

// prefixMemory is about what a client's prefix takes, beside its bytes.
const prefixMemory = 384

// A group is the clients that have asked for one prefix.
type group map[*Client]struct{}

// A prefixIndex holds the prefixes of a node's clients. The zero prefixIndex is empty.
type prefixIndex struct {
	root  trie
	count int // of different prefixes
}

// CheckPrefixes refuses the prefixes that a client asks for if there are too many, or if
// they overlap each other or those that it has. Its error begins with a reply code.
func CheckPrefixes(has, asked []string) error {
	if len(has)+len(asked) > MaxClientPrefixes {
		return fmt.Errorf("ERR a connection may track at most %d prefixes", MaxClientPrefixes)
	}
	if slices.ContainsFunc(asked, func(prefix string) bool { return len(prefix) > MaxPrefixLength }) {
		return fmt.Errorf("ERR a prefix may have at most %d bytes", MaxPrefixLength)
	}
	const overlap = "ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap."
	for i, prefix := range asked {
		overlaps := func(other string) bool { return strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) }
		if at := slices.IndexFunc(has, overlaps); at >= 0 {
			return fmt.Errorf(overlap, prefix, "an existing", has[at])
		}
		if at := slices.IndexFunc(asked[i+1:], overlaps); at >= 0 {
			return fmt.Errorf(overlap, prefix, "another provided", asked[i+1+at])
		}
	}
	return nil
}

// add gives a client all of the prefixes, or none. They must differ from each other.
func (x *prefixIndex) add(c *Client, prefixes []string) error {
	total := x.count
	for _, prefix := range prefixes {
		if !x.root.has(prefix) {
			total++
		}
	}
	if total > MaxPrefixes {
		return fmt.Errorf("ERR the clients of one node may track at most %d different prefixes", MaxPrefixes)
	}
	x.count = total
	for _, prefix := range prefixes {
		prefix = strings.Clone(prefix)
		x.root.add(prefix, c)
		c.prefixes = append(c.prefixes, prefix)
	}
	slices.Sort(c.prefixes)
	c.prefixes = slices.Compact(c.prefixes)
	return nil
}

func (x *prefixIndex) remove(c *Client) {
	for _, prefix := range c.prefixes {
		x.root.remove(prefix, c)
		if !x.root.has(prefix) {
			x.count--
		}
	}
	c.prefixes = nil
}

// A match is the keys of one entry that have one prefix.
type match struct {
	keys []string
	// authors has the connection that wrote each of the keys, or 0 if several did.
	authors []uint64
}

// broadcast sends one invalidation for each prefix that the changes of an entry match.
func (x *prefixIndex) broadcast(changes []events.Change) {
	if x.count == 0 {
		return
	}
	matches := map[*trie]*match{}
	for _, change := range x.matching(changes) {
		key := strings.Clone(change.Key) // the original would keep its whole entry alive
		for node := range x.root.prefixesOf(key) {
			if matches[node] == nil {
				matches[node] = new(match)
			}
			m := matches[node]
			m.keys, m.authors = append(m.keys, key), append(m.authors, change.By)
		}
	}
	for _, node := range slices.SortedFunc(maps.Keys(matches), func(a, b *trie) int { return strings.Compare(a.prefix, b.prefix) }) {
		node.clients.invalidate(matches[node])
	}
}

// matching returns one change for each changed key that has a tracked prefix, in the order of
// each key's first change.
func (x *prefixIndex) matching(changes []events.Change) (distinct []events.Change) {
	indexes := map[string]int{}
	for _, change := range changes {
		if !x.root.hasPrefixOf(change.Key) {
			continue
		}
		at, seen := indexes[change.Key]
		if !seen {
			indexes[change.Key] = len(distinct)
			distinct = append(distinct, change)
		} else if distinct[at].By != change.By {
			distinct[at].By = 0
		}
	}
	return distinct
}

// invalidate posts the keys of a match. A client with NOLOOP gets only those that others wrote.
func (g group) invalidate(m *match) {
	authors := map[uint64]bool{}
	for _, by := range m.authors {
		authors[by] = true
	}
	all := newInvalidation(m.keys)
	for c := range g {
		if !c.noLoop || !authors[c.conn] {
			c.post(all)
			continue
		}
		var others []string
		for i, key := range m.keys {
			if m.authors[i] != c.conn {
				others = append(others, key)
			}
		}
		if len(others) > 0 {
			c.post(newInvalidation(others))
		}
	}
}
