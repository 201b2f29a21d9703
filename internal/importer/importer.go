package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/replid"
	origin "github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/topology"
)

// workers is how many pages of names are copied at once, so that reading overlaps with writing.
const workers = 4

// A Plan is an import whose source and target have been examined.
type Plan struct {
	Source *Dataset // nil for the import of a file
	// Warnings are for the operator. They do not prevent the import.
	Warnings []string

	to       redis.Options // lead to the node that the operator named
	target   targetFacts   // are that node's, but have the lowest limits of any shard
	cluster  topology.Cluster
	shards   []targetShard // has one element if the target is not sharded
	policies [databases]policies
}

// Examine examines the masters that finder has found, and the target. It writes to none of them.
func Examine(ctx context.Context, finder *origin.Finder, from origin.Layout, to redis.Options) (*Plan, error) {
	source, err := examineDataset(ctx, from.Masters, sourceError)
	if err != nil {
		return nil, err
	}
	if from.Kind != origin.Standalone {
		source.confirmLayout = func(ctx context.Context) error { return source.confirmMasters(ctx, finder) }
	}
	p, err := ExamineWithoutSource(ctx, to)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.shards, func(s targetShard) bool { return s.identity == source.masters[0].identity }) {
		return nil, errors.New("the source and the target are the same Tenure cluster")
	}
	p.Source = source
	if source.isStale() {
		p.Warnings = append(p.Warnings, "the source is a replica that is not in step with its primary: its data may be old or incomplete")
	}
	for _, m := range source.masters {
		if warning, differ := compareClocks(m.clock, p.target.clock); differ {
			p.Warnings = append(p.Warnings, warning)
			break
		}
	}
	return p, nil
}

// ExamineWithoutSource examines only the target, for the import of a file. It does not write to it.
func ExamineWithoutSource(ctx context.Context, to redis.Options) (*Plan, error) {
	client := connect(ctx, to, 0)
	defer client.Close()
	target, err := examineTarget(ctx, client)
	if err != nil {
		return nil, targetError(err)
	}
	p := &Plan{to: target.identity.pin(to), target: target}
	if err := p.examineShards(ctx, client, to); err != nil {
		return nil, targetError(err)
	}
	for db := range p.databases() {
		client := connect(ctx, p.to, db)
		p.policies[db], err = readPolicies(ctx, client)
		client.Close()
		if err != nil {
			return nil, targetError(fmt.Errorf("db %d: %w", db, err))
		}
	}
	return p, nil
}

// CheckNotCircular fails if the source is a replica of the target. Its values are older than the target's, so
// to copy them would undo clients' writes.
func (p *Plan) CheckNotCircular() error {
	isReplicated := func(s targetShard) bool { return replid.IsOf(p.Source.masters[0].replID, s.identity.cluster) }
	if slices.ContainsFunc(p.shards, isReplicated) {
		return errors.New("the source is a replica of the target, so an import would undo the target's latest writes. To import it anyway, run REPLICAOF NO ONE on it first")
	}
	return nil
}

// CheckPolicies warns of the target's policies that change deadlines, and refuses those that would harm
// the import. It also refuses a source with databases that a sharded target lacks. Call it before [Plan.Run].
func (p *Plan) CheckPolicies() error { return p.checkPolicies(p.Source.Databases()) }

func (p *Plan) checkPolicies(written []int) error {
	if err := CheckDatabases(written, p.IsSharded()); err != nil {
		return err
	}
	for _, db := range written {
		if db >= databases {
			break
		}
		if p.policies[db].changeDeadlines() {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the target's db %d has DEFAULT, MAX, IDLE or LIFETIME policies: keys that they match may get an earlier deadline than they have now", db))
		}
		if err := p.policies[db].checkStaging(); err != nil {
			return targetError(fmt.Errorf("db %d: %w", db, err))
		}
	}
	return nil
}

// ExamineTarget returns the target's data as it is now, for reading.
func (p *Plan) ExamineTarget(ctx context.Context) (*Dataset, error) {
	var servers []origin.Master
	for _, shard := range p.shards {
		servers = append(servers, shard.Master)
	}
	target, err := examineDataset(ctx, servers, targetError)
	if err != nil {
		return nil, err
	}
	target.confirmLayout = p.confirmShards
	return target, nil
}

// TargetID returns the ID of the target cluster.
func (p *Plan) TargetID() string { return p.target.identity.cluster }

// IsFeed reports whether a key of the target is an expiry feed.
func (p *Plan) IsFeed(db int, key string) bool { return db < databases && p.policies[db].isFeed(key) }

// Run copies every database. It stops at the first failure of either server, but not at a key that
// cannot be copied. The totals are valid even if it returns an error.
func (p *Plan) Run(ctx context.Context, observer Observer) (Totals, error) {
	tally := &tally{observer: observer}
	evicted, err := p.evictedKeys(ctx)
	if err != nil {
		return tally.totals, err
	}
	for _, m := range p.Source.masters {
		for _, db := range m.databases {
			if err := p.copyDatabase(ctx, m, db, tally); err != nil {
				return tally.totals, fmt.Errorf("db %d: %w", db, err)
			}
		}
	}
	if err := p.Source.Confirm(ctx); err != nil {
		return tally.totals, err
	}
	return tally.totals, p.checkNothingEvicted(ctx, evicted)
}

// newCopier returns a copier to one database of a shard. It has no source yet. Its client is closed when ctx ends.
func (p *Plan) newCopier(ctx context.Context, shard targetShard, db int, tally *tally) *copier {
	t := target{targetShard: shard, client: connect(ctx, shard.Options, db), db: db, limits: p.target.limits}
	if db < databases {
		t.policies = p.policies[db]
	}
	return &copier{db: db, target: t, tally: tally}
}

func (p *Plan) copyDatabase(ctx context.Context, m *master, db int, tally *tally) error {
	from := m.open(ctx, db, dataTypes(m.features, p.target.limits))
	defer from.client.Close()
	copiers := make([]*copier, len(p.shards))
	for i, shard := range p.shards {
		copiers[i] = p.newCopier(ctx, shard, db, tally)
		copiers[i].source = from
		defer copiers[i].target.client.Close()
	}
	err := from.scanConcurrently(ctx, func(ctx context.Context, names []string) error {
		for shard, share := range p.byShard(names) {
			if err := copiers[shard].copyKeys(ctx, share); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A proxy may have kept the connections open while the server behind it changed.
	if err := m.identity.confirm(from.client.InfoMap(ctx)); err != nil {
		return sourceError(err)
	}
	for _, c := range copiers {
		if err := c.target.identity.confirm(c.target.client.InfoMap(ctx)); err != nil {
			return c.target.blame(err)
		}
	}
	return nil
}
