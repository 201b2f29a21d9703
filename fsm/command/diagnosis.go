package command

import "github.com/tenuredb/tenure/fsm/versions"

// operating is the flags of the commands by which an operator looks at one node, or changes it.
const operating = Admin | NoScript | Loading | Stale

var diagnosisCommands = []Spec{
	{
		Name: "latency", Arity: -2, Group: GroupServer, Since: versions.Caching,
		Summary: "Commands about how long this node's clients have waited.",
	},
	{
		Name: "latency|latest", Arity: 2, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Summary: "Returns each event's latest and longest wait of latency-monitor-threshold or more.",
	},
	{
		Name: "latency|history", Arity: 3, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Syntax: "event", Summary: "Returns the latest 160 spikes of the event command or fast-command, one for each second at most.",
	},
	{
		Name: "latency|graph", Arity: 3, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Syntax: "event", Summary: "Draws an event's latest spikes.",
	},
	{
		Name: "latency|doctor", Arity: 2, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Summary: "Sums up the spikes, and says where to look for their cause.",
	},
	{
		Name: "latency|reset", Arity: -2, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Syntax: "[event [event ...]]", Summary: "Forgets the spikes of the named events, or of all, and counts those events.",
	},
	{
		Name: "latency|histogram", Arity: -2, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Syntax: "[command [command ...]]", Summary: "Returns a cumulative histogram of the waits for the named commands, or for all.",
	},
	{
		Name: "memory|stats", Arity: 2, Group: GroupServer, Since: versions.Caching,
		Summary: "Returns figures on this node's memory.",
	},
	{
		Name: "memory|doctor", Arity: 2, Group: GroupServer, Since: versions.Caching,
		Summary: "Describes what is unusual about this node's memory.",
	},
	{
		Name: "memory|purge", Arity: 2, Group: GroupServer, Since: versions.Caching,
		Summary: "Collects this node's garbage, and gives free memory back to the system.",
	},
	{
		Name: "memory|malloc-stats", Arity: 2, Group: GroupServer, Since: versions.Caching,
		Summary: "Lists the figures of Go's allocator and garbage collector.",
	},
}
