package acl

import (
	"slices"
	"strings"
)

// Access is what a command does with a key. A command that does neither, such as EXISTS, needs
// permission for at least one of the two.
type Access uint8

// The kinds of access. To read is to learn the value.
const (
	Read Access = 1 << iota
	Write
)

// CategoryNames are Redis's categories, in the order in which it lists them.
var CategoryNames = []string{
	"keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "array", "bitmap", "hyperloglog", "geo",
	"stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection", "transaction", "scripting",
}

// Categories is a set of ACL categories.
type Categories uint32

// Category returns the set of one name, or the empty set if there is no such category.
func Category(name string) Categories {
	if i := slices.Index(CategoryNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Names lists the categories in the set.
func (c Categories) Names() []string {
	return slices.DeleteFunc(slices.Clone(CategoryNames), func(name string) bool { return c&Category(name) == 0 })
}

// A Request is a command, as far as permissions go.
type Request struct {
	// Command is in lower case. A subcommand has the form "client|id".
	Command    string
	Categories Categories
	FirstArg   string

	// The first key needs FirstKey, and the others OtherKeys.
	Keys                []string
	FirstKey, OtherKeys Access
	// EveryKey is the access that the command needs to all the keys there could be.
	EveryKey Access

	Channels []string
	// Patterns is set if the channels are glob patterns. A rule must name each exactly.
	Patterns bool
}

// A Reason is the kind of thing that was denied, as ACL LOG names it.
type Reason string

// The reasons.
const (
	ByCommand Reason = "command"
	ByKey     Reason = "key"
	ByChannel Reason = "channel"
)

// A Denial says why a user may not make a request. As an error, it is the reply.
type Denial struct {
	User   string
	Reason Reason
	Object string // the command, key or channel

	passed int // how many checks came before, to find the selector that got furthest
}

func (d *Denial) Error() string {
	if d.Reason == ByCommand {
		return "NOPERM " + d.Explain()
	}
	return "NOPERM No permissions to access a " + string(d.Reason)
}

// Explain describes the denial in full. Unlike the reply, it names the key or the channel.
func (d *Denial) Explain() string {
	verb := "access"
	if d.Reason == ByCommand {
		verb = "run"
	}
	return strings.Join([]string{"User", d.User, "has no permissions to", verb, "the", "'" + d.Object + "'", string(d.Reason)}, " ")
}
