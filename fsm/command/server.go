package command

import (
	"strconv"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var serverCommands = []Spec{
	{
		Name: "time", Arity: 1, Flags: Loading | Stale | Fast, Group: GroupServer, cost: byArgs, run: clusterTime,
		Summary: "Returns cluster time, by which deadlines pass, as Unix seconds and microseconds. Needs a leader.",
	},
	{
		Name: "info", Arity: -1, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"dangerous"},
		Syntax: "[section [section ...]]", Summary: "Reports on this node, even without a leader.",
	},
	{
		Name: "lolwut", Arity: -1, Flags: ReadOnly | Fast, Group: GroupServer, Since: versions.Caching,
		Syntax: "[VERSION version]", Summary: "Returns a line that names the version of Redis.",
	},
	{
		Name: "command", Arity: -1, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"},
		Summary: "Describes every command: arity, flags, keys and ACL categories.",
	},
	{
		Name: "command|count", Arity: 2, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"},
		Summary: "Counts the commands, leaving out subcommands.",
	},
	{
		Name: "command|info", Arity: -2, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"},
		Syntax: "[command-name [command-name ...]]", Summary: "Describes the named commands as COMMAND does, or all of them.",
	},
	{
		Name: "command|docs", Arity: -2, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"},
		Syntax: "[command-name [command-name ...]]", Summary: "Gives the summary and the arguments of the named commands, or of all.",
	},
	{
		Name: "command|list", Arity: -2, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"},
		Syntax:  "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
		Summary: "Names the commands and subcommands.",
	},
	{
		Name: "command|getkeys", Arity: -3, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"},
		Syntax: "command [arg [arg ...]]", Summary: "Picks out the keys among a command's arguments, without running it.",
	},
	{
		Name: "command|getkeysandflags", Arity: -3, Flags: Loading | Stale, Group: GroupServer, Categories: []string{"connection"}, Since: versions.Caching,
		Syntax: "command [arg [arg ...]]", Summary: "Picks out the keys among a command's arguments, and says what the command would do with each.",
	},
	{
		Name: "config", Arity: -2, Group: GroupServer,
		Summary: "Commands about settings.",
	},
	{
		Name: "config|get", Arity: -3, Flags: Admin | NoScript | Loading | Stale | Local | AboutSettings, Group: GroupServer, cost: byArgs, run: configGet,
		Syntax: "parameter [parameter ...]", Summary: "Returns the settings whose names match any of the glob patterns.",
	},
	{
		Name: "config|set", Arity: -4, Flags: Admin | NoScript | Loading | Stale | Logged | Local | AboutSettings | ForAllShards, secrets: secretsFrom(3), Group: GroupServer, cost: byArgs, run: configSet,
		Syntax: "parameter value [parameter value ...]", Summary: "Changes settings of the whole cluster or of this node. One that only a flag changes can be set to the value that it has.",
	},
	{
		Name: "config|resetstat", Arity: 2, Flags: Admin | NoScript | Loading | Stale, Group: GroupServer,
		Summary: "Clears this node's counters in INFO, and its histograms of latency.",
	},
	{
		Name: "config|rewrite", Arity: 2, Flags: operating, Group: GroupServer, Since: versions.Caching,
		Summary: "Always fails, because a node has no configuration file.",
	},
	{
		Name: "save", Arity: 1, Flags: Admin | NoScript | NoMulti, Group: GroupServer,
		Summary: "Takes a snapshot on this node and waits for it. Other connections carry on.",
	},
	{
		Name: "bgsave", Arity: -1, Flags: Admin | NoScript, Group: GroupServer,
		Syntax: "[SCHEDULE]", Summary: "Starts a snapshot on this node.",
	},
	{
		Name: "bgrewriteaof", Arity: 1, Flags: Admin | NoScript, Group: GroupServer, Since: versions.Caching,
		Summary: "Starts a snapshot on this node, which compacts its Raft log.",
	},
	{
		Name: "lastsave", Arity: 1, Flags: Loading | Stale | Fast, Group: GroupServer,
		Categories: []string{"admin", "dangerous"},
		Summary:    "Returns the Unix time at which this node last finished a snapshot, or else started.",
	},
	{
		Name: "shutdown", Arity: -1, Flags: operating | NoMulti | AllowBusy, Group: GroupServer, Since: versions.Caching,
		Syntax:  "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
		Summary: "Stops this node, as SIGTERM does. With SAVE, it first takes a snapshot.",
	},
	{
		Name: "module", Arity: -2, Group: GroupServer, Since: versions.Caching,
		Summary: "Commands about modules, which Tenure cannot load.",
	},
	{
		Name: "module|list", Arity: 2, Flags: Admin | NoScript, Group: GroupServer, Since: versions.Caching,
		Summary: "Returns an empty list.",
	},
	{
		Name: "debug", Arity: -2, Flags: Admin | NoScript | Loading | Stale, Group: GroupServer,
		Syntax:  "<DIGEST | ERROR message | SLEEP seconds | CLOCK-SKEW milliseconds | SET-ACTIVE-EXPIRE enabled | STEP-DOWN | HOLD-MOVE [step] | HELD-MOVE | HELP>",
		Summary: "Inspects or disturbs this node, for tests. Needs --enable-debug-command.",
	},
	{
		Name: "clock", Arity: -2, Flags: TenureOnly, Group: GroupServer,
		Summary: "An operator's overrides of the cluster clock.",
	},
	{
		Name: "clock|trust", Arity: 2, Flags: Admin | NoScript | Loading, Group: GroupServer,
		Summary: "Makes a leader that has no agreed time start from its own wall clock.",
	},
	{
		Name: "clock|rewind", Arity: 2, Flags: Admin | NoScript | Loading, Group: GroupServer,
		Summary: "Lowers cluster time to what the majority's wall clocks agree on.",
	},
}

func clusterTime(tx *Tx, _ Args) reply.Value {
	seconds, millis := tx.Now()/1000, tx.Now()%1000
	return reply.Bulks(strconv.FormatInt(seconds, 10), strconv.FormatInt(millis*1000, 10))
}
