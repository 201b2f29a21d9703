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

// keySpecs gives one specification for a command's keys at fixed positions, and one for
// those that are counted or follow a keyword. The table does not say what a write does to each
// key, so the specification claims the most that a write can do.
func keySpecs(spec *command.Spec) reply.Value {
	access := []string{"RO", "access"}
	if spec.Is(command.PubSub) {
		access = []string{"not_key"}
	} else if spec.Is(command.Write) || spec.Is(command.Scripted) && !spec.Is(command.ReadOnly) {
		access = []string{"RW", "access", "update"}
	}
	var specs []reply.Value
	index := func(at int) reply.Value { return search("index", reply.Bulk("index"), reply.Int(at)) }
	add := func(begin, find reply.Value) {
		specs = append(specs, reply.Map(
			reply.Bulk("flags"), statusSet("", access),
			reply.Bulk("begin_search"), begin,
			reply.Bulk("find_keys"), find,
		))
	}
	keys := spec.Keys
	if keys.First != 0 {
		last := keys.Last
		if last > 0 {
			last -= keys.First
		}
		add(index(keys.First), search("range", reply.Bulk("lastkey"), reply.Int(last),
			reply.Bulk("keystep"), reply.Int(keys.Step), reply.Bulk("limit"), reply.Int(0)))
	}
	if keys.CountAt != 0 {
		add(index(keys.CountAt), search("keynum", reply.Bulk("keynumidx"), reply.Int(0),
			reply.Bulk("firstkey"), reply.Int(1), reply.Bulk("keystep"), reply.Int(keys.Step)))
	}
	if keys.StreamsFrom != 0 {
		add(search("keyword", reply.Bulk("keyword"), reply.Bulk("STREAMS"), reply.Bulk("startfrom"), reply.Int(keys.StreamsFrom)),
			search("range", reply.Bulk("lastkey"), reply.Int(-1), reply.Bulk("keystep"), reply.Int(1), reply.Bulk("limit"), reply.Int(2)))
	}
	if d := keys.Destination; d != nil {
		for _, keyword := range d.Keywords {
			add(search("keyword", reply.Bulk("keyword"), reply.Bulk(keyword), reply.Bulk("startfrom"), reply.Int(d.From)),
				search("range", reply.Bulk("lastkey"), reply.Int(0), reply.Bulk("keystep"), reply.Int(1), reply.Bulk("limit"), reply.Int(0)))
		}
	}
	return reply.Set(specs...)
}

func search(kind string, spec ...reply.Value) reply.Value {
	return reply.Map(reply.Bulk("type"), reply.Bulk(kind), reply.Bulk("spec"), reply.Map(spec...))
}

func statusSet(prefix string, names []string) reply.Value {
	items := make([]reply.Value, len(names))
	for i, name := range names {
		items[i] = reply.Status(prefix + name)
	}
	return reply.Set(items...)
}
