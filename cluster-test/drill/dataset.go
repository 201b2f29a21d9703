package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// perKind is the number of long-lived keys. There are as many fields, and as many short-lived of both.
	perKind = 50
	// longTTL outlives a drill. Whatever an aborted drill leaves behind expires with it.
	longTTL = time.Hour
	// Short-lived items fall due one by one from firstShortTTL on, so that some do during the election.
	firstShortTTL = time.Second
	shortTTLStep  = 60 * time.Millisecond
)

// A dataset is the data that a drill writes, under a prefix of its own.
type dataset struct {
	prefix string
	keys   []string
	items  []item
	// lastDue is the deadline of the last short-lived item.
	lastDue int64
}

func newDataset() *dataset { return &dataset{prefix: "drill:" + rand.Text()[:8] + ":"} }

// key returns a key that remove will delete.
func (data *dataset) key(name string) string {
	data.keys = append(data.keys, data.prefix+name)
	return data.prefix + name
}

// write stores the long-lived items, through all nodes in turn. It gives them relative
// TTLs, and records the deadlines that the cluster computed.
func (data *dataset) write(ctx context.Context, c cluster) error {
	hash := data.key("lasting")
	for i, n := range c {
		var items []item
		for j := i; j < perKind; j += len(c) {
			items = append(items, item{key: data.key(fmt.Sprint("lasting:", j))}, item{key: hash, field: fmt.Sprint(j)})
		}
		if err := data.writeLongLived(ctx, n, items); err != nil {
			return fmt.Errorf("writing through %s: %w", n.name, err)
		}
	}
	report("wrote", "%d keys and %d hash fields under %s* that last an hour", perKind, perKind, data.prefix)
	return nil
}

func (data *dataset) writeLongLived(ctx context.Context, n *node, items []item) error {
	start, err := n.now(ctx)
	if err != nil {
		return err
	}
	if err := writeItems(ctx, n, items, "PX", func(item) int64 { return longTTL.Milliseconds() }); err != nil {
		return err
	}
	found, during, err := readItems(ctx, n, items)
	if err != nil {
		return err
	}
	for i, it := range items {
		it.deadline = found[i].deadline
		if from := it.deadline - longTTL.Milliseconds(); from < start || from > during.end {
			return fmt.Errorf("%v was given %v between %d and %d, but has the deadline %d", it, longTTL, start, during.end, it.deadline)
		}
		data.items = append(data.items, it)
	}
	return nil
}

// writeShortLived stores the items that are to fall due during the fault.
func (data *dataset) writeShortLived(ctx context.Context, n *node) error {
	now, err := n.now(ctx)
	if err != nil {
		return err
	}
	var items []item
	hash := data.key("brief")
	for i := range perKind {
		data.lastDue = now + (firstShortTTL + time.Duration(i)*shortTTLStep).Milliseconds()
		items = append(items,
			item{key: data.key(fmt.Sprint("brief:", i)), deadline: data.lastDue},
			item{key: hash, field: fmt.Sprint(i), deadline: data.lastDue})
	}
	if err := writeItems(ctx, n, items, "PXAT", func(it item) int64 { return it.deadline }); err != nil {
		return fmt.Errorf("writing through %s: %w", n.name, err)
	}
	data.items = append(data.items, items...)
	report("wrote", "%d keys and %d hash fields that fall due over the next %.1f s", perKind, perKind, float64(data.lastDue-now)/1000)
	_, err = data.check(ctx, n)
	return err
}

// check reads every item from n, and returns how many are gone.
func (data *dataset) check(ctx context.Context, n *node) (gone int, err error) {
	found, during, err := readItems(ctx, n, data.items)
	if err != nil {
		return 0, err
	}
	for i, it := range data.items {
		if err := it.check(found[i], during); err != nil {
			return 0, fmt.Errorf("on %s, %w", n.name, err)
		}
		if found[i].deadline == absent {
			gone++
		}
	}
	return gone, nil
}

// verify checks every item on every node of c, over and over, until all short-lived items are due.
func (data *dataset) verify(ctx context.Context, c cluster) error {
	var gone int
	for last := false; !last; {
		now, err := c[0].now(ctx)
		if err != nil {
			return err
		}
		last = now > data.lastDue
		for _, n := range c {
			gone, err = data.check(ctx, n)
			if err != nil {
				return err
			}
		}
		time.Sleep(pollInterval)
	}
	report("deadlines", "on %v: %d are unchanged to the millisecond; the %d that fell due are gone", c, len(data.items)-gone, gone)
	return nil
}

func (data *dataset) remove(ctx context.Context, n *node) error {
	if err := n.client.Del(ctx, data.keys...).Err(); err != nil {
		return fmt.Errorf("removing %s*: %w", data.prefix, err)
	}
	return nil
}

// expect checks that a key has a value on every node of c, or is absent if want is "".
func (c cluster) expect(ctx context.Context, key, want string) error {
	for _, n := range c {
		got, err := n.client.Get(ctx, key).Result()
		if err != nil && !errors.Is(err, redis.Nil) {
			return fmt.Errorf("GET %s on %s: %w", key, n.name, err)
		}
		if got != want {
			return fmt.Errorf("on %s, %s is %q, not %q", n.name, key, got, want)
		}
	}
	return nil
}
