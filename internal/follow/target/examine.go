package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

// An OutageError says that a node could not answer for its cluster, as when that has no leader.
type OutageError struct{ error }

func (e OutageError) Unwrap() error { return e.error }

// Examine asks the node at the operator's address which cluster it belongs to, and which shards that has. It does not
// wait out an outage. For one of that node's own shard, it returns an [OutageError].
func Examine(ctx context.Context, o redis.Options) (*Cluster, error) {
	o.Protocol, o.MaxRetries = 2, -1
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
	found, err := topology.Find(ctx, client, o)
	switch {
	case err != nil:
		return nil, err
	case found.IsSharded():
		return examineShards(ctx, found, o)
	}
	whole := &shard{given: o, addrs: []string{o.Addr}}
	return &Cluster{shards: []*shard{whole}}, whole.examine(ctx, client)
}

func examineShards(ctx context.Context, found topology.Cluster, given redis.Options) (*Cluster, error) {
	c := &Cluster{found: found}
	return c, found.WithLinks(ctx, func(links topology.Links) error {
		for _, link := range links {
			s := &shard{name: link.Name, slots: link.Slots, given: given, addrs: []string{link.Options.Addr}}
			if err := link.Use(func(conn *redis.Conn) error { return s.examine(ctx, conn) }); err != nil {
				return s.blame(err)
			}
			c.shards = append(c.shards, s)
		}
		return nil
	})
}

// A node is a client of one node, or a connection to one.
type node interface {
	topology.Conn
	InfoMap(ctx context.Context, sections ...string) *redis.InfoCmd
	ConfigGet(ctx context.Context, pattern string) *redis.MapStringStringCmd
}

// examine asks a node for the shard's ID, limits and members.
func (s *shard) examine(ctx context.Context, client node) error {
	info, err := client.InfoMap(ctx, "raft").Result()
	if err != nil {
		return err
	}
	s.id = info["Raft"]["raft_cluster_id"]
	s.limits, err = readLimits(ctx, client)
	if err != nil {
		return err
	}
	return s.learnMembers(ctx, client)
}

func readLimits(ctx context.Context, client node) (l limits, _ error) {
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

// learnMembers asks for the members' addresses. A user who may not ask keeps to the first address.
func (s *shard) learnMembers(ctx context.Context, client node) error {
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
	s.setMembers(addrs)
	return nil
}
