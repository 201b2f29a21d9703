// Package tracking knows which of a node's clients cache which keys, and tells them when
// those change.
//
// Two rules keep a cache correct. First, a connection calls [Client.Track] before its read goes
// to the node, so every change that the read does not see brings an invalidation. Second, it sends
// that invalidation only after the read's reply, as a client cannot evict what it has yet to get.
//
// Changes come from the goroutine that applies the log. So nothing here does I/O, and a
// client's goroutine holds the lock for one key at a time.
package tracking

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// Limits bound the keys in a Table. A key counts once for each client that tracks it.
// Beyond any limit, keys are invalidated at random.
type Limits struct {
	Items  int
	Bytes  int   // of the names
	Memory int64 // of the names and the table together
}

// DefaultLimits returns the limits for a node that can spare that much memory.
func DefaultLimits(memory int64) Limits {
	return Limits{Items: 1_000_000, Bytes: 128 << 20, Memory: memory}
}

// itemMemory is about what a key takes for each client that tracks it, beside its name.
const itemMemory = 160

// A Table holds what the clients of one node track. It is a session.Tracker, and is safe for
// concurrent use.
type Table struct {
	limits    Limits
	onUse     func(used bool)
	overflows atomic.Int64

	mu           sync.Mutex
	clients      map[*Client]struct{}
	keys         map[string]*trackedKey
	items, bytes int
	memory       budget.Gauge
	prefixes     prefixIndex
}

// A trackedKey is a key, and the clients that may have it in their caches.
type trackedKey struct {
	name    string
	readers []*Client
}

// NewTable returns an empty Table, which charges its keys to account. It calls onUse, with its
// lock held, when the first client comes and when the last leaves.
func NewTable(limits Limits, account *budget.Account, onUse func(used bool)) *Table {
	return &Table{
		limits: limits, onUse: onUse, memory: account.Gauge(budget.State),
		clients: map[*Client]struct{}{}, keys: map[string]*trackedKey{},
	}
}

// Invalidate tells the clients concerned what the entry at index changed.
func (t *Table) Invalidate(index uint64, changes events.Changes) {
	if changes.All {
		t.Flush()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, change := range changes.Keys {
		if k := t.keys[change.Key]; k != nil {
			// A client that gets no invalidation stays a reader. Its pipeline may have read the key
			// after its own write, and that read was registered before both.
			t.invalidateKey(k, func(c *Client) bool { return index > c.keys[k] && !c.ignores(change) })
		}
	}
	t.prefixes.broadcast(changes.Keys)
}

// Flush tells every client to empty its cache.
func (t *Table) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keys, t.items, t.bytes = map[string]*trackedKey{}, 0, 0
	t.memory.Set(0)
	everything := newInvalidation(nil)
	for c := range t.clients {
		c.keys = map[*trackedKey]uint64{}
		c.post(everything)
	}
}

// Stats are the figures of a Table.
type Stats struct {
	Clients, Keys, Items, Prefixes int
	// Overflows counts the clients that were dropped for reading too slowly.
	Overflows int64
}

// Stats returns the current figures.
func (t *Table) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Stats{len(t.clients), len(t.keys), t.items, t.prefixes.count, t.overflows.Load()}
}

// The caller of the methods below holds t.mu.

// invalidateKey posts an invalidation to those of a key's readers that are concerned, which then
// no longer track the key.
func (t *Table) invalidateKey(k *trackedKey, concerned func(*Client) bool) {
	invalidation := newInvalidation([]string{k.name})
	t.release(k, func(c *Client) bool {
		told := concerned(c)
		if told {
			c.post(invalidation)
		}
		return told
	})
}

// release removes some of a key's readers.
func (t *Table) release(k *trackedKey, leaves func(*Client) bool) {
	k.readers = slices.DeleteFunc(k.readers, func(c *Client) bool {
		gone := leaves(c)
		if gone {
			c.forget(k)
			t.items--
			t.bytes -= len(k.name)
		}
		return gone
	})
	if len(k.readers) == 0 {
		delete(t.keys, k.name)
	}
	t.memory.Set(t.size())
}

func (t *Table) size() int { return t.bytes + itemMemory*t.items }

// makeRoom invalidates keys until the table is within its limits. They are chosen at random,
// because that is where the iteration of a map begins.
func (t *Table) makeRoom() {
	for t.items > t.limits.Items || t.bytes > t.limits.Bytes || int64(t.size()) > t.limits.Memory {
		for _, k := range t.keys {
			t.invalidateKey(k, func(*Client) bool { return true })
			break
		}
	}
	t.memory.Set(t.size())
}
