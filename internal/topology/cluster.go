package topology

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// ErrMoved means that the shards or their slots are not as they were when a tool began.
var ErrMoved = errors.New("slots have moved between the shards meanwhile. Try again when tenure shard list shows no move")

// ExplainMoved adds [ErrMoved] to a reply of MOVED, and returns any other error as it is.
func ExplainMoved(err error) error {
	if rediserr.KindOf(err) == rediserr.Redirected {
		return fmt.Errorf("%w: %w", err, ErrMoved)
	}
	return err
}

// A Cluster is the shards of a cluster at one moment. The zero Cluster is one that is not sharded.
type Cluster struct {
	// Shards begins with the one that keeps the users, policies and settings.
	Shards []Shard

	id    string
	given redis.Options // the operator's
}

// A Shard is one that has answered.
type Shard struct {
	sharding.ShardReport
	// Options lead to the node that the operator named if it is of this shard, and otherwise to the shard's
	// leader, or to another member if that cannot be reached.
	Options redis.Options
}

// Blame puts the name of a shard in front of an error, which may be nil. A cluster without shards has no name to add.
func Blame(shard string, err error) error {
	if err == nil || shard == "" {
		return err
	}
	return fmt.Errorf("shard %s: %w", shard, err)
}

// Blame is [Blame] for this shard.
func (s Shard) Blame(err error) error { return Blame(s.Name, err) }

// A Conn is a client of one node, or a connection to one.
type Conn interface {
	Do(ctx context.Context, args ...any) *redis.Cmd
}

// IsShard reports whether a node has the mode of a shard, as far as it has applied its log. It asks by HELLO, which
// every user may send.
func IsShard(ctx context.Context, conn Conn) (bool, error) {
	fields, err := conn.Do(ctx, "HELLO").Slice()
	if rediserr.KindOf(err) == rediserr.NoReply {
		return false, err
	}
	for pair := range slices.Chunk(fields, 2) { // there are none if the server lacks HELLO
		if len(pair) == 2 && pair[0] == "mode" {
			return pair[1] == "cluster", nil
		}
	}
	return false, nil
}

// Find asks the node at the other end of conn for the shards. given must be the options of conn. Find fails, and names
// the shard, unless every shard answers.
func Find(ctx context.Context, conn Conn, given redis.Options) (Cluster, error) {
	sharded, err := IsShard(ctx, conn)
	if !sharded {
		return Cluster{}, err
	}
	report, err := list(ctx, conn)
	if rediserr.KindOf(err) == rediserr.UnknownCommand { // it is a node of a Redis Cluster
		return Cluster{}, nil
	}
	if err != nil {
		return Cluster{}, err
	}
	c := Cluster{id: report.Cluster, given: given}
	for _, described := range report.Shards {
		shard := Shard{ShardReport: described}
		shard.Options, err = c.route(ctx, described, described.Name == report.SeenBy)
		if err != nil {
			return Cluster{}, shard.Blame(err)
		}
		c.Shards = append(c.Shards, shard)
	}
	return c, nil
}

// list returns a report in which every shard has answered.
func list(ctx context.Context, conn Conn) (sharding.Report, error) {
	report, err := askReport(ctx, conn)
	if err != nil {
		return report, err
	}
	for _, shard := range report.Shards {
		if shard.Unreachable != "" {
			return report, fmt.Errorf("every shard must be up, and %s is not: %s", shard.Name, shard.Unreachable)
		}
	}
	return report, nil
}

func askReport(ctx context.Context, conn Conn) (report sharding.Report, _ error) {
	text, err := conn.Do(ctx, "SHARD", "LIST").Text()
	switch {
	case rediserr.KindOf(err).Denied():
		return report, fmt.Errorf("the cluster is sharded, so the user needs +shard|list: %w", err)
	case err != nil:
		return report, fmt.Errorf("asking for the shards: %w", err)
	}
	return report, json.Unmarshal([]byte(text), &report)
}

// route returns the options of the first node that answers as a member of the shard. The operator's address is checked
// like any other, because it may be that of a load balancer in front of all shards.
func (c Cluster) route(ctx context.Context, shard sharding.ShardReport, isGiven bool) (redis.Options, error) {
	var candidates []redis.Options
	for _, member := range shard.Members {
		o := source.OptionsAt(c.given, member.Addr)
		if member.Leads {
			candidates = slices.Insert(candidates, 0, o)
		} else {
			candidates = append(candidates, o)
		}
	}
	if isGiven {
		candidates = slices.Insert(candidates, 0, c.given)
	}
	failure := errors.New("it has no members")
	for i, o := range candidates {
		client, disconnect := source.Connect(ctx, o)
		err := c.checkMember(ctx, client, shard.Name)
		disconnect()
		if err == nil {
			return o, nil
		}
		if i == 0 {
			failure = fmt.Errorf("%s: %w", o.Addr, err)
		}
	}
	return redis.Options{}, failure
}

// checkMember fails unless conn leads to the named shard of this cluster.
func (c Cluster) checkMember(ctx context.Context, conn Conn, name string) error {
	report, err := askReport(ctx, conn)
	if err == nil && (report.Cluster != c.id || report.SeenBy != name) {
		return errors.New("the address leads to another shard or cluster")
	}
	return err
}

// IsSharded reports whether the cluster has shards, if only one.
func (c Cluster) IsSharded() bool { return len(c.Shards) > 0 }

// SlotsWarning is for an import. It names the shards that would get no key, or is empty.
func (c Cluster) SlotsWarning() string {
	var names []string
	for _, shard := range c.Shards {
		if shard.Slots.IsEmpty() {
			names = append(names, shard.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "these shards have no slots, and so get no keys: " + strings.Join(names, ", ") + ". To use them, first run tenure shard rebalance"
}

// CheckStill fails if slots are being moved.
func (c Cluster) CheckStill() error {
	for _, shard := range c.Shards {
		if shard.Move != nil {
			return fmt.Errorf("slots are moving from shard %s to %s. Try again when tenure shard list shows no move", shard.Name, shard.Move.To)
		}
	}
	return c.checkPartition()
}

// checkPartition fails unless each slot has exactly one owner. The shards answer one by one, so a slot that changed
// hands meanwhile can have two, or none.
func (c Cluster) checkPartition() error {
	var owned slots.Set
	count := 0
	for _, shard := range c.Shards {
		owned, count = owned.Union(shard.Slots), count+shard.Slots.Len()
	}
	if c.IsSharded() && (owned != slots.All() || count != slots.Count) {
		return ErrMoved
	}
	return nil
}

// Confirm fails with [ErrMoved] unless the cluster still has the same shards, and no slot has moved, even there and back.
func (c Cluster) Confirm(ctx context.Context) error {
	if !c.IsSharded() {
		return nil
	}
	client, disconnect := source.Connect(ctx, c.given)
	defer disconnect()
	report, err := list(ctx, client)
	same := func(now sharding.ShardReport, then Shard) bool {
		return now.Name == then.Name && now.Slots == then.Slots && now.Epoch == then.Epoch
	}
	if err == nil && !slices.EqualFunc(report.Shards, c.Shards, same) {
		return ErrMoved
	}
	return err
}
