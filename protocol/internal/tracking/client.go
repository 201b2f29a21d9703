package tracking

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/command"
)

// Options are what a client may change while it tracks.
type Options struct {
	// NoLoop spares the client the news of its own writes.
	NoLoop bool
	// Redirect, if not nil, gets the invalidations in place of the client's own inbox.
	Redirect *Inbox
	// Prefixes are added to those whose every key the client hears of, read or not.
	Prefixes []string
}

// A Client is a connection that tracks. Only one goroutine at a time may use it, except
// for Broken.
type Client struct {
	table  *Table
	conn   uint64 // as a [command.Change] names it
	inbox  *Inbox
	broken atomic.Bool

	// These are guarded by the table's lock.
	noLoop   bool
	redirect *Inbox
	keys     map[*tracked]uint64 // to the index up to which the client has seen the key
	mostKeys int                 // that the map has held
	prefixes []string            // in order
}

// NewClient returns a Client that hears nothing until Configure succeeds.
func (t *Table) NewClient(conn uint64, inbox *Inbox) *Client {
	return &Client{table: t, conn: conn, inbox: inbox, keys: map[*tracked]uint64{}}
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
		t.mu.Unlock() // the log must not wait for a million of these
		t.mu.Lock()
	}
	if delete(t.clients, c); len(t.clients) == 0 {
		t.onUse(false)
	}
}

// Track notes that the client is about to read a key, and will see it as of index seen
// or later. The next change after that index is posted.
func (c *Client) Track(key string, seen uint64) {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.keys[key]
	if k == nil {
		k = &tracked{name: strings.Clone(key)}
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

// Follows reports whether the client would hear of a change to a key.
func (c *Client) Follows(key string) bool {
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	_, held := c.keys[t.keys[key]]
	return held || slices.ContainsFunc(c.prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Revoke invalidates a key that the client has read without tracking it.
func (c *Client) Revoke(key string) {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	c.post(newNotice([]string{strings.Clone(key)}))
}

// Prefixes returns the client's, in order. The caller must not change them.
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

// The rest is for the holder of the table's lock.

func (c *Client) ignores(change command.Change) bool { return c.noLoop && change.By == c.conn }

func (c *Client) post(n *Notice) {
	switch {
	case c.redirect == nil:
		c.inbox.Post(n)
	case c.redirect.closed.Load():
		c.broken.Store(true)
		lost := newNotice(nil)
		lost.Lost = c.redirect.id
		c.inbox.Post(lost)
	default:
		c.redirect.Post(n)
	}
}

// forget removes a key. A map keeps the memory of its largest size, so one that has lost most
// of its keys is rebuilt.
func (c *Client) forget(k *tracked) {
	const smallMap = 64
	c.mostKeys = max(c.mostKeys, len(c.keys))
	delete(c.keys, k)
	if c.mostKeys > smallMap && len(c.keys) < c.mostKeys/16 {
		kept := make(map[*tracked]uint64, len(c.keys))
		maps.Copy(kept, c.keys)
		c.keys, c.mostKeys = kept, 0
	}
}
