package tracking

import (
	"iter"
	"slices"
	"strings"
)

// A trie is a node of a radix tree of prefixes. Finding the prefixes of a key reads each of the
// key's bytes at most once, however many prefixes there are. The zero trie is an empty root.
//
// The directory's index of patterns makes the same search in a B-tree, because it needs cheap
// snapshots. That can take a lookup for every byte of the key, which is too much work for the
// goroutine that applies the log.
type trie struct {
	prefix  string // the whole path from the root
	clients group  // empty if the node is only a branch

	// Each child has a longer prefix. The children differ in the byte that follows this node's
	// prefix, and labels has that byte for each.
	labels   []byte
	children []*trie
}

// toward returns the index of the child that shares the next byte of s, or -1.
func (t *trie) toward(s string) int {
	if len(s) == len(t.prefix) {
		return -1
	}
	return slices.Index(t.labels, s[len(t.prefix)])
}

// prefixesOf yields the nodes with clients whose prefix the key has, shortest first.
func (t *trie) prefixesOf(key string) iter.Seq[*trie] {
	return func(yield func(*trie) bool) {
		for node := t; len(node.clients) == 0 || yield(node); {
			at, matched := node.toward(key), len(node.prefix)
			if at < 0 || !strings.HasPrefix(key[matched:], node.children[at].prefix[matched:]) {
				return
			}
			node = node.children[at]
		}
	}
}

func (t *trie) hasPrefixOf(key string) bool {
	for range t.prefixesOf(key) {
		return true
	}
	return false
}

func (t *trie) has(prefix string) bool {
	for node := range t.prefixesOf(prefix) {
		if len(node.prefix) == len(prefix) {
			return true
		}
	}
	return false
}

// add gives a client a prefix. The trie keeps the string, so it must not be part of a larger one.
func (t *trie) add(prefix string, c *Client) {
	for len(t.prefix) < len(prefix) {
		t = t.descend(prefix)
	}
	if t.clients == nil {
		t.clients = group{}
	}
	t.clients[c] = struct{}{}
}

// descend returns the next node on the path to a longer prefix, which it makes if need be.
func (t *trie) descend(prefix string) *trie {
	at := t.toward(prefix)
	if at < 0 {
		leaf := &trie{prefix: prefix}
		t.labels, t.children = append(t.labels, prefix[len(t.prefix)]), append(t.children, leaf)
		return leaf
	}
	child, shared := t.children[at], len(t.prefix)
	for shared < min(len(prefix), len(child.prefix)) && prefix[shared] == child.prefix[shared] {
		shared++
	}
	if shared < len(child.prefix) {
		t.children[at] = &trie{prefix: prefix[:shared], labels: []byte{child.prefix[shared]}, children: []*trie{child}}
	}
	return t.children[at]
}

// remove undoes an add, and drops the nodes that then neither have clients nor branch.
func (t *trie) remove(prefix string, c *Client) {
	at := t.toward(prefix)
	if at < 0 {
		delete(t.clients, c)
		return
	}
	child := t.children[at]
	child.remove(prefix, c)
	switch {
	case len(child.clients) > 0:
	case len(child.children) == 0:
		t.labels, t.children = slices.Delete(t.labels, at, at+1), slices.Delete(t.children, at, at+1)
	case len(child.children) == 1:
		t.children[at] = child.children[0]
	}
}
