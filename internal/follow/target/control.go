package target

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// finishRequestLifetime is that of the request which a shard needs before it takes IMPORT FINISH.
const finishRequestLifetime = 10 * time.Second

var errFollowsAgain = errors.New("it has begun to follow again")

// A Control sends single commands to a cluster, for one goroutine at a time. Each method waits out an outage,
// until its context ends. Any other error is the cluster's reply, which package rediserr classifies.
type Control struct {
	cluster *Cluster
	shards  []*shardControl
}

// NewControl returns a Control that has not connected yet.
func (c *Cluster) NewControl() *Control {
	control := &Control{cluster: c}
	for _, s := range c.shards {
		control.shards = append(control.shards, &shardControl{shard: s})
	}
	return control
}

// Close closes the connections. A later command opens others.
func (c *Control) Close() {
	for _, s := range c.shards {
		s.close()
	}
}

// Status reads the state of following from every shard.
func (c *Control) Status(ctx context.Context) (Status, error) {
	statuses := make([]Status, len(c.shards))
	for i, s := range c.shards {
		var err error
		statuses[i], err = s.status(ctx)
		if err != nil {
			return Status{}, err
		}
	}
	return Merge(statuses), nil
}

// FirstStatus reads the state of the first shard alone. That has the cluster's mode, run and request.
func (c *Control) FirstStatus(ctx context.Context) (Status, error) { return c.shards[0].status(ctx) }

// Request asks the follower to cut over within that time. A repeat prolongs the request, and 0 withdraws it.
func (c *Control) Request(ctx context.Context, token string, within time.Duration) error {
	return c.shards[0].request(ctx, token, within)
}

// Refuse answers a request with no.
func (c *Control) Refuse(ctx context.Context, run, token, reason string) error {
	_, err := c.shards[0].do(ctx, "IMPORT", "REFUSE", run, token, reason)
	return err
}

// FinishShards cuts over the other shards, if the first has been cut over. They had all the source's writes before that,
// so this needs no follower, and any number of tools may do it at once.
func (c *Control) FinishShards(ctx context.Context) error {
	if len(c.shards) == 1 {
		return nil
	}
	first, err := c.FirstStatus(ctx)
	if err != nil || first.Mode != CutOver {
		return err
	}
	for _, s := range c.shards[1:] {
		if err := finishShard(ctx, s, first.Run); err != nil {
			return err
		}
	}
	return nil
}

func finishShard(ctx context.Context, s *shardControl, run string) error {
	for {
		status, err := s.status(ctx)
		switch {
		case err != nil || status.Mode != Following:
			return err
		case status.Run != run:
			return s.shard.blame(errFollowsAgain)
		}
		// All tools take the run's ID for the token, so that none replaces another's request.
		err = s.request(ctx, run, finishRequestLifetime)
		if err == nil {
			err = s.finish(ctx, run, status.Serial, run)
		}
		// It goes round again if another tool was quicker, or if an outage has outlasted the request.
		if kind := rediserr.KindOf(err); kind != rediserr.NotFollowing && (kind != rediserr.NotReady || !status.Whole()) {
			return err
		}
	}
}

// Abort ends following mode, and keeps the keys.
func (c *Control) Abort(ctx context.Context) error {
	for _, s := range c.shards {
		if err := s.abort(ctx); err != nil {
			return err
		}
	}
	return nil
}

// LearnMembers asks again for the members' addresses, which change when one is replaced.
func (c *Control) LearnMembers(ctx context.Context) error {
	for _, s := range c.shards {
		if err := s.ask(ctx, func(client *redis.Client) error { return s.shard.learnMembers(ctx, client) }); err != nil {
			return err
		}
	}
	return nil
}

// Contents is how much a cluster holds.
type Contents struct {
	Keys      int64
	Libraries int // of the shard that has the most
}

// Contents counts the keys of all databases, and the libraries of functions.
func (c *Control) Contents(ctx context.Context) (all Contents, _ error) {
	databases := command.Databases
	if c.cluster.IsSharded() {
		databases = 1
	}
	for _, s := range c.shards {
		own, err := s.contents(ctx, databases)
		if err != nil {
			return Contents{}, err
		}
		all = Contents{all.Keys + own.Keys, max(all.Libraries, own.Libraries)}
	}
	return all, nil
}
