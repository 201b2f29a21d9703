package target

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// A shardControl is the part of a [Control] for one shard.
type shardControl struct {
	shard  *shard
	client *redis.Client // nil until it is needed, and after a failure
	addr   string        // of the client
}

// close closes the connection. A later command opens another.
func (c *shardControl) close() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

// ask calls send, at one address after another, until the shard has answered.
func (c *shardControl) ask(ctx context.Context, send func(*redis.Client) error) error {
	for failures := 0; ; failures++ {
		err := c.try(ctx, send)
		if !isOutage(err) {
			c.shard.outage.Store(nil)
			return c.shard.blame(err)
		}
		c.close()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		c.shard.outage.Store(c.shard.blame(err))
		if err := c.shard.failOver(ctx, c.addr, failures); err != nil {
			return err
		}
	}
}

func (c *shardControl) try(ctx context.Context, send func(*redis.Client) error) error {
	if c.client == nil {
		if err := c.connect(ctx); err != nil {
			// Whatever the reply, it may come from another server, so it is not kept as the shard's.
			return fmt.Errorf("asking %s: %s", c.addr, err.Error())
		}
	}
	client := c.client
	defer context.AfterFunc(ctx, func() { client.Close() })() // go-redis would go on waiting for the reply
	return send(client)
}

func (c *shardControl) connect(ctx context.Context) error {
	o := c.shard.route()
	c.addr = o.Addr
	// go-redis reconnects by itself when it finds that an idle connection has closed.
	o.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		info, err := conn.InfoMap(ctx, "raft").Result()
		if err == nil && info["Raft"]["raft_cluster_id"] != c.shard.id {
			return errOtherCluster
		}
		return err
	}
	client := redis.NewClient(o)
	c.client = client
	defer context.AfterFunc(ctx, func() { client.Close() })()
	return client.Info(ctx, "raft").Err()
}

func (c *shardControl) do(ctx context.Context, args ...any) (reply *redis.Cmd, _ error) {
	err := c.ask(ctx, func(client *redis.Client) error {
		reply = client.Do(ctx, args...)
		return reply.Err()
	})
	return reply, err
}

func (c *shardControl) doForStatus(ctx context.Context, args ...any) (Status, error) {
	reply, err := c.do(ctx, args...)
	if err != nil {
		return Status{}, err
	}
	return parseStatus(reply)
}

func (c *shardControl) status(ctx context.Context) (Status, error) {
	return c.doForStatus(ctx, "IMPORT", "STATUS")
}

// begin sends IMPORT BEGIN with some further options.
func (c *shardControl) begin(ctx context.Context, begin []any, options ...any) (Status, error) {
	if c.shard.name != "" {
		options = append(options, "SLOTS", c.shard.slots.String())
	}
	return c.doForStatus(ctx, slices.Concat(begin, options)...)
}

func (c *shardControl) abort(ctx context.Context) error {
	_, err := c.do(ctx, "IMPORT", "ABORT")
	return err
}

func (c *shardControl) request(ctx context.Context, token string, within time.Duration) error {
	_, err := c.do(ctx, "IMPORT", "REQUEST", token, within.Milliseconds())
	return err
}

func (c *shardControl) finish(ctx context.Context, run string, serial int64, token string) error {
	_, err := c.do(ctx, "IMPORT", "FINISH", run, serial, token)
	return err
}

// contents counts the keys of the first few databases, and the libraries of functions.
func (c *shardControl) contents(ctx context.Context, databases int) (contents Contents, _ error) {
	err := c.ask(ctx, func(client *redis.Client) error {
		pipe := client.Pipeline()
		sizes := make([]*redis.IntCmd, databases)
		for db := databases - 1; db >= 0; db-- { // the connection is left in database 0
			pipe.Select(ctx, db)
			sizes[db] = pipe.DBSize(ctx)
		}
		libraries := pipe.FunctionList(ctx, redis.FunctionListQuery{})
		_, err := pipe.Exec(ctx)
		contents = Contents{Libraries: len(libraries.Val())}
		for _, size := range sizes {
			contents.Keys += size.Val()
		}
		return err
	})
	return contents, err
}
