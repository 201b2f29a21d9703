package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/sharding"
)

type shardAddCmd struct {
	Node      string        `arg:"" help:"Any node of the new shard, as HOST:PORT or a URL. It gets the credentials of --addr, unless the URL has its own."`
	Name      word          `env:"-" help:"The name of the new shard. Default: the next of s2, s3 and so on."`
	Functions functionFlags `embed:""`
	Shards    shardFlags    `embed:""`
}

func (*shardAddCmd) Help() string {
	return "The new shard needs the same cluster secret or peer authority as the others, and the same password. It takes over their users, policies and settings, " +
		"and gets the first shard's libraries of functions. For a cluster that is a shard already, the command records where its nodes are now."
}

func (c *shardAddCmd) Run(ctx context.Context) error {
	err := c.Shards.withShards(ctx, func(tool *shardTool) error {
		options, err := c.newcomerOptions(ctx)
		if err != nil {
			return err
		}
		newcomer, err := askNewcomer(ctx, options)
		if err == nil {
			err = c.checkGuarded(ctx, options)
		}
		if err != nil {
			return unchanged(err)
		}
		var peerAddrs []string
		for _, m := range newcomer.Members {
			peerAddrs = append(peerAddrs, m.PeerAddr)
		}
		var name string
		err = tool.persist(ctx, func() error {
			name, err = tool.cluster.Add(ctx, string(c.Name), peerAddrs)
			return err
		})
		if err != nil {
			return fmt.Errorf("adding %s: %w", options.Addr, err)
		}
		if c.Name != "" && name != string(c.Name) {
			return fmt.Errorf("the cluster of %s is shard %s already, and a shard cannot be renamed", options.Addr, name)
		}
		return c.equip(ctx, tool, name, options, newcomer.Shard != "")
	})
	unsharded, isUnsharded := errors.AsType[unshardedError](err)
	if isUnsharded {
		return c.explainUnsharded(ctx, unsharded)
	}
	return err
}

// explainUnsharded finds out whether the addresses are swapped. The advice to run init would then make a second
// sharded cluster, which could never join the first.
func (c *shardAddCmd) explainUnsharded(ctx context.Context, unsharded unshardedError) error {
	options, err := c.newcomerOptions(ctx)
	if err != nil {
		return err
	}
	other, err := askNewcomer(ctx, options)
	if err != nil || other.Shard == "" {
		return orInterrupted(ctx, unsharded)
	}
	return fmt.Errorf("the cluster of %s has no shards, but that of %s is shard %s, so the addresses look swapped. "+
		"Give the new cluster first, as in: tenure shard add %[1]s --addr %[2]s", unsharded.addr, options.Addr, other.Shard)
}

// checkGuarded refuses a new shard that needs no password, if the node at --addr needs one.
func (c *shardAddCmd) checkGuarded(ctx context.Context, newcomer *redis.Options) error {
	known, err := c.Shards.Remote.options(ctx)
	if err != nil {
		return err
	}
	guarded, err := needsPassword(ctx, known)
	if err != nil || !guarded {
		return err
	}
	guarded, err = needsPassword(ctx, newcomer)
	if err != nil || guarded {
		return err
	}
	return fmt.Errorf("%s needs a password, but %s needs none. Each node has its own --requirepass, so as a shard it would open the whole cluster to anyone. "+
		"Restart every node of the new shard with the same password as the others, and run this command again", known.Addr, newcomer.Addr)
}

// needsPassword reports whether a node turns away a client that does not log in.
func needsPassword(ctx context.Context, options *redis.Options) (bool, error) {
	anonymous := *options
	anonymous.Username, anonymous.Password, anonymous.AuthEmptyPassword = "", "", false
	err := withConn(ctx, &anonymous, func(*redis.Conn) error { return nil })
	_, refused := errors.AsType[*noPasswordError](err)
	if refused {
		return true, nil
	}
	return false, err
}

