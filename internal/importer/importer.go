package importer

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// workers is how many pages of names are copied at once, so that reading overlaps with writing.
const workers = 4

// An Observer is told of an import's progress. Its methods are called one at a time. The import itself
// keeps no list of the skipped keys.
type Observer interface {
	// Advanced reports that this many more keys have been copied or skipped, or have vanished.
	Advanced(keys int)
	// Skipped reports a key that cannot be copied. The target keeps whatever it has under that name.
	Skipped(db int, key, reason string)
	// Omitted reports what the copy of a key lacks. The key counts as copied.
	Omitted(db int, key, what string)
}

// Totals count what became of the keys. A key can count twice, because SCAN may list it twice while
// the source's hash table shrinks.
type Totals struct {
	Copied   int64
	Vanished int64 // expired or deleted between being listed and being read
	Skipped  int64
}

// A Plan is an import whose two servers have been examined.
type Plan struct {
	// Keys is how many keys the source had when it was examined.
	Keys int64
	// Warnings are for the operator. They do not prevent the import.
	Warnings []string

	from, to  redis.Options
	source    sourceFacts
	target    targetFacts
	policies  map[int]policies // by database
	libraries []library        // of the source
}

// Prepare examines the source and the target, and writes to neither.
func Prepare(ctx context.Context, from, to redis.Options) (*Plan, error) {
	sourceClient := connect(ctx, from, 0)
	defer sourceClient.Close()
	targetClient := connect(ctx, to, 0)
	defer targetClient.Close()

	source, err := examineSource(ctx, sourceClient)
	if err != nil {
		return nil, sourceError(err)
	}
	target, err := examineTarget(ctx, targetClient)
	if err != nil {
		return nil, targetError(err)
	}
	if source.identity == target.identity {
		return nil, errors.New("the source and the target are the same Tenure cluster")
	}
	p := &Plan{
		Keys: source.keys, from: source.identity.pin(from), to: target.identity.pin(to),
		source: source, target: target, policies: map[int]policies{},
	}
	if source.stale {
		p.Warnings = append(p.Warnings, "the source is a replica that is not in step with its primary: its data may be old or incomplete")
	}
	if warning, differ := compareClocks(source.clock, target.clock); differ {
		p.Warnings = append(p.Warnings, warning)
	}
	if err := p.spareIdleKeys(ctx); err != nil {
		return nil, sourceError(err)
	}
	if err := p.examineLibraries(ctx, sourceClient); err != nil {
		return nil, sourceError(err)
	}
	for _, db := range source.databases {
		if err := p.examinePolicies(ctx, db); err != nil {
			return nil, targetError(fmt.Errorf("db %d: %w", db, err))
		}
	}
	return p, nil
}

// examinePolicies reads the expiry policies of one of the target's databases. It warns of those that
// change deadlines, and refuses those that would harm the import.
func (p *Plan) examinePolicies(ctx context.Context, db int) error {
	if db >= databases {
		return nil
	}
	client := connect(ctx, p.to, db)
	defer client.Close()
	list, err := readPolicies(ctx, client)
	if err != nil {
		return err
	}
	p.policies[db] = list
	if list.changeDeadlines() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the target's db %d has DEFAULT, MAX, IDLE or LIFETIME policies: keys that they match may get an earlier deadline than they have now", db))
	}
	return list.checkStaging()
}

// Run copies every database. It stops at the first failure of either server, but not at a key that
// cannot be copied. The totals are valid even if it returns an error.
func (p *Plan) Run(ctx context.Context, observer Observer) (Totals, error) {
	tally := &tally{observer: observer}
	evicted, err := p.evictedKeys(ctx)
	if err != nil {
		return tally.totals, targetError(err)
	}
	for _, db := range p.source.databases {
		if err := p.copyDatabase(ctx, db, tally); err != nil {
			return tally.totals, fmt.Errorf("db %d: %w", db, err)
		}
	}
	if err := p.checkNothingEvicted(ctx, evicted); err != nil {
		return tally.totals, targetError(err)
	}
	return tally.totals, nil
}

func (p *Plan) copyDatabase(ctx context.Context, db int, tally *tally) error {
	c := &copier{
		db: db,
		source: source{
			client:        connect(ctx, p.from, db),
			dataTypes:     dataTypes(p.source.features, p.target.limits),
			queueDeadline: p.source.deadlineReader(),
		},
		target: target{client: connect(ctx, p.to, db), options: p.to, db: db, limits: p.target.limits, policies: p.policies[db]},
		tally:  tally,
	}
	defer c.source.client.Close()
	defer c.target.client.Close()

	group, copying := errgroup.WithContext(ctx)
	group.SetLimit(1 + workers) // one more for the scan
	group.Go(func() error {
		return c.source.scan(copying, func(names []string) {
			group.Go(func() error { return c.copyKeys(copying, names) })
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	// A proxy may have kept the connections open while the server behind it changed.
	if err := p.source.identity.confirm(c.source.client.InfoMap(ctx)); err != nil {
		return sourceError(err)
	}
	if err := p.target.identity.confirm(c.target.client.InfoMap(ctx)); err != nil {
		return targetError(err)
	}
	return nil
}

// A tally adds up the outcomes from all the workers, and passes them on to the observer.
type tally struct {
	mu       sync.Mutex
	totals   Totals
	observer Observer
}

func (t *tally) copied(keys int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Copied += int64(keys)
	t.observer.Advanced(keys)
}

func (t *tally) vanished() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Vanished++
	t.observer.Advanced(1)
}

func (t *tally) omitted(db int, key, what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observer.Omitted(db, key, what)
}

func (t *tally) skipped(db int, key string, reason skipError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Skipped++
	t.observer.Skipped(db, key, string(reason))
	t.observer.Advanced(1)
}
