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
	// perKind is the number of keys, and of fields, that last; as many are brief.
	perKind = 50
	// lasting outlives a drill. Whatever an aborted drill leaves behind expires with it.
	lasting = time.Hour
	// Brief items fall due one by one from briefStart on, so that some do during the election.
	briefStart = time.Second
	briefStep  = 60 * time.Millisecond
)

// A stock is the data that a drill writes, under a prefix of its own.
type stock struct {
	prefix string
	keys   []string
	items  []item
	// lastDue is the deadline of the last brief item.
	lastDue int64
}

func newStock() *stock { return &stock{prefix: "drill:" + rand.Text()[:8] + ":"} }

// key returns a key that remove will delete.
func (s *stock) key(name string) string {
	s.keys = append(s.keys, s.prefix+name)
	return s.prefix + name
}

// write stores the items that last, through all nodes in turn. They get relative
// TTLs, and it notes the deadlines that the cluster made of those.
func (s *stock) write(ctx context.Context, c cluster) error {
	hash := s.key("lasting")
	for i, n := range c {
		var items []item
		for j := i; j < perKind; j += len(c) {
			items = append(items, item{key: s.key(fmt.Sprint("lasting:", j))}, item{key: hash, field: fmt.Sprint(j)})
		}
		if err := s.writeLasting(ctx, n, items); err != nil {
			return fmt.Errorf("writing through %s: %w", n.name, err)
		}
	}
	tell("wrote", "%d keys and %d hash fields under %s* that last an hour", perKind, perKind, s.prefix)
	return nil
}

func (s *stock) writeLasting(ctx context.Context, n *node, items []item) error {
	start, err := n.now(ctx)
	if err != nil {
		return err
	}
	if err := store(ctx, n, items, "PX", func(item) int64 { return lasting.Milliseconds() }); err != nil {
		return err
	}
	found, during, err := look(ctx, n, items)
	if err != nil {
		return err
	}
	for i, it := range items {
		it.deadline = found[i].deadline
		if from := it.deadline - lasting.Milliseconds(); from < start || from > during.end {
			return fmt.Errorf("%v was given %v between %d and %d, but has the deadline %d", it, lasting, start, during.end, it.deadline)
		}
		s.items = append(s.items, it)
	}
	return nil
}

// writeBrief stores the items that are to fall due during the fault.
func (s *stock) writeBrief(ctx context.Context, n *node) error {
	now, err := n.now(ctx)
	if err != nil {
		return err
	}
	var items []item
	hash := s.key("brief")
	for i := range perKind {
		s.lastDue = now + (briefStart + time.Duration(i)*briefStep).Milliseconds()
		items = append(items,
			item{key: s.key(fmt.Sprint("brief:", i)), deadline: s.lastDue},
			item{key: hash, field: fmt.Sprint(i), deadline: s.lastDue})
	}
	if err := store(ctx, n, items, "PXAT", func(it item) int64 { return it.deadline }); err != nil {
		return fmt.Errorf("writing through %s: %w", n.name, err)
	}
	s.items = append(s.items, items...)
	tell("wrote", "%d keys and %d hash fields that fall due over the next %.1f s", perKind, perKind, float64(s.lastDue-now)/1000)
	_, err = s.check(ctx, n)
	return err
}

// check reads every item from n, and returns how many are gone.
func (s *stock) check(ctx context.Context, n *node) (gone int, err error) {
	found, during, err := look(ctx, n, s.items)
	if err != nil {
		return 0, err
	}
	for i, it := range s.items {
		if err := it.judge(found[i], during); err != nil {
			return 0, fmt.Errorf("on %s, %w", n.name, err)
		}
		if found[i].deadline == absent {
			gone++
		}
	}
	return gone, nil
}

// verify checks every item on every node of c, over and over, until all brief items are due.
func (s *stock) verify(ctx context.Context, c cluster) error {
	var gone int
	for last := false; !last; {
		now, err := c[0].now(ctx)
		if err != nil {
			return err
		}
		last = now > s.lastDue
		for _, n := range c {
			if gone, err = s.check(ctx, n); err != nil {
				return err
			}
		}
		time.Sleep(pollInterval)
	}
	tell("deadlines", "on %v: %d are unchanged to the millisecond; the %d that fell due are gone", c, len(s.items)-gone, gone)
	return nil
}

func (s *stock) remove(ctx context.Context, n *node) error {
	if err := n.client.Del(ctx, s.keys...).Err(); err != nil {
		return fmt.Errorf("removing %s*: %w", s.prefix, err)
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
