package tracking

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/events"
)

// Options are what a client may change while it tracks.
type Options struct {
	// NoLoop leaves out the invalidations for the client's own writes.
	NoLoop bool
	// Redirect, if not nil, gets the invalidations in place of the client's own inbox.
	Redirect *Inbox
	// Prefixes are added to the client's. It gets an invalidation for every change to a key with
	// one of its prefixes, whether it has read that key or not.
	Prefixes []string
}

// A Client is a connection that tracks. Only one goroutine at a time may use it, except
// for Broken.
type Client struct {
	table  *Table
	conn   uint64 // as a [events.Change] names it
	inbox  *Inbox
	broken atomic.Bool

	// These are guarded by the table's lock.
	noLoop   bool
	redirect *Inbox
	keys     map[*trackedKey]uint64 // for each key, the log index as of which the client has read it
	mostKeys int                    // the largest size that keys has had
	prefixes []string               // in order
}

// NewClient returns a Client that gets nothing until Configure succeeds.
func (t *Table) NewClient(conn uint64, inbox *Inbox) *Client {
	return &Client{table: t, conn: conn, inbox: inbox, keys: map[*trackedKey]uint64{}}
}

// Configure turns tracking on, or changes its options. If it fails, nothing has changed,
// and its error begins with a reply code.
func (c *Client) Configure(o Options) error {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.prefixes.add(c, o.Prefixes); err != nil {
		return err
	}
	c.noLoop, c.redirect = o.NoLoop, o.Redirect
	c.broken.Store(false)
	if len(t.clients) == 0 {
		t.onUse(true)
	}
	t.clients[c] = struct{}{}
	return nil
}

// Close ends a configured client's tracking.
func (c *Client) Close() {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prefixes.remove(c)
	for k := range c.keys {
		_, held := c.keys[k] // c.keys may have been replaced since the loop began
		if held {
			t.release(k, func(reader *Client) bool { return reader == c })
		}
		t.mu.Unlock() // a client may have a million keys, and applying the log must not wait for them all
		t.mu.Lock()
	}
	delete(t.clients, c)
	if len(t.clients) == 0 {
		t.onUse(false)
	}
}

// Track notes that the client is about to read a key, and will see it as of index seen
// or later. The first change to the key after that index brings an invalidation.
func (c *Client) Track(key string, seen uint64) {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.keys[key]
	if k == nil {
		k = &trackedKey{name: strings.Clone(key)}
		t.keys[k.name] = k
	}
	if before, held := c.keys[k]; held {
		c.keys[k] = min(before, seen) // an earlier reply may still be cached
		return
	}
	c.keys[k], k.readers = seen, append(k.readers, c)
	t.items++
	t.bytes += len(key)
	t.makeRoom()
}

// Follows reports whether the client would get an invalidation if a key changed.
func (c *Client) Follows(key string) bool {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	_, held := c.keys[t.keys[key]]
	return held || slices.ContainsFunc(c.prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Invalidate posts an invalidation for a key that the client has read without tracking it.
func (c *Client) Invalidate(key string) {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	c.post(newInvalidation([]string{strings.Clone(key)}))
}

// Prefixes returns the client's prefixes, in order. The caller must not change them.
func (c *Client) Prefixes() []string { return c.prefixes }

// Memory returns about how many bytes the client's prefixes take. The table counts its keys.
func (c *Client) Memory() (bytes int) {
	for _, prefix := range c.prefixes {
		bytes += prefixMemory + len(prefix)
	}
	return bytes
}

// Broken reports whether an invalidation was lost, because its redirect had closed.
func (c *Client) Broken() bool { return c.broken.Load() }

// The caller of the methods below holds the table's lock.

func (c *Client) ignores(change events.Change) bool { return c.noLoop && change.By == c.conn }

func (c *Client) post(n *Invalidation) {
	switch {
	case c.redirect == nil:
		c.inbox.Post(n)
	case c.redirect.isClosed():
		c.broken.Store(true)
		lost := newInvalidation(nil)
		lost.BrokenRedirect = c.redirect.id
		c.inbox.Post(lost)
	default:
		c.redirect.Post(n)
	}
}

// forget removes a key. A map keeps the memory of its largest size, so one that has lost most
// of its keys is rebuilt.
func (c *Client) forget(k *trackedKey) {
	const smallMap = 64
	c.mostKeys = max(c.mostKeys, len(c.keys))
	delete(c.keys, k)
	if c.mostKeys > smallMap && len(c.keys) < c.mostKeys/16 {
		kept := make(map[*trackedKey]uint64, len(c.keys))
		maps.Copy(kept, c.keys)
		c.keys, c.mostKeys = kept, 0
	}
}
