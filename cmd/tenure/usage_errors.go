package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// A usageError is kong's refusal of a command line, in other words. It keeps kong's exit status.
type usageError struct {
	*kong.ParseError
	text string
}

func (e usageError) Error() string { return e.text }

// explainUsage rewords an error from parsing args. kong quotes the argument that it refuses, which may be
// a URL with a password.
func explainUsage(err error, args []string) error {
	refusal, ok := errors.AsType[*kong.ParseError](err)
	if !ok {
		return err
	}
	text := err.Error()
	for _, arg := range args {
		if secret := credentialsIn(arg); secret != "" {
			text = strings.ReplaceAll(text, secret, "***@")
		}
	}
	if lacksFromFlag(refusal.Context) {
		text += ". Give the source by --from"
	}
	return usageError{refusal, text}
}

// credentialsIn returns the USER:PASSWORD@ of an address, or "".
func credentialsIn(address string) string {
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	return address[:strings.LastIndexByte(address, '@')+1]
}

// lacksFromFlag reports whether parsing stopped at a bare word, in a subcommand that has --from.
func lacksFromFlag(parsed *kong.Context) bool {
	if parsed == nil || len(parsed.Path) == 0 {
		return false
	}
	isFrom := func(f *kong.Flag) bool { return f != nil && f.Name == "from" }
	given := slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return isFrom(p.Flag) })
	rest := parsed.Path[len(parsed.Path)-1].Remainder()
	return !given && slices.ContainsFunc(parsed.Flags(), isFrom) && len(rest) > 0 && !strings.HasPrefix(rest[0], "-")
}
