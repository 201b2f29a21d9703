package main

import (
	"math"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// A rank says how a flag was given. When two different flags give the same setting, such as --password
// and --password-file, the command line must win over the environment. kong applies that rule only
// between one flag and its own variable.
type rank int

// The ranks, from the highest to the lowest.
const (
	byCommandLine rank = iota
	// byVariable is the rank of a flag's first variable. Each further variable ranks one lower.
	byVariable
	notGiven rank = math.MaxInt
)

func (r rank) outranks(other rank) bool { return r < other }

// rankOf returns the rank of the named flag, which must hold a string. An empty value counts as not given.
func rankOf(parsed *kong.Context, name string) rank {
	flags := parsed.Flags()
	flag := flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name })]
	if flag.Target.String() == "" {
		return notGiven
	}
	if slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag == flag && !p.Resolved }) {
		return byCommandLine
	}
	for i, variable := range flag.Envs {
		if os.Getenv(variable) != "" {
			return byVariable + rank(i)
		}
	}
	return notGiven
}

// keepHighest takes flags that exclude each other, clears those that are outranked, and returns the
// highest rank. Flags of equal rank all stay set, so that the code that reads them can report the conflict.
func keepHighest(parsed *kong.Context, names ...string) (best rank) {
	best = notGiven
	for _, name := range names {
		best = min(best, rankOf(parsed, name))
	}
	for _, flag := range parsed.Flags() {
		if slices.Contains(names, flag.Name) && best.outranks(rankOf(parsed, flag.Name)) {
			flag.Target.SetZero()
		}
	}
	return best
}
