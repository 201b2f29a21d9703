package importer

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/slots"
	origin "github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/topology"
)

// A targetShard is one shard of the target, or all of a target that is not sharded. It then has no name and no slots.
type targetShard struct {
	origin.Master
	identity identity
}

func (s targetShard) isShard() bool { return s.Slots != nil }

// named puts the name of the shard, if it has one, in front of an error.
func (s targetShard) named(err error) error { return topology.Blame(s.Name, err) }

// blame says that an error, which may be nil, is the shard's.
func (s targetShard) blame(err error) error {
	if err == nil {
		return nil
	}
	return targetError(s.named(err))
}

// examineShards finds the shards of the target, whose node has been examined. given are the options of client.
func (p *Plan) examineShards(ctx context.Context, client *redis.Client, given redis.Options) (err error) {
	p.cluster, err = topology.Find(ctx, client, given)
	if err != nil {
		return err
	}
	if !p.IsSharded() {
		p.shards = []targetShard{{origin.Master{Options: p.to}, p.target.identity}}
	}
	for _, shard := range p.cluster.Shards {
		client := connect(ctx, shard.Options, 0)
		facts, err := examineTarget(ctx, client)
		client.Close()
		if err != nil {
			return shard.Blame(err)
		}
		p.target.limits = p.target.limits.lowest(facts.limits)
		server := origin.Master{Name: shard.Name, Options: facts.identity.pin(shard.Options), Slots: &shard.Slots}
		p.shards = append(p.shards, targetShard{server, facts.identity})
	}
	if warning := p.cluster.SlotsWarning(); warning != "" {
		p.Warnings = append(p.Warnings, warning)
	}
	return p.cluster.CheckStill()
}

// confirmShards fails if a slot of the target has moved. A scan of the target may then have missed keys.
func (p *Plan) confirmShards(ctx context.Context) error {
	if err := p.cluster.Confirm(ctx); err != nil {
		return targetError(err)
	}
	return nil
}

// IsSharded reports whether the target is.
func (p *Plan) IsSharded() bool { return p.cluster.IsSharded() }

// ShardNames returns those of the target's shards. A target that is not sharded has one, which is empty.
func (p *Plan) ShardNames() (names []string) {
	for _, shard := range p.shards {
		names = append(names, shard.Name)
	}
	return names
}

// ShardOf returns the place of a key's shard among the [Plan.ShardNames].
func (p *Plan) ShardOf(key string) int {
	if len(p.shards) == 1 {
		return 0
	}
	slot := slots.Of(key)
	return slices.IndexFunc(p.shards, func(s targetShard) bool { return s.Slots.Has(slot) })
}

// byShard yields the place of each shard that has some of the keys, with their names.
func (p *Plan) byShard(names []string) iter.Seq2[int, []string] {
	shares := make([][]string, len(p.shards))
	for _, name := range names {
		shard := p.ShardOf(name)
		shares[shard] = append(shares[shard], name)
	}
	return func(yield func(int, []string) bool) {
		for shard, share := range shares {
			if len(share) > 0 && !yield(shard, share) {
				return
			}
		}
	}
}

// AskShards calls ask with a client of each shard in turn, until it fails.
func (p *Plan) AskShards(ctx context.Context, ask func(*redis.Client) error) error {
	return p.askShards(ctx, func(_ targetShard, client *redis.Client) error { return ask(client) })
}

func (p *Plan) askShards(ctx context.Context, ask func(targetShard, *redis.Client) error) error {
	clients := p.connectShards(ctx, 0)
	defer closeAll(clients)
	for i, shard := range p.shards {
		if err := ask(shard, clients[i]); err != nil {
			return shard.blame(err)
		}
	}
	return nil
}

// connectShards returns a client of each shard, for one database.
func (p *Plan) connectShards(ctx context.Context, db int) (clients []*redis.Client) {
	for _, shard := range p.shards {
		clients = append(clients, connect(ctx, shard.Options, db))
	}
	return clients
}

func closeAll(clients []*redis.Client) {
	for _, client := range clients {
		client.Close()
	}
}

// databasesOf returns how many databases a Tenure cluster has.
func databasesOf(isSharded bool) int {
	if isSharded {
		return 1
	}
	return databases
}

func (p *Plan) databases() int { return databasesOf(p.IsSharded()) }

// CheckDatabases fails if the target is sharded, and any database but 0 would be written.
func CheckDatabases(written []int, sharded bool) error {
	other := slices.IndexFunc(written, func(db int) bool { return db != 0 })
	if other < 0 || !sharded {
		return nil
	}
	return fmt.Errorf("the source has keys in database %d, and the target is sharded, so it has only database 0. "+
		"MOVE those keys to database 0 or delete them, in the source or in a copy of it, or import into a cluster without shards", written[other])
}
