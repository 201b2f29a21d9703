package command

var monitorCommands = []Spec{
	{
		Name: "monitor", Arity: 1, Flags: Admin | NoScript | Loading | Stale | NoMulti, Group: GroupServer,
		Summary: "Streams the commands that this node's clients send.",
	},
	{
		Name: "slowlog", Arity: -2, Group: GroupServer,
		Summary: "Commands about what this node's clients waited long for.",
	},
	{
		Name: "slowlog|get", Arity: -2, Flags: Admin | Loading | Stale, Group: GroupServer,
		Syntax: "[count]", Summary: "Returns the latest slow commands: 10, or with -1 all.",
	},
	{
		Name: "slowlog|len", Arity: 2, Flags: Admin | Loading | Stale, Group: GroupServer,
		Summary: "Counts the entries of this node's slow log.",
	},
	{
		Name: "slowlog|reset", Arity: 2, Flags: Admin | Loading | Stale, Group: GroupServer,
		Summary: "Empties this node's slow log.",
	},
}
