package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

const (
	// fedPrefix is that of the policy with the feed.
	fedPrefix = "fed:"
	maxFedTTL = 60 * time.Millisecond
)

// A feed is the workload of expiries that pass between shards. Unique keys expire in every shard's home and in slots
// that move, while the feed's own slot moves too. Each must be in the feed once, and those of a home in the order of
// their deadlines. Workers that follow the feed must see just that.
type feed struct {
	fleet  *fleet
	prefix string
	homes  []string

	mu      sync.Mutex
	sets    writes // by key
	lastSet time.Time
	workers []*[]expiry // what each has read
	entries []expiry    // at the end
}

// An expiry is an entry of the feed.
type expiry struct {
	id, key  string
	deadline int64
}

func newFeed(f *fleet, round string) *feed {
	w := &feed{fleet: f, prefix: fedPrefix + round, sets: writes{}}
	for _, c := range f.shards {
		w.homes = append(w.homes, c.home())
	}
	return w
}

func (w *feed) newClients() []func(*client) {
	seen := new([]expiry)
	w.workers = append(w.workers, seen)
	return []func(*client){w.set, func(c *client) { readFeed(c, seen) }}
}

func (w *feed) set(c *client) {
	key := fmt.Sprint(w.prefix, pick(c.random, slices.Concat(w.homes, fedTags)...), c.random.Uint64())
	a := c.pipeline([]string{"SET", key, "v", "PX", fmt.Sprint(1 + c.random.Int64N(maxFedTTL.Milliseconds()))})[0]
	if a.outcome == history.Done && a.reply.IsError() {
		c.violate(legalHistory, "SET %s: %s", key, a.reply.Text)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sets[key], w.lastSet = a.outcome, a.at
}

// readFeed waits for the entries after those that a worker has seen.
func readFeed(c *client, seen *[]expiry) {
	var last string
	if len(*seen) > 0 {
		last = (*seen)[len(*seen)-1].id
	}
	a := c.block("XREAD", "BLOCK", "100", "STREAMS", feedTag, cmp.Or(last, "0"))
	switch {
	case a.outcome != history.Done:
	case a.reply.IsError():
		c.violate(legalHistory, "XREAD: %s", a.reply.Text)
	case len(a.reply.Items) > 0:
		*seen = append(*seen, parseExpiries(a.reply.Items[1])...)
	}
}

func parseExpiries(entries reply.Value) (expiries []expiry) {
	for _, entry := range entries.Items {
		fields := map[string]string{}
		items := entry.Items[1].Items
		if entry.Items[1].Kind == reply.KindPacked {
			items = slices.Collect(entry.Items[1].Unpack())
		}
		for pair := range slices.Chunk(items, 2) {
			fields[pair[0].Text] = pair[1].Text
		}
		deadline, _ := strconv.ParseInt(fields["deadline"], 10, 64)
		expiries = append(expiries, expiry{entry.Items[0].Text, fields["key"], deadline})
	}
	return expiries
}

// readAll waits until every key has expired, and every outbox is empty.
func (w *feed) readAll(readers []*client) error {
	time.Sleep(time.Until(w.lastSet.Add(2 * maxFedTTL))) // which leaves time to delete it, by a clock that is behind
	err := w.fleet.shards[0].members()[0].operateShards(checkOutboxesEmpty)
	if err != nil {
		return err
	}
	entries, err := readers[0].read("XRANGE", feedTag, "-", "+")
	w.entries = parseExpiries(entries)
	return err
}

func checkOutboxesEmpty(ctx context.Context, o *sharding.Operator) error {
	report, err := o.List(ctx)
	for _, s := range report.Shards {
		if s.Unreachable != "" || s.HeldExpiries > 0 {
			return fmt.Errorf("shard %s holds %d expiries %s", s.Name, s.HeldExpiries, s.Unreachable)
		}
	}
	return err
}

func (w *feed) check(string) error {
	var keys []string
	latest := map[slots.Slot]expiry{}
	homes := slotsOf(w.homes...)
	for _, e := range w.entries {
		if strings.HasPrefix(e.key, w.prefix) { // a write that was lost in the last round may have landed in this one
			keys = append(keys, e.key)
		}
		slot := slots.Of(e.key)
		if homes.Has(slot) && e.deadline < latest[slot].deadline {
			return fmt.Errorf("the feed has %v after %v, from the same shard", e, latest[slot])
		}
		latest[slot] = e
	}
	lost, err := w.sets.missing(keys)
	if err != nil {
		return fmt.Errorf("in the feed, %w", err)
	}
	if len(lost) > 0 {
		return fmt.Errorf("the feed lacks %q", lost)
	}
	for _, seen := range w.workers {
		if len(*seen) > len(w.entries) || !slices.Equal(*seen, w.entries[:len(*seen)]) {
			return fmt.Errorf("a worker read %v from the feed %v", *seen, w.entries)
		}
	}
	return nil
}
