package export

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// Under steady expiry some outbox is never empty, and a pause stops the deliveries but not the expiries. So a shard's part has
// its outboxes, and the [Joint] delivers them within the file.

const (
	// outboxDB is where a part has each outbox, as a stream under its feed's key. A shard has no other use for that database.
	// It comes first, so that the outboxes of all parts are known before any feed is copied.
	outboxDB = 1
	// maxOutboxBytes bounds the entries of one part's outboxes, because a Joint holds them in memory.
	maxOutboxBytes = 64 << 20
)

// outboxes writes those that fit, and reports the others.
func (x *exporter) outboxes() error {
	held, room := &x.Settings.Held, maxOutboxBytes
	feeds := held.Feeds()
	if len(feeds) > 0 {
		x.file.Database(outboxDB, len(feeds), 0)
	}
	for _, id := range feeds {
		size, fits := measureOutbox(held, id, room)
		if !fits {
			x.report.add(heldExpiries, id.DB, id.Key)
			continue
		}
		room -= size
		fields := func(yield func([]string) bool) {
			for expiry := range held.All(id) {
				entry, _ := expiry.Fields()
				if !yield(entry) {
					return
				}
			}
		}
		outbox := rdb.Appendix{Fields: rdb.Items[[]string]{Len: held.Count(id), All: fields}, Time: x.Time}
		if err := x.file.Key(id.Key, 0, outbox.Stream()); err != nil {
			return err
		}
	}
	return nil
}

// measureOutbox adds up the bytes of an outbox's entries, unless they exceed room.
func measureOutbox(held *feed.Held, id feed.ID, room int) (size int, fits bool) {
	for expiry := range held.All(id) {
		_, bytes := expiry.Fields()
		size += bytes
		if size > room {
			return 0, false
		}
	}
	return size, true
}

// A courier takes the outboxes of all parts to their feeds in the joint file.
type courier struct {
	time    int64                 // of the new entries, in Unix milliseconds
	waiting map[string][][]string // the fields of the entries, by feed
	// report counts the feeds that no part had, and names those that cannot take their entries.
	report Report
}

// collect reads the outboxes with which a part begins.
func (c *courier) collect(f *partFile) error {
	for !f.ended && f.key.DB == outboxDB {
		reader := outboxReader{entries: c.waiting[f.key.Name]}
		if err := f.file.Value(&reader); err != nil {
			return fmt.Errorf("shard %s: %w", f.shard, err)
		}
		c.waiting[f.key.Name] = reader.entries
		if err := f.advance(); err != nil {
			return err
		}
	}
	return nil
}

// copyKey copies the next key of a part, with any entries that wait for it.
func (c *courier) copyKey(out *rdb.FileWriter, f *partFile) error {
	name := f.key.Name
	if len(c.waiting[name]) == 0 {
		return out.CopyKey(f.file, f.key)
	}
	entries := c.take(name)
	if f.key.Type.Kind() != rdb.KindStream {
		c.report.add(undeliverable, 0, name)
		return out.CopyKey(f.file, f.key)
	}
	if err := out.CopyAndAppend(f.file, f.key, entries); err != nil {
		return fmt.Errorf("the feed %s: %w", displayName(0, name), err)
	}
	return nil
}

// createFeeds follows the last key. It writes the feeds that have yet to get their first entry.
func (c *courier) createFeeds(out *rdb.FileWriter) error {
	for _, name := range slices.Sorted(maps.Keys(c.waiting)) {
		c.report.Keys++
		if err := out.Key(name, 0, c.take(name).Stream()); err != nil {
			return err
		}
	}
	return nil
}

func (c *courier) take(name string) rdb.Appendix {
	entries := c.waiting[name]
	delete(c.waiting, name)
	return rdb.Appendix{Fields: rdb.Items[[]string]{Len: len(entries), All: slices.Values(entries)}, Time: c.time}
}

// An outboxReader visits the stream of an outbox, which has nothing but entries and a header.
type outboxReader struct {
	rdb.Visitor
	entries [][]string
}

func (r *outboxReader) Entry(e rdb.Entry) error {
	r.entries = append(r.entries, slices.Clone(e.Fields))
	return nil
}

func (*outboxReader) StreamHeader(rdb.StreamHeader) error { return nil }
