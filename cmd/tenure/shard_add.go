package main

import (
	"context"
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
	return "The new shard needs the same cluster secret or peer authority as the others. It takes over their users, policies and settings, " +
		"and gets the first shard's libraries of functions. For a cluster that is a shard already, the command records where its nodes are now."
}

func (c *shardAddCmd) Run(ctx context.Context) error {
	return c.Shards.withShards(ctx, func(tool *shardTool) error {
		options, err := c.newcomerOptions(ctx)
		if err != nil {
			return err
		}
		peerAddrs, err := askPeerAddrs(ctx, options)
		if err != nil {
			return unchanged(err)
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
		return c.equip(ctx, tool, name, options)
	})
}

// equip gives a shard that has been added the libraries of the first.
func (c *shardAddCmd) equip(ctx context.Context, tool *shardTool, name string, options *redis.Options) error {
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
	if added.Slots.IsEmpty() {
		_, err = fmt.Printf("The cluster of %s is now shard %s. It has no slots yet. To give it its share, run: tenure shard rebalance\n", options.Addr, name)
	} else {
		_, err = fmt.Printf("The cluster of %s is shard %s already. Its addresses have been recorded.\n", options.Addr, name)
	}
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

func askPeerAddrs(ctx context.Context, options *redis.Options) (addrs []string, err error) {
	var report protocol.ClusterReport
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
	for _, m := range report.Members {
		addrs = append(addrs, m.PeerAddr)
	}
	return addrs, err
}
