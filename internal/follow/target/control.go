package target

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Control sends single commands to a cluster, for one goroutine at a time. Each method waits out an outage,
// until its context ends. Any other error is the cluster's reply, which package rediserr classifies.
type Control struct {
	cluster *Cluster
	client  *redis.Client // nil until it is needed, and after a failure
	route   route         // of the client
}

// NewControl returns a Control that has not connected yet.
func (c *Cluster) NewControl() *Control { return &Control{cluster: c} }

// Close closes the connection. A later command opens another.
func (c *Control) Close() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

// ask calls send, on one route after another, until the cluster has answered.
func (c *Control) ask(ctx context.Context, send func(*redis.Client) error) error {
	for failures := 0; ; failures++ {
		err := c.try(ctx, send)
		if !isOutage(err) {
			c.cluster.outage.Store(nil)
			return err
		}
		c.Close()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		c.cluster.outage.Store(err)
		if err := c.cluster.failOver(ctx, c.route, failures); err != nil {
			return err
		}
	}
}

func (c *Control) try(ctx context.Context, send func(*redis.Client) error) error {
	if c.client == nil {
		if err := c.connect(ctx); err != nil {
			// Whatever the reply, it may come from another server, so it is not kept as the cluster's.
			return fmt.Errorf("asking %s: %s", c.route.addr, err.Error())
		}
	}
	client := c.client
	defer context.AfterFunc(ctx, func() { client.Close() })() // go-redis would go on waiting for the reply
	return send(client)
}

func (c *Control) connect(ctx context.Context) error {
	var o *redis.Options
	c.route, o = c.cluster.route()
	// go-redis reconnects by itself when it finds that an idle connection has closed.
	o.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		info, err := conn.InfoMap(ctx, "raft").Result()
		if err == nil && info["Raft"]["raft_cluster_id"] != c.cluster.ID {
			return errOtherCluster
		}
		return err
	}
	client := redis.NewClient(o)
	c.client = client
	defer context.AfterFunc(ctx, func() { client.Close() })()
	return client.Info(ctx, "raft").Err()
}

func (c *Control) do(ctx context.Context, args ...any) (reply *redis.Cmd, _ error) {
	err := c.ask(ctx, func(client *redis.Client) error {
		reply = client.Do(ctx, args...)
		return reply.Err()
	})
	return reply, err
}

func (c *Control) doForStatus(ctx context.Context, args ...any) (Status, error) {
	reply, err := c.do(ctx, args...)
	if err != nil {
		return Status{}, err
	}
	return parseStatus(reply)
}

// Status reads the state of following.
func (c *Control) Status(ctx context.Context) (Status, error) {
	return c.doForStatus(ctx, "IMPORT", "STATUS")
}

// BeginOptions are the conditions on which a run begins.
type BeginOptions struct {
	// Force allows a cluster that has keys of its own, or that follows another address.
	Force bool
	// Takeover refuses a cluster that is not following, and so may have taken its clients' writes.
	Takeover bool
}

// Begin enters following mode, or takes it over.
func (c *Control) Begin(ctx context.Context, run, from string, o BeginOptions) (Status, error) {
	args := []any{"IMPORT", "BEGIN", run, from}
	if o.Force {
		args = append(args, "FORCE")
	}
	if o.Takeover {
		args = append(args, "TAKEOVER")
	}
	return c.doForStatus(ctx, args...)
}

// Request asks the follower to cut over within that time. A repeat prolongs the request, and 0 withdraws it.
func (c *Control) Request(ctx context.Context, token string, within time.Duration) error {
	_, err := c.do(ctx, "IMPORT", "REQUEST", token, within.Milliseconds())
	return err
}

// Refuse answers a request with no.
func (c *Control) Refuse(ctx context.Context, run, token, reason string) error {
	_, err := c.do(ctx, "IMPORT", "REFUSE", run, token, reason)
	return err
}

// Abort ends following mode, and keeps the keys.
func (c *Control) Abort(ctx context.Context) error {
	_, err := c.do(ctx, "IMPORT", "ABORT")
	return err
}
