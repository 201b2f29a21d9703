package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	origin "github.com/tenuredb/tenure/internal/source"
)

var errMastersChanged = errors.New("its masters, or their slots, have changed. Try again when it has settled")

// A Dataset is all the data on one side of an import: that of one server, or of the masters of a Redis Cluster
// or of a sharded Tenure cluster.
type Dataset struct {
	masters []*master
	// confirmLayout fails if the masters or their slots have changed. It is nil for a standalone source.
	confirmLayout func(context.Context) error
}

// A master is a server that has been examined. Its options lead only to that server, and renew no key if it
// allows that.
type master struct {
	origin.Master
	sourceFacts
	blame func(error) error
}

// examineDataset passes each error, and those of later reads, through blame.
func examineDataset(ctx context.Context, servers []origin.Master, blame func(error) error) (*Dataset, error) {
	d := &Dataset{}
	for _, server := range servers {
		m := &master{Master: server, blame: blame}
		if len(servers) > 1 {
			m.blame = func(err error) error { return blame(fmt.Errorf("%s: %w", server.Options.Addr, err)) }
		}
		if err := m.examine(ctx); err != nil {
			return nil, m.blame(err)
		}
		d.masters = append(d.masters, m)
	}
	return d, nil
}

func (m *master) examine(ctx context.Context) (err error) {
	client := connect(ctx, m.Options, 0)
	defer client.Close()
	m.sourceFacts, err = examineSource(ctx, client)
	m.Options = m.identity.pin(m.Options)
	if m.noTouch == nil {
		m.Options = withoutTouching(m.Options)
	}
	return err
}

func (m *master) open(ctx context.Context, db int, types map[string]*dataType) source {
	return source{
		client: connect(ctx, m.Options, db), dataTypes: types, queueDeadline: m.deadlineReader(),
		clustered: m.Slots != nil, blame: m.blame,
	}
}

// Confirm fails if a server has been replaced, or a slot has moved, since the dataset was examined. A scan
// may then have missed keys.
func (d *Dataset) Confirm(ctx context.Context) error {
	err := d.AskEach(ctx, func(master int, client *redis.Client) error {
		return d.masters[master].identity.confirm(client.InfoMap(ctx))
	})
	if err != nil || d.confirmLayout == nil {
		return err
	}
	return d.confirmLayout(ctx)
}

// confirmMasters fails if a sentinel or a cluster now names other masters. Any node of a Tenure shard will do,
// so a change of its leader does not count.
func (d *Dataset) confirmMasters(ctx context.Context, finder *origin.Finder) error {
	layout, err := finder.Find(ctx)
	if err != nil {
		return sourceError(err)
	}
	same := func(now origin.Master, then *master) bool {
		return now.Name == then.Name && (then.IsTenure || now.Options.Addr == then.Options.Addr)
	}
	if !slices.EqualFunc(layout.Masters, d.masters, same) {
		return sourceError(errMastersChanged)
	}
	return nil
}

// AskEach calls ask with a client of each master in turn, until it fails.
func (d *Dataset) AskEach(ctx context.Context, ask func(master int, client *redis.Client) error) error {
	for i, m := range d.masters {
		client := connect(ctx, m.Options, 0)
		err := ask(i, client)
		client.Close()
		if err != nil {
			return m.blame(err)
		}
	}
	return nil
}

// Keys returns how many keys there were when the dataset was examined.
func (d *Dataset) Keys() (keys int64) {
	for _, m := range d.masters {
		keys += m.keys
	}
	return keys
}

// Databases returns, in order, the databases that had keys then.
func (d *Dataset) Databases() (numbers []int) {
	for _, m := range d.masters {
		numbers = append(numbers, m.databases...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// IsCluster reports whether the side divides its keys by slots.
func (d *Dataset) IsCluster() bool { return d.masters[0].Slots != nil }

// IsTenure reports whether the dataset is a Tenure cluster's.
func (d *Dataset) IsTenure() bool { return d.masters[0].identity.cluster != "" }

// HasRedis6 reports whether a master is older than Redis 7. Such a server gives only the time that a key has
// left, and does not count the entries that were added to a stream or read by a group.
func (d *Dataset) HasRedis6() bool {
	return slices.ContainsFunc(d.masters, func(m *master) bool { return !m.absoluteDeadlines })
}

// HasPassed reports whether a deadline, in Unix milliseconds, may have passed by the clock of a master.
func (d *Dataset) HasPassed(deadline int64) bool {
	return slices.ContainsFunc(d.masters, func(m *master) bool {
		return time.Now().Add(m.clock.offset+m.clock.margin).UnixMilli() >= deadline
	})
}

func (d *Dataset) isStale() bool {
	return slices.ContainsFunc(d.masters, func(m *master) bool { return m.stale })
}

// CheckPrunable fails if a key's absence from the dataset does not show that the key was deleted.
func (d *Dataset) CheckPrunable() error {
	if d.isStale() {
		return errors.New("the source is a replica that is not in step with its primary, so --prune could remove keys that the primary has")
	}
	return nil
}