// equip gives a shard that has been added the libraries of the first.
func (c *shardAddCmd) equip(ctx context.Context, tool *shardTool, name string, options *redis.Options, wasShard bool) error {
	report, err := tool.report(ctx)
	if err != nil {
		return err
	}
	added, err := reshard.Find(report, name)
	if err == nil && !c.Functions.SkipFunctions {
		err = tool.persist(ctx, func() error { return tool.copyLibraries(ctx, report.Shards[0], added, options) })
	}
	if err != nil {
		return fmt.Errorf("shard %s has been added, but run this command again to finish: %w", name, err)
	}
	if credentialsIn(c.Node) != "" {
		warnOfOtherPassword(ctx, tool.cluster, added)
	}
	outcome := fmt.Sprintf("The cluster of %s is now shard %s.", options.Addr, name)
	if wasShard {
		outcome = fmt.Sprintf("The cluster of %s is shard %s already. Its addresses have been recorded.", options.Addr, name)
	}
	if added.Slots.IsEmpty() {
		outcome += " It has no slots yet. To give it its share, run: tenure shard rebalance"
	}
	_, err = fmt.Println(outcome)
	return err
}

// warnOfOtherPassword finds a shard with a --requirepass of its own, which the shards do not share as they do users.
func warnOfOtherPassword(ctx context.Context, cluster *reshard.Cluster, added sharding.ShardReport) {
	client, err := cluster.ConnectTo(ctx, added)
	if err == nil {
		client.Close()
	}
	if kind := rediserr.KindOf(err); kind == rediserr.WrongPass || kind == rediserr.NoAuth {
		fmt.Fprintf(os.Stderr, "warning: %s refuses the credentials of --addr, and a cluster client gives every shard the same. "+
			"Give all nodes one --requirepass before any slots move.\n", added.Name)
	}
}

// newcomerOptions returns the client options for the new shard. What its address leaves out is as for --addr.
func (c *shardAddCmd) newcomerOptions(ctx context.Context) (*redis.Options, error) {
	remote := c.Shards.Remote
	known, err := remote.options(ctx)
	if err != nil {
		return nil, err
	}
	options, err := parseAddress(c.Node, remote.CACert, remote.Timeout)
	if err != nil {
		return nil, fmt.Errorf("the address of the new shard: %w", err)
	}
	if known.TLSConfig != nil && (options.TLSConfig != nil || !isURL(c.Node)) {
		options.TLSConfig = known.TLSConfig.Clone()
		options.TLSConfig.ServerName, _, _ = net.SplitHostPort(options.Addr)
	}
	options.AuthEmptyPassword = options.Username != "default"
	if credentialsIn(c.Node) == "" {
		options.Username, options.Password, options.AuthEmptyPassword = known.Username, known.Password, known.AuthEmptyPassword
	}
	return options, nil
}

// askNewcomer returns the report of the cluster that is to be added.
func askNewcomer(ctx context.Context, options *redis.Options) (report protocol.ClusterReport, err error) {
	err = withConn(ctx, options, func(conn *redis.Conn) error {
		report, err = askReport(ctx, conn)
		if err != nil {
			return fmt.Errorf("asking %s: %w", options.Addr, err)
		}
		return nil
	})
	if err == nil && len(report.Members) == 0 {
		err = fmt.Errorf("%s is not a member of a cluster yet: %s", options.Addr, report.Waiting)
	}
	return report, explainNewcomer(err)
}

// explainNewcomer adds the likely mistake to a failure to reach the new shard.
func explainNewcomer(err error) error {
	_, lacksPassword := errors.AsType[*noPasswordError](err)
	_, isOtherProtocol := errors.AsType[wrongProtocolError](err)
	switch {
	case lacksPassword, rediserr.KindOf(err) == rediserr.WrongPass:
		return fmt.Errorf("%w\nAll shards need the same password: start every node with the same --requirepass", err)
	case isOtherProtocol:
		return fmt.Errorf("%w\nOr is that its peer port? This command needs the port for clients, which is that of --listen", err)
	}
	return err
}
