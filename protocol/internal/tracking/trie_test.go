package tracking

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (t *trie) size() int {
	nodes := 1
	for _, child := range t.children {
		nodes += child.size()
	}
	return nodes
}

func TestTrieFindsThePrefixesOfAKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var root trie
		c, model, words := new(Client), map[string]bool{}, rapid.StringOfN(rapid.RuneFrom([]rune("ab")), 0, 5, -1)
		t.Repeat(map[string]func(*rapid.T){
			"toggle": func(t *rapid.T) {
				prefix := words.Draw(t, "prefix")
				if model[prefix] {
					root.remove(prefix, c)
					delete(model, prefix)
				} else {
					root.add(prefix, c)
					model[prefix] = true
				}
			},
			"": func(t *rapid.T) {
				key := words.Draw(t, "key")
				want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(p string) bool { return !strings.HasPrefix(key, p) })
				var got []string
				for node := range root.prefixesOf(key) {
					got = append(got, node.prefix)
				}
				if !slices.Equal(got, want) || root.has(key) != model[key] || root.size() > 1+2*len(model) {
					t.Fatalf("got %q, want %q; %d nodes for %d prefixes", got, want, root.size(), len(model))
				}
			},
		})
	})
}
