package conformance

import (
	"slices"
	"strings"
)

var sortGenerators = generators{
	"sort":    {args: sortCall, compare: sameSort, avoid: storesOpenOrder, weight: 25},
	"sort_ro": {args: sortCall, compare: sameSort, weight: 15},
}

// sortCall has patterns that lead from the elements of other generators to their keys.
func sortCall(g *gen) {
	g.keyAmong("l", "m", "s", "t", "z", "y")
	pattern := func() { g.oneOf("*", "*", "#", "nosort", "*->f", "*->n", "*->", "h->*", "k*", "**", "*->f->g") }
	get := func() { g.add("GET"); pattern() }
	g.options(
		func() { g.add("BY"); pattern() }, get, get,
		func() { g.add("LIMIT"); g.integer(); g.integer() },
		func() { g.oneOf("ASC", "DESC", "DESC") },
		func() { g.add("ALPHA") }, func() { g.add("ALPHA") },
		func() { g.add("STORE"); g.keyAmong("l", "m", "STORE", "GET") },
	)
}

func hasWord(args []string, word string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, word) })
}

// hasTextWeights spots a call that may sort by the text of other keys, whose ties Redis leaves in any order.
func hasTextWeights(args []string) bool {
	for i, arg := range args[:len(args)-1] {
		if strings.EqualFold(arg, "BY") && strings.Contains(args[i+1], "*") {
			return hasWord(args, "ALPHA")
		}
	}
	return false
}

func storesOpenOrder(args []string) bool { return hasWord(args, "STORE") && hasTextWeights(args) }

// sameSort wants identical replies, unless Redis leaves the order open. It then wants the same items, or with a LIMIT
// as many. The order is open for ties, for a set that is not sorted, and for text after a zero byte.
func sameSort(o outcome) error {
	if identical(o) == nil {
		return nil
	}
	unsortedSet := hasWord(o.args, "BY") && o.redis.do("TYPE", o.args[1]).Text == "set"
	zeroBytes := hasWord(o.args, "ALPHA") && strings.Contains(show(o.redis.do("SORT_RO", o.args[1], "BY", "nosort")), `\x00`)
	switch {
	case !unsortedSet && !zeroBytes && !hasTextWeights(o.args):
		return errDiffers
	case !hasWord(o.args, "LIMIT"):
		return anyOrder(o)
	case len(o.got.Items) != len(o.want.Items):
		return errDiffers
	}
	return nil
}
