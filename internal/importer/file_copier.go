package importer

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/rdbload"
)

// A fileCopier is the [rdbload.Sink] that writes a file's keys to the target. It gathers the keys that fit in a page into
// batches, which workers write while it reads on. It builds a larger key itself, through a staging key.
type fileCopier struct {
	plan    *Plan
	ctx     context.Context //nolint:containedctx // a Sink's methods take none
	workers *errgroup.Group
	tally   *tally
	totals  FileTotals
	shards  []fileShard // one for each of the plan's

	key   fileKey
	batch *fileBatch // that of the key's shard
}

// A fileShard is what a fileCopier keeps for one shard of the target.
type fileShard struct {
	copiers [databases]*copier // each is made for its database's first key
	batch   fileBatch
}

// A fileBatch is small keys of one database and one shard, each with the transaction that replaces it.
type fileBatch struct {
	to           *copier
	keys         []*keyCopy
	replacements []transaction
	bytes        int
}

func (c *fileCopier) Library(l rdbload.Library) error {
	if l.Refusal != nil {
		c.totals.Refused = append(c.totals.Refused, RefusedLibrary{l.Name, l.Refusal.Error()})
		return nil //nolint:nilerr // the import goes on without it
	}
	copied, refused, err := c.plan.CopyLibraries(c.ctx, Libraries{l.Name: l.Source})
	c.totals.Libraries += copied
	c.totals.Refused = append(c.totals.Refused, refused...)
	return err
}

func (c *fileCopier) Begin(k *rdbload.Key) error {
	shard := c.plan.ShardOf(k.Name)
	c.key, c.batch = fileKey{Key: k}, &c.shards[shard].batch
	if k.DB < databases {
		c.key.to = c.copierOf(shard, k.DB)
	}
	if c.plan.IsFeed(k.DB, k.Name) {
		c.key.err = errFeed
	}
	return c.ctx.Err()
}

func (c *fileCopier) copierOf(shard, db int) *copier {
	copiers := &c.shards[shard].copiers
	if copiers[db] == nil {
		copiers[db] = c.plan.newCopier(c.ctx, c.plan.shards[shard], db, c.tally)
	}
	return copiers[db]
}

func (c *fileCopier) Command(args rdbload.Command) error {
	k := &c.key
	// The deadline is left to the swap, so that it does not replace the staging key's TTL.
	if k.err != nil || k.Refusal != nil || args[0] == "PEXPIREAT" {
		return nil //nolint:nilerr // End reports the key
	}
	if k.bytes >= pageBytes {
		if err := k.stage(c.ctx); err != nil {
			return err
		}
	}
	k.page = append(k.page, command(slices.Clone(args)))
	k.bytes += args.Size() + len(args)*stringOverhead
	return nil
}

func (c *fileCopier) End(*rdbload.Key) error {
	k := &c.key
	defer k.discard(c.ctx)
	switch {
	case k.Expired:
		k.err = errVanished
	case k.Refusal != nil:
		k.err = skipError(k.Refusal.Error())
	case k.err != nil:
	case k.staged == nil && c.addToBatch():
		return nil
	default:
		if err := k.commit(c.ctx, c.plan.targetTime); err != nil {
			return err
		}
	}
	if k.err == nil {
		c.tally.copied(1)
	}
	(&copier{db: k.DB, tally: c.tally}).recordFailures([]*keyCopy{{name: k.Name, err: k.err, omitted: k.Omitted}})
	return nil
}

// addToBatch reports whether the key can be replaced in one transaction.
func (c *fileCopier) addToBatch() bool {
	k, b := &c.key, c.batch
	tx, of := k.page, fileString
	if k.Kind != rdb.KindString {
		tx, of = append(transaction{{"DEL", k.Name}}, tx...), fileCollection
		if k.Deadline != 0 {
			tx = append(tx, command{"PEXPIREAT", k.Name, decimal(k.Deadline)})
		}
	}
	if k.to.target.limits.check(tx) != nil {
		return false
	}
	if b.to != k.to {
		c.flush(b)
	}
	b.to = k.to
	b.keys = append(b.keys, &keyCopy{name: k.Name, dataType: of, omitted: k.Omitted})
	b.replacements = append(b.replacements, tx)
	b.bytes += max(k.bytes, int(k.Bytes)) // a payload of RESTORE may be compressed
	if len(b.keys) == pageNames || b.bytes >= pageBytes {
		c.flush(b)
	}
	return true
}

// flush gives a batch to a worker. It waits until one is free.
func (c *fileCopier) flush(b *fileBatch) {
	full := *b
	*b = fileBatch{}
	if len(full.keys) > 0 {
		c.workers.Go(func() error { return full.write(c.ctx) })
	}
}

func (b fileBatch) write(ctx context.Context) error {
	err := b.to.target.spareProtected(ctx, b.keys)
	if err == nil {
		keys, replacements := make([]*keyCopy, 0, len(b.keys)), b.replacements[:0]
		for i, k := range b.keys {
			if k.err == nil {
				keys, replacements = append(keys, k), append(replacements, b.replacements[i])
			}
		}
		err = b.to.replace(ctx, keys, replacements)
	}
	if err != nil {
		return fmt.Errorf("db %d: %w", b.to.db, err)
	}
	b.to.recordFailures(b.keys)
	return nil
}
