package catalog

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// flagNames is in the order in which Redis lists them.
var flagNames = []struct {
	flag command.Flags
	name string
}{
	{command.Write, "write"},
	{command.ReadOnly, "readonly"},
	{command.DenyOOM, "denyoom"},
	{command.Admin, "admin"},
	{command.PubSub, "pubsub"},
	{command.NoScript, "noscript"},
	{command.Blocking, "blocking"},
	{command.Loading, "loading"},
	{command.Stale, "stale"},
	{command.Fast, "fast"},
	{command.NoAuth, "no_auth"},
	{command.AllowBusy, "allow_busy"},
}

// Flags names the flags of a command.
func Flags(spec *command.Spec) (names []string) {
	for _, f := range flagNames {
		if spec.Is(f.flag) {
			names = append(names, f.name)
		}
	}
	if spec.Keys.CountAt != 0 || spec.Keys.StreamsFrom != 0 || spec.Keys.Destination != nil || spec.Is(command.IsGuard) {
		names = append(names, "movablekeys")
	}
	return names
}

// describe builds a command's entry in COMMAND INFO, from those of its subcommands.
func (c *Catalog) describe(spec *command.Spec) reply.Value {
	fixed := spec.Keys
	if fixed.First == 0 {
		fixed = command.Keys{}
	}
	subcommands := c.Info(spec.Subcommands)
	if len(spec.Subcommands) == 0 {
		subcommands = reply.Set() // as Redis has it
	}
	tips := reply.Set()
	return reply.Array(
		reply.Bulk(spec.Name), reply.Int(spec.Arity), statusSet("", Flags(spec)),
		reply.Int(fixed.First), reply.Int(fixed.Last), reply.Int(fixed.Step),
		statusSet("@", spec.ACL.Names()), tips, keySpecs(spec), subcommands,
	)
}

func statusSet(prefix string, names []string) reply.Value {
	items := make([]reply.Value, len(names))
	for i, name := range names {
		items[i] = reply.Status(prefix + name)
	}
	return reply.Set(items...)
}
