package main

import (
	"math"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// A rank says how directly a flag was given. Where two flags say the same thing, the lower
// rank wins. Kong sees to that only between a flag and its own variable.
type rank int

const (
	typed rank = iota
	// byVariable is the rank of a flag's first variable. Each further one ranks after it.
	byVariable
	notGiven rank = math.MaxInt
)

// rankOf takes the name of a flag that holds a string. An empty one counts as not given.
func rankOf(parsed *kong.Context, name string) rank {
	flags := parsed.Flags()
	flag := flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name })]
	if flag.Target.String() == "" {
		return notGiven
	}
	if slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag == flag && !p.Resolved }) {
		return typed
	}
	if i := slices.IndexFunc(flag.Envs, func(env string) bool { return os.Getenv(env) != "" }); i >= 0 {
		return byVariable + rank(i)
	}
	return notGiven
}

// keepBest takes flags that exclude each other, and empties those that another outranks.
// Equals both stay, for their reader to refuse.
func keepBest(parsed *kong.Context, names ...string) (best rank) {
	best = notGiven
	for _, name := range names {
		best = min(best, rankOf(parsed, name))
	}
	for _, flag := range parsed.Flags() {
		if slices.Contains(names, flag.Name) && rankOf(parsed, flag.Name) > best {
			flag.Target.SetZero()
		}
	}
	return best
}
