package directory

import (
	"cmp"
	"iter"
	"math"
	"strings"

	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/fsm/glob"
)

// Matching is measured in steps, each about the work of comparing one byte.
const (
	// MaxSteps bounds the matching of one message with the patterns of one node. It is enough
	// for MaxPatterns that are short, on a channel's name of 1 KiB.
	MaxSteps = 16 << 20

	stepsPerTry    = 16
	stepsPerLookup = 64
)

// BaseSteps is the number of steps that a message gets even when there is no time to spare. It is
// in proportion to the channel's name, and enough for about a hundred short patterns.
func BaseSteps(channel string) int { return 4096 + 16*len(channel) }

// A Candidate is a pattern with subscribers.
type Candidate struct {
	Text        string
	prefix      string // of Text, before its first special character
	compiled    *glob.Pattern
	subscribers int
}

// Steps is about the most work that Match does for a channel.
func (c Candidate) Steps(channel string) int {
	return stepsPerTry + len(c.Text) + c.compiled.Effort()*len(channel)
}

// Match reports whether the pattern matches a channel.
func (c Candidate) Match(channel string) bool { return c.compiled.Match(channel) }

// Candidates yields the patterns that may match a channel: those whose prefix begins its name.
// So thousands of patterns like "user:42:*" cost a message a few lookups, not one match each.
func (t *Table) Candidates(channel string) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		for prefix := range t.patterns.prefixes(channel) {
			for c := range t.patterns.under(prefix) {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// A patternIndex orders patterns by prefix, and those of one prefix by cost.
type patternIndex struct{ tree *btree.BTreeG[indexed] }

type indexed struct {
	Candidate
	effort int // that of the compiled pattern; a search key may have any
}

func newPatternIndex() patternIndex {
	less := func(a, b indexed) bool {
		if a.prefix != b.prefix {
			return a.prefix < b.prefix
		}
		return cmp.Or(cmp.Compare(a.effort, b.effort), cmp.Compare(len(a.Text), len(b.Text)), strings.Compare(a.Text, b.Text)) < 0
	}
	return patternIndex{btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// set is Table.set for a pattern. It reports whether the index had it.
func (x patternIndex) set(text string, subscribers int) (wasListed bool) {
	const _ uint = glob.MaxWild - MaxPatternLength // so Compile cannot fail
	compiled, _ := glob.Compile(text)
	item := indexed{Candidate{text, plainPrefix(text), &compiled, subscribers}, compiled.Effort()}
	if subscribers > 0 {
		_, wasListed = x.tree.Set(item)
	} else {
		_, wasListed = x.tree.Delete(item)
	}
	return wasListed
}

func plainPrefix(pattern string) string {
	at := strings.IndexAny(pattern, `*?[\`)
	if at < 0 {
		return pattern
	}
	return pattern[:at]
}

// prefixes yields prefixes of a channel's name, longest first. It includes every one that is the
// prefix of a pattern, and skips most others: the nearest prefix in the index shows how many bytes
// can be cut at once.
func (x patternIndex) prefixes(channel string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := channel; ; rest = rest[:len(rest)-1] {
			nearest, found := x.lastPrefixUpTo(rest)
			if !found {
				return
			}
			rest = commonPrefix(rest, nearest)
			if !yield(rest) || rest == "" {
				return
			}
		}
	}
}

func (x patternIndex) lastPrefixUpTo(text string) (prefix string, found bool) {
	x.tree.Descend(indexed{Candidate{prefix: text}, math.MaxInt}, func(item indexed) bool {
		prefix, found = item.prefix, true
		return false
	})
	return prefix, found
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// under yields the patterns with exactly that prefix, cheapest first.
func (x patternIndex) under(prefix string) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		x.tree.Ascend(indexed{Candidate{prefix: prefix}, -1}, func(item indexed) bool {
			return item.prefix == prefix && yield(item.Candidate)
		})
	}
}

// reach counts the subscribers of the patterns that match a channel. It leaves out the patterns
// that it cannot try within steps.
func (x patternIndex) reach(channel string, steps int) (subscribers, spent int) {
	for prefix := range x.prefixes(channel) {
		spent += stepsPerLookup + len(prefix)
		if spent > steps {
			break
		}
		for c := range x.under(prefix) {
			cost := c.Steps(channel)
			if spent+cost > steps {
				break
			}
			spent += cost
			if c.Match(channel) {
				subscribers += c.subscribers
			}
		}
	}
	return subscribers, spent
}
