package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// An OutageError says that a node could not answer for its cluster, as when that has no leader.
type OutageError struct{ error }

func (e OutageError) Unwrap() error { return e.error }

// Examine asks the node at the operator's address which cluster it belongs to. It does not wait out an outage, but
// returns an [OutageError].
func Examine(ctx context.Context, o redis.Options) (*Cluster, error) {
	o.Protocol, o.MaxRetries = 2, -1
	c := &Cluster{given: o, routes: []route{{addr: o.Addr}}}
	client := redis.NewClient(&o)
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()

	// This waits for a leader. After it, the cluster is sure to have an ID.
	err := client.Do(ctx, "IMPORT", "STATUS").Err()
	switch {
	case rediserr.KindOf(err) == rediserr.UnknownCommand:
		return nil, errors.New("it is not a Tenure node, or is one of an older release")
	case isOutage(err):
		return nil, OutageError{err}
	case err != nil:
		return nil, err
	}
	info, err := client.InfoMap(ctx, "raft").Result()
	if err != nil {
		return nil, err
	}
	c.ID = info["Raft"]["raft_cluster_id"]
	c.limits, err = readLimits(ctx, client)
	if err != nil {
		return nil, err
	}
	return c, c.learnMembers(ctx, client)
}

func readLimits(ctx context.Context, client *redis.Client) (l limits, _ error) {
	settings, err := client.ConfigGet(ctx, "max-*").Result()
	if err != nil {
		return l, fmt.Errorf("asking for its limits: %w", err)
	}
	for name, limit := range map[string]*int{"max-string-size": &l.stringSize, "max-command-size": &l.commandSize, "max-args": &l.args} {
		*limit, err = strconv.Atoi(settings[name])
		if err != nil {
			return l, fmt.Errorf("reading its %s: %w", name, err)
		}
	}
	return l, nil
}

// learnMembers asks for the members' addresses. A user who may not ask keeps to the operator's address.
func (c *Cluster) learnMembers(ctx context.Context, client *redis.Client) error {
	text, err := client.Do(ctx, "MEMBER", "LIST").Text()
	if rediserr.KindOf(err).Denied() {
		return nil
	}
	var report struct{ Members []struct{ Addr string } }
	if err == nil {
		err = json.Unmarshal([]byte(text), &report)
	}
	if err != nil {
		return fmt.Errorf("asking for its members: %w", err)
	}
	var addrs []string
	for _, member := range report.Members {
		addrs = append(addrs, member.Addr)
	}
	c.setMembers(addrs)
	return nil
}

// LearnMembers asks again for the members' addresses, which change when one is replaced.
func (c *Control) LearnMembers(ctx context.Context) error {
	return c.ask(ctx, func(client *redis.Client) error { return c.cluster.learnMembers(ctx, client) })
}

// Contents is how much a cluster holds.
type Contents struct {
	Keys      int64
	Libraries int
}

// Contents counts the keys of all databases, and the libraries of functions.
func (c *Control) Contents(ctx context.Context) (contents Contents, _ error) {
	err := c.ask(ctx, func(client *redis.Client) error {
		pipe := client.Pipeline()
		var sizes [command.Databases]*redis.IntCmd
		for db := len(sizes) - 1; db >= 0; db-- { // the connection is left in database 0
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
