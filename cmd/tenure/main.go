// Tenure is a replicated, persistent expiring store that speaks the Redis protocol.
//
// This package is the command line. The cli struct lists the subcommands. Each is a struct in a file
// of the same name: kong fills in its fields from flags and TENURE_ variables, and calls its Run method.
// There are four kinds:
//
//   - serve and dev run nodes. They share nodeFlags, and instance.go wires up each node.
//   - verify and recover work on files, or on the directory of a stopped node.
//   - found speaks to the peer ports of empty nodes.
//   - The others, apart from version and completion, are clients of a running node. They share remoteFlags.
package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"
)

type cli struct {
	Dev   devCmd   `cmd:"" group:"Run" help:"Run three nodes on this machine, to try Tenure or develop against it."`
	Serve serveCmd `cmd:"" group:"Run" help:"Run one node of a cluster."`

	Status      statusCmd      `cmd:"" group:"Watch" help:"Show the members: their roles, lag, clocks and keys."`
	Health      healthCmd      `cmd:"" group:"Watch" help:"Exit with 0 if a node has a leader and has caught up with it."`
	Credentials credentialsCmd `cmd:"" group:"Watch" help:"Show which password, secrets and certificates each member is using, and when they end."`
	TTLs        ttlsCmd        `cmd:"" name:"ttls" group:"Watch" help:"Draw how long the keys have left, and name the prefixes of those that never expire."`

	Backup  backupCmd  `cmd:"" group:"Move data" help:"Save the data of a running cluster, or of a stopped node, to a file or a pipe."`
	Restore restoreCmd `cmd:"" group:"Move data" help:"Load a backup into a running cluster."`
	Verify  verifyCmd  `cmd:"" group:"Move data" help:"Check a backup, or the directory of a stopped node."`
	Import  importCmd  `cmd:"" group:"Move data" help:"Copy the data of a Redis or Valkey, or of an RDB file, with its deadlines."`
	Compare compareCmd `cmd:"" group:"Move data" help:"Check that the cluster holds the same data as a Redis or Valkey."`
	Export  exportCmd  `cmd:"" group:"Move data" help:"Save the data of a running cluster as an RDB file, which Redis or Valkey loads."`

	Found    foundCmd    `cmd:"" group:"Change the cluster" help:"Found a cluster from empty nodes that all have --join, as on Kubernetes."`
	Member   memberCmd   `cmd:"" group:"Change the cluster" help:"List or remove members."`
	Shard    shardCmd    `cmd:"" group:"Change the cluster" help:"Divide the keys among several clusters, to outgrow one machine."`
	Leader   leaderCmd   `cmd:"" group:"Change the cluster" help:"Choose who leads."`
	Password passwordCmd `cmd:"" group:"Change the cluster" help:"Add or clear passwords of the default user, to rotate --requirepass."`
	Clock    clockCmd    `cmd:"" group:"Change the cluster" help:"Override the cluster clock when most wall clocks are, or were, wrong."`
	Recover  recoverCmd  `cmd:"" group:"Change the cluster" help:"Make a stopped node the only voter of a new cluster, after a majority has lost its data or cannot apply an entry."`

	Version    versionCmd    `cmd:"" help:"Print the version."`
	Completion completionCmd `cmd:"" help:"Print the script with which bash, zsh or fish completes these commands."`
	Suggest    suggestCmd    `cmd:"" name:"__suggest" hidden:"" passthrough:""`
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	setMemoryLimit()
	go paceCollector()
	go releaseMemoryAfterBursts()
	tidyEnvironment()
	ignoreSettingsToComplete(os.Args[1:])
	ctx := untilStopped()

	parser := newParser(new(cli))
	parsed, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(explainUsage(err, os.Args[1:]))
	unknown := findUnknownVariables(parser.Model)

	isServer := parsed.Command() == "serve"
	runsNodes := isServer || parsed.Command() == "dev"
	if isServer {
		surviveHangups()
	} else {
		ctx = untilHangup(ctx)
	}
	if runsNodes {
		surviveClosedOutput()
		parser.Stderr = queuedStderr
	} else {
		unknown.print(os.Stderr) // serve and dev put these in their log instead
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	parser.FatalIfErrorf(parsed.Run(unknown))
	exit(0)
}

func newParser(commands *cli) *kong.Kong {
	return kong.Must(commands,
		kong.Name("tenure"),
		kong.Description("A replicated, persistent expiring store that speaks the Redis protocol. Start with: tenure dev"),
		kong.DefaultEnvars("TENURE"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.NamedMapper("path", kong.MapperFunc(decodePath)),
		kong.Exit(exit),
	)
}
