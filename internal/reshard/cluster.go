package reshard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// A Cluster is a client of a sharded cluster. It speaks to one node, and turns to the next when that one
// fails. It is for one goroutine.
type Cluster struct {
	options *redis.Options
	id      string
	// home is the shard of the node in the options. That address may be the only one that the tool can reach.
	home   string
	addrs  []string      // the first is in use
	client *redis.Client // nil until the first address has proved to be a node of this cluster
}

// NewCluster takes the options for one node, and that node's report. Other nodes get the same credentials.
func NewCluster(options *redis.Options, report sharding.Report) *Cluster {
	c := &Cluster{options: options, id: report.Cluster, home: report.SeenBy, addrs: []string{options.Addr}}
	c.learn(report)
	return c
}

// Close closes the connection.
func (c *Cluster) Close() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

// ReadReport decodes the reply to SHARD LIST.
func ReadReport(reply *redis.Cmd) (report sharding.Report, _ error) {
	text, err := reply.Text()
	if err != nil {
		return report, err
	}
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		return report, fmt.Errorf("reading the reply to SHARD LIST: %w", err)
	}
	return report, nil
}

// List implements [Operator].
func (c *Cluster) List(ctx context.Context) (sharding.Report, error) {
	reply, err := c.send(ctx, "SHARD", "LIST")
	if err != nil {
		return sharding.Report{}, err
	}
	report, err := ReadReport(reply)
	if err != nil {
		return report, err
	}
	c.learn(report)
	if _, err := answering(report, report.SeenBy); err != nil {
		c.turnToNext() // the node may be cut off from the rest of its shard
	}
	return report, nil
}

// Move implements [Operator].
func (c *Cluster) Move(ctx context.Context, moving slots.Set, to string) error {
	_, err := c.send(ctx, "SHARD", "MOVE", moving.String(), to)
	return err
}

// send makes one attempt at a command.
func (c *Cluster) send(ctx context.Context, words ...string) (reply *redis.Cmd, err error) {
	addr := c.addrs[0]
	if c.client == nil {
		c.client, _, err = c.connect(ctx, c.optionsFor(addr))
		if err != nil {
			c.turnToNext()
			return nil, setback{err}
		}
	}
	reply = do(ctx, c.client, words...)
	err = Classify(reply.Err())
	if IsSetback(err) && !rediserr.IsBusy(err) {
		c.turnToNext()
		return nil, fmt.Errorf("asking %s: %w", addr, err)
	}
	return reply, err
}

// ConnectTo returns a client of the first node of a shard that answers. It tries any given entrances before the
// addresses of the members.
func (c *Cluster) ConnectTo(ctx context.Context, s sharding.ShardReport, entrances ...*redis.Options) (*redis.Client, error) {
	if s.Name == c.home {
		entrances = append(entrances, c.optionsFor(c.options.Addr))
	}
	for _, m := range s.Members {
		entrances = append(entrances, c.optionsFor(m.Addr))
	}
	failure := errors.New("none of its nodes is known")
	for _, options := range entrances {
		client, shard, err := c.connect(ctx, options)
		switch {
		case err != nil:
			failure = err
		case shard != s.Name:
			client.Close()
			failure = fmt.Errorf("%s leads to shard %s", options.Addr, shard)
		default:
			return client, nil
		}
	}
	return nil, failure
}

// connect returns a client of a node, and the name of its shard. An address that a node advertises may lead
// elsewhere from here, so it checks that the node is of this cluster.
func (c *Cluster) connect(ctx context.Context, options *redis.Options) (_ *redis.Client, shard string, _ error) {
	client := redis.NewClient(options)
	report, err := ReadReport(do(ctx, client, "SHARD", "LIST"))
	if err == nil && report.Cluster != c.id {
		err = errors.New("it is a node of another cluster")
	}
	if err != nil {
		client.Close()
		return nil, "", fmt.Errorf("asking %s: %w", options.Addr, err)
	}
	return client, report.SeenBy, nil
}

func (c *Cluster) optionsFor(addr string) *redis.Options {
	options := *c.options
	if addr == options.Addr {
		return &options
	}
	options.Network, options.Addr = "tcp", addr
	if options.TLSConfig != nil {
		options.TLSConfig = options.TLSConfig.Clone()
		options.TLSConfig.ServerName, _, _ = net.SplitHostPort(addr)
	}
	return &options
}

func (c *Cluster) learn(report sharding.Report) {
	for _, s := range report.Shards {
		for _, m := range s.Members {
			if m.Addr != "" && !slices.Contains(c.addrs, m.Addr) {
				c.addrs = append(c.addrs, m.Addr)
			}
		}
	}
}

func (c *Cluster) turnToNext() {
	c.Close()
	c.addrs = append(c.addrs[1:], c.addrs[0])
}

// do sends a command. If ctx ends, it closes the client, which would otherwise wait for the reply.
func do(ctx context.Context, client *redis.Client, words ...string) *redis.Cmd {
	defer context.AfterFunc(ctx, func() { client.Close() })()
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return client.Do(ctx, args...)
}
