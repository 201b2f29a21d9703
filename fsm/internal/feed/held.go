package feed

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// The entry that a feed gets for an expiry can be far larger than what expired: each of a hash's
// fields repeats its key. So a full feed takes no more entries, and its expiries are held instead, in
// a form that is no larger than the items were. They have left the keyspace, so no command and no
// other deletion has to wait for the feed's workers.

// What a held expiry and its key count for against maxmemory, beyond their bytes. Like the
// keyspace's overheads, they are part of the format.
const heldExpiryOverhead, heldKeyOverhead = 32, 48

// Held is the held expiries of all feeds. The zero Held has none.
type Held struct {
	queues       []*heldQueue // in the order of their feeds
	count, bytes int
}

// An ID is the database and the key of a feed.
type ID struct {
	DB  int
	Key string
}

// A heldQueue has the held expiries of one feed, oldest first.
type heldQueue struct {
	feed     ID
	expiries *btree.Map[uint64, heldExpiry]
	keys     *btree.Map[string, heldKey] // each is stored once, however many of its elements have expired
	bytes    int
}

type heldExpiry struct {
	key    string
	packed string // the rest; see packExpiry
}

type heldKey struct {
	name     string
	expiries int
}

// Len counts the held expiries.
func (h *Held) Len() int { return h.count }

// Bytes returns what they count for against maxmemory.
func (h *Held) Bytes() int { return h.bytes }

func (q *heldQueue) compareTo(id ID) int {
	return cmp.Or(cmp.Compare(q.feed.DB, id.DB), strings.Compare(q.feed.Key, id.Key))
}

func (h *Held) search(id ID) (i int, found bool) {
	return slices.BinarySearchFunc(h.queues, id, (*heldQueue).compareTo)
}

// Has reports whether any expiries are held for a feed.
func (h *Held) Has(id ID) bool {
	_, found := h.search(id)
	return found
}

// Feeds lists the feeds for which any expiries are held.
func (h *Held) Feeds() []ID {
	ids := make([]ID, len(h.queues))
	for i, q := range h.queues {
		ids[i] = q.feed
	}
	return ids
}

// queue returns the queue of a feed, and makes it if need be.
func (h *Held) queue(id ID) *heldQueue {
	i, found := h.search(id)
	if !found {
		id.Key = strings.Clone(id.Key)
		h.queues = slices.Insert(h.queues, i, &heldQueue{id, new(btree.Map[uint64, heldExpiry]), new(btree.Map[string, heldKey]), 0})
	}
	return h.queues[i]
}

// Push holds an expiry, and returns how many its feed then has.
func (h *Held) Push(id ID, e Expiry) int {
	q := h.queue(id)
	h.add(q, h.intern(q, e.Key), string(packExpiry(nil, e)))
	return q.expiries.Len()
}

// intern returns the queue's copy of a key.
func (h *Held) intern(q *heldQueue, name string) heldKey {
	key, found := q.keys.Get(name)
	if !found {
		key.name = strings.Clone(name)
		q.keys.Set(key.name, key)
		h.resize(q, heldKeyOverhead+len(name))
	}
	return key
}

func (h *Held) add(q *heldQueue, key heldKey, packed string) {
	key.expiries++
	q.keys.Set(key.name, key)
	latest, _, _ := q.expiries.Max()
	q.expiries.Load(latest+1, heldExpiry{key.name, packed})
	h.count++
	h.resize(q, heldExpiryOverhead+len(packed))
}

// Pop takes the oldest expiry of a feed that has one.
func (h *Held) Pop(id ID) Expiry {
	q := h.queue(id)
	_, oldest, _ := q.expiries.PopMin()
	h.count--
	h.resize(q, -heldExpiryOverhead-len(oldest.packed))

	key, _ := q.keys.Get(oldest.key)
	key.expiries--
	if key.expiries > 0 {
		q.keys.Set(key.name, key)
	} else {
		q.keys.Delete(key.name)
		h.resize(q, -heldKeyOverhead-len(key.name))
	}
	if q.expiries.Len() == 0 {
		h.Drop(id)
	}
	return oldest.unpack(id)
}

func (held heldExpiry) unpack(feed ID) Expiry {
	e, _ := unpackExpiry(held.packed) // it was checked when it was loaded
	e.DB, e.Key = feed.DB, held.key
	return e
}

// Drop forgets the expiries of a feed that has some.
func (h *Held) Drop(id ID) {
	i, _ := h.search(id)
	h.count, h.bytes = h.count-h.queues[i].expiries.Len(), h.bytes-h.queues[i].bytes
	h.queues = slices.Delete(h.queues, i, i+1)
}

func (h *Held) resize(q *heldQueue, by int) { q.bytes, h.bytes = q.bytes+by, h.bytes+by }

// Fork returns an independent copy, in constant time for each feed.
func (h *Held) Fork() Held {
	fork := Held{count: h.count, bytes: h.bytes}
	for _, q := range h.queues {
		fork.queues = append(fork.queues, &heldQueue{q.feed, q.expiries.Copy(), q.keys.Copy(), q.bytes})
	}
	return fork
}
