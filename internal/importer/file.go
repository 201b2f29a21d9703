package importer

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/rdbload"
)

const (
	// fileBuffer is how much of a file is read at once.
	fileBuffer = 256 << 10
	// stagingBytes and stagingArgs are enough for what stagingKey.add adds to a command: EXISTS, EXPIRE and its own name.
	stagingBytes, stagingArgs = 136, 5
)

// A FileSummary describes a sound file.
type FileSummary struct {
	rdbload.Info
	Keys      int64
	Databases []int // those that have keys to be copied
}

// CheckFile reads a whole file, and fails if it is cut, damaged or foreign.
func (p *Plan) CheckFile(file io.Reader) (FileSummary, error) {
	var counter keyCounter
	options := p.FileOptions()
	options.MeasureOnly = true
	info, err := rdbload.Load(bufio.NewReaderSize(file, fileBuffer), options, &counter)
	summary := FileSummary{Info: info, Keys: counter.keys}
	for db, used := range counter.used {
		if used {
			summary.Databases = append(summary.Databases, db)
		}
	}
	return summary, err
}

// CheckPoliciesFor is [Plan.CheckPolicies] for a file. It also adds the warnings about the file itself.
func (p *Plan) CheckPoliciesFor(file FileSummary) error {
	p.Warnings = append(p.Warnings, file.Warnings()...)
	return p.checkPolicies(file.Databases)
}

// FileOptions returns the options with which the import reads a file.
func (p *Plan) FileOptions() rdbload.Options {
	l := p.target.limits
	return rdbload.Options{
		Limits:    rdbload.Limits{String: l.stringSize, Command: max(0, l.commandSize-stagingBytes), Args: max(0, l.args-stagingArgs)},
		ExpiredAt: p.targetTime(), WholeInput: true,
	}
}

// targetTime returns the target's time in Unix milliseconds, as well as it is known.
func (p *Plan) targetTime() int64 { return time.Now().Add(p.target.clock.offset).UnixMilli() }

// FileTotals count what became of a file's keys and libraries. The keys that had expired count as Vanished.
type FileTotals struct {
	Totals
	Libraries int // that were copied
	Refused   []RefusedLibrary
}

// RunFile copies a file that has been checked. It stops at the first failure of the target, but not at a key or a library that cannot
// be copied. The totals are valid even if it returns an error.
func (p *Plan) RunFile(ctx context.Context, file io.Reader, observer Observer) (FileTotals, error) {
	evicted, err := p.evictedKeys(ctx)
	if err != nil {
		return FileTotals{}, err
	}
	group, copying := errgroup.WithContext(ctx)
	group.SetLimit(1 + workers) // one more to read the file
	c := &fileCopier{plan: p, ctx: copying, workers: group, tally: &tally{observer: observer}, shards: make([]fileShard, len(p.shards))}
	group.Go(func() error {
		defer c.key.discard(copying)
		if _, err := rdbload.Load(bufio.NewReaderSize(file, fileBuffer), p.FileOptions(), c); err != nil {
			return err
		}
		for i := range c.shards {
			c.flush(&c.shards[i].batch)
		}
		return nil
	})
	err = group.Wait() // which ends the context, and so closes the clients
	c.totals.Totals = c.tally.totals
	if err != nil {
		return c.totals, err
	}
	return c.totals, p.confirmTarget(ctx, evicted)
}

// confirmTarget fails if the target may lack what it has been sent.
func (p *Plan) confirmTarget(ctx context.Context, evicted int64) error {
	err := p.askShards(ctx, func(shard targetShard, client *redis.Client) error {
		return shard.identity.confirm(client.InfoMap(ctx))
	})
	if err != nil {
		return err
	}
	return p.checkNothingEvicted(ctx, evicted)
}

// A keyCounter is the [rdbload.Sink] of [Plan.CheckFile].
type keyCounter struct {
	keys int64
	used [databases]bool
}

func (*keyCounter) Library(rdbload.Library) error { return nil }
func (*keyCounter) Begin(*rdbload.Key) error      { return nil }
func (*keyCounter) Command(rdbload.Command) error { return nil }

func (c *keyCounter) End(k *rdbload.Key) error {
	c.keys++
	if k.Refusal == nil && !k.Expired {
		c.used[k.DB] = true
	}
	return nil
}
