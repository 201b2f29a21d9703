package command

import "strings"

// A secretFinder returns the position from which a call's arguments may hold a password or
// bulk data. The name is argument 0.
type secretFinder func(args []string) int

func secretsFrom(position int) secretFinder { return func([]string) int { return position } }

// afterAuth is the secretFinder of HELLO.
func afterAuth(args []string) int {
	for i, arg := range args {
		if strings.EqualFold(arg, "AUTH") {
			return i + 1
		}
	}
	return len(args)
}

// Redacted returns the arguments as MONITOR and SLOWLOG may show them.
func (c Call) Redacted() []string {
	if c.Guard != nil { // nothing that can be guarded has secrets
		return c.guardedArgs()
	}
	if c.Spec.secrets == nil {
		return c.Args
	}
	shown := c.Spec.secrets(c.Args)
	if shown >= len(c.Args) {
		return c.Args
	}
	return append(c.Args[:shown:shown], "(redacted)")
}
