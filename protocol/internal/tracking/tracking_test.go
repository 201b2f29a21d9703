package tracking

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// quick is a connection that keeps up.
type quick struct{}

func (quick) Unsent() int              { return 0 }
func (quick) Sever(error)              {}
func (quick) Dropped() bool            { return false }
func (quick) Account() *budget.Account { return account() }

const plenty = 1 << 40

func account() *budget.Account { return budget.NewPool(plenty).Common() }

func newClient(t rapid.TB, table *Table, conn uint64, o Options) *Client {
	t.Helper()
	c := table.NewClient(conn, table.NewInbox(int64(conn), quick{}))
	if err := c.Configure(o); err != nil {
		t.Fatal(err)
	}
	return c
}

// A cache has the index as of which it holds each key.
type cache struct {
	*Client
	held map[string]uint64
}

func (c cache) evict() {
	c.inbox.Drain(func(n *Invalidation) {
		if n.Keys == nil {
			clear(c.held)
		}
		for _, key := range n.Keys {
			delete(c.held, key)
		}
	})
}

func (c cache) mustBeFresh(t *rapid.T, applied []events.Changes) {
	for key, seen := range c.held {
		news := func(change events.Change) bool { return change.Key == key && (!c.noLoop || change.By != c.conn) }
		for i := int(seen) + 1; i < len(applied); i++ {
			if applied[i].All || slices.ContainsFunc(applied[i].Keys, news) {
				t.Fatalf("client %d holds %q as of %d, which %d changed", c.conn, key, seen, i)
			}
		}
	}
}

// The leader answers reads at any index that is committed, while the table lags behind.
func TestNoCacheHoldsWhatTheNodeKnowsToBeOld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := Limits{Items: rapid.IntRange(1, 8).Draw(t, "items"), Bytes: rapid.IntRange(1, 16).Draw(t, "bytes"), Memory: plenty}
		table := NewTable(limits, account(), func(bool) {})
		keys := rapid.SampledFrom([]string{"", "a", "ab", "abc", "b"})
		var caches []cache
		for i, o := range []Options{{}, {}, {NoLoop: true}, {Prefixes: []string{""}}, {Prefixes: []string{"ab", "b"}, NoLoop: true}} {
			caches = append(caches, cache{newClient(t, table, uint64(i+1), o), map[string]uint64{}})
		}
		log, applied := []events.Changes{{}}, uint64(0)
		t.Repeat(map[string]func(*rapid.T){
			"commit": func(t *rapid.T) {
				changes := events.Changes{All: rapid.IntRange(0, 9).Draw(t, "flush") == 9}
				for _, key := range rapid.SliceOfN(keys, 1, 3).Draw(t, "keys") {
					changes.Keys = append(changes.Keys, events.Change{Key: key, By: rapid.Uint64Range(0, 5).Draw(t, "by")})
				}
				log = append(log, changes)
			},
			"apply": func(*rapid.T) {
				if int(applied)+1 < len(log) {
					applied++
					table.Invalidate(applied, log[applied])
				}
			},
			"read": func(t *rapid.T) {
				c, key := caches[rapid.IntRange(0, len(caches)-1).Draw(t, "reader")], keys.Draw(t, "key")
				seen := rapid.Uint64Range(applied, uint64(len(log)-1)).Draw(t, "seen")
				if c.prefixes == nil {
					c.Track(key, seen)
				} else if !c.Follows(key) {
					return
				}
				if _, held := c.held[key]; !held { // or else the reply joins an older one
					c.held[key] = seen
				}
			},
			"": func(t *rapid.T) {
				for _, c := range caches {
					c.evict()
					c.mustBeFresh(t, log[:applied+1])
				}
				if table.items > limits.Items || table.bytes > limits.Bytes {
					t.Fatalf("the table has %d items of %d bytes", table.items, table.bytes)
				}
			},
		})
		for _, c := range caches {
			c.Close()
		}
		if stats := table.Stats(); stats != (Stats{}) || table.bytes != 0 || len(table.prefixes.root.children) != 0 {
			t.Fatalf("without clients, there are %+v and %d bytes", stats, table.bytes)
		}
	})
}

func TestPrefixesOfANodeAreLimited(t *testing.T) {
	table := NewTable(DefaultLimits(plenty), account(), func(bool) {})
	for i := range MaxPrefixes - 1 {
		newClient(t, table, 1, Options{Prefixes: []string{strconv.Itoa(i)}})
	}
	c := table.NewClient(2, table.NewInbox(2, quick{}))
	err := c.Configure(Options{Prefixes: []string{"x", "y"}})
	if stats := table.Stats(); !strings.Contains(fmt.Sprint(err), "at most 10000") || stats.Prefixes != MaxPrefixes-1 || stats.Clients != MaxPrefixes-1 {
		t.Errorf("got %v, and %+v", err, stats)
	}
	if err := c.Configure(Options{Prefixes: []string{"x", "0"}}); err != nil {
		t.Errorf("a prefix that is shared takes no room, but: %v", err)
	}
}

func TestClientLeavesWhileTheLogIsApplied(t *testing.T) {
	const keys = 2000
	for _, flush := range []bool{false, true} {
		table := NewTable(DefaultLimits(plenty), account(), func(bool) {})
		c := newClient(t, table, 1, Options{})
		for i := range keys {
			c.Track(strconv.Itoa(i), 0)
		}
		var leaving sync.WaitGroup
		leaving.Go(c.Close)
		for i := range keys / 2 {
			table.Invalidate(1, events.Changes{Keys: []events.Change{{Key: strconv.Itoa(i)}}, All: flush && i == keys/4})
		}
		if leaving.Wait(); table.Stats() != (Stats{}) {
			t.Errorf("left behind: %+v", table.Stats())
		}
	}
}
