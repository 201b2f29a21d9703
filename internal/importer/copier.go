package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	// databases is how many databases a Tenure cluster has.
	databases = 16
	// attempts is how many times a key that keeps changing is tried before it is skipped.
	attempts = 4
)

// A copier copies to one database of one shard. Several workers use it at once.
type copier struct {
	db     int
	source source
	target target
	tally  *tally
}

// copyKeys copies the named keys, and records the outcome of each in the tally. It returns an error
// only if a server fails.
func (c *copier) copyKeys(ctx context.Context, names []string) error {
	if c.db >= databases {
		c.skipAll(names, skipError(fmt.Sprintf("Tenure has only databases 0 to %d", databases-1)))
		return nil
	}
	names = c.withoutFeeds(names)
	for attempt := 0; attempt < attempts && len(names) > 0; attempt++ {
		keys, err := c.source.probe(ctx, names, c.target.limits)
		if err != nil {
			return err
		}
		for batch := range batches(keys) {
			if err := c.copyBatch(ctx, batch); err != nil {
				return err
			}
		}
		names = c.recordFailures(keys)
	}
	c.skipAll(names, skipError(fmt.Sprintf("it changed under each of %d attempts to copy it", attempts)))
	return nil
}

const errFeed skipError = "the target has an expiry feed of that name"

// withoutFeeds skips the names that the target uses for expiry feeds, and returns the others. Replacing
// a feed would lose the expiries that it has recorded, and the target refuses most ways of doing so.
func (c *copier) withoutFeeds(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		feed := c.target.policies.isFeed(name)
		if feed {
			c.tally.skipped(c.db, name, errFeed)
		}
		return feed
	})
}

// copyBatch copies keys. If one of them cannot be copied, it leaves the reason in that key's err.
func (c *copier) copyBatch(ctx context.Context, keys []*keyCopy) error {
	if err := c.source.read(ctx, keys); err != nil {
		return err
	}
	if err := c.target.spareProtected(ctx, keys); err != nil {
		return err
	}
	var small, large []*keyCopy
	var replacements []transaction // one for each of small
	for _, k := range keys {
		switch {
		case k.err != nil:
		case !k.done:
			large = append(large, k)
		case len(k.page) == 0: // a collection whose elements are all overdue
			k.err = errVanished
		default:
			tx := replacement(k)
			if c.target.limits.check(tx) == nil {
				small, replacements = append(small, k), append(replacements, tx)
			} else {
				large = append(large, k)
			}
		}
	}
	if err := c.replace(ctx, small, replacements); err != nil {
		return err
	}
	for _, k := range large {
		err := c.copyInPages(ctx, k)
		switch {
		case err == nil:
			c.tally.copied(1)
		case affectsOneKey(err):
			k.err = err
		default:
			return fmt.Errorf("key %.200q: %w", k.name, err)
		}
	}
	for _, k := range keys {
		k.page, k.stream = nil, nil // k itself stays in memory while the worker copies its other batches
	}
	return nil
}

// replace runs each key's replacement, in as few round trips as the target's limits allow.
func (c *copier) replace(ctx context.Context, keys []*keyCopy, replacements []transaction) error {
	for merged, n := range c.target.limits.merge(replacements) {
		replies, err := c.target.runAll(ctx, merged, replacements[:n])
		if err != nil && !isProtected(err) {
			return err
		}
		copied := 0
		for i, k := range keys[:n] {
			own := replies[:len(replacements[i])]
			replies = replies[len(own):]
			switch err := firstError(own, nil); {
			case err == nil:
				copied++
			case isProtected(err):
				k.err = errProtected
			default:
				return c.target.blame(err)
			}
		}
		c.tally.copied(copied)
		keys, replacements = keys[n:], replacements[n:]
	}
	return nil
}

// copyInPages copies a key through a staging key. The first page must have been read already.
func (c *copier) copyInPages(ctx context.Context, k *keyCopy) error {
	staged := newStagingKey(c.target, k.dataType, k.name)
	defer staged.discard(ctx)
	if err := c.target.limits.check(staged.swap(k.name, k.deadline)); err != nil {
		return err
	}
	for k.err == nil {
		if err := staged.add(ctx, k.page); err != nil {
			return err
		}
		if k.done {
			return staged.commit(ctx, k.name, k.deadline)
		}
		if err := c.source.read(ctx, []*keyCopy{k}); err != nil {
			return err
		}
	}
	return k.err
}

// recordFailures records in the tally the keys that were skipped, have vanished, or were copied in part. It returns the names
// of those that changed during the copy, which are to be tried again.
func (c *copier) recordFailures(keys []*keyCopy) (again []string) {
	for _, k := range keys {
		reason, skipped := errors.AsType[skipError](k.err)
		switch {
		case skipped:
			c.tally.skipped(c.db, k.name, reason)
		case errors.Is(k.err, errVanished):
			c.tally.vanished()
		case errors.Is(k.err, errChanged):
			again = append(again, k.name)
		case k.omitted != "":
			c.tally.omitted(c.db, k.name, k.omitted)
		}
	}
	return again
}

func (c *copier) skipAll(names []string, reason skipError) {
	for _, name := range names {
		c.tally.skipped(c.db, name, reason)
	}
}
