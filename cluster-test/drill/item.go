package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// absent is what PEXPIRETIME and HPEXPIRETIME say of an item that does not exist.
const absent = -2

// An item is a key, or a field of a hash. Its value is its own name.
type item struct {
	key, field string
	deadline   int64 // in Unix milliseconds, like all times here
}

// A reading is what a node said about an item.
type reading struct {
	value    string // empty if it has none
	deadline int64
}

// A span is the cluster time before and after some reads.
type span struct{ start, end int64 }

func (it item) String() string {
	if it.field == "" {
		return it.key
	}
	return "field " + it.field + " of " + it.key
}

// check says what is wrong with a reading. An item that fell due during the reads
// may be missing from either of them, but may not come back for the second.
func (it item) check(seen reading, during span) error {
	gone := seen == reading{deadline: absent}
	switch {
	case it.deadline < during.start && !gone:
		return fmt.Errorf("%v is visible %d ms past its deadline", it, during.start-it.deadline)
	case it.deadline > during.end && seen.deadline == absent:
		return fmt.Errorf("%v is lost, %d ms before its deadline", it, it.deadline-during.end)
	case !gone && seen.value != it.String():
		return fmt.Errorf("%v has the value %q", it, seen.value)
	case seen.deadline != absent && seen.deadline != it.deadline:
		return fmt.Errorf("the deadline of %v moved from %d to %d", it, it.deadline, seen.deadline)
	}
	return nil
}

// writeItems writes items in one pipeline, with an expiry option such as PX and its argument.
func writeItems(ctx context.Context, n *node, items []item, option string, argument func(item) int64) error {
	pipe := n.client.Pipeline()
	for _, it := range items {
		if it.field == "" {
			pipe.Do(ctx, "SET", it.key, it.String(), option, argument(it))
		} else {
			pipe.Do(ctx, "HSETEX", it.key, option, argument(it), "FIELDS", 1, it.field, it.String())
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// readItems reads the value and then the deadline of each item, in one pipeline.
func readItems(ctx context.Context, n *node, items []item) ([]reading, span, error) {
	pipe := n.client.Pipeline()
	values, deadlines := make([]*redis.StringCmd, len(items)), make([]*redis.Cmd, len(items))
	start := pipe.Time(ctx)
	for i, it := range items {
		if it.field == "" {
			values[i], deadlines[i] = pipe.Get(ctx, it.key), pipe.Do(ctx, "PEXPIRETIME", it.key)
		} else {
			values[i], deadlines[i] = pipe.HGet(ctx, it.key, it.field), pipe.Do(ctx, "HPEXPIRETIME", it.key, "FIELDS", 1, it.field)
		}
	}
	end := pipe.Time(ctx)

	// Exec returns only the first error, and a missing item counts as one, so check every command.
	commands, _ := pipe.Exec(ctx)
	for _, cmd := range commands {
		if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return nil, span{}, fmt.Errorf("%s on %s: %w", cmd.Name(), n.name, err)
		}
	}
	found := make([]reading, len(items))
	for i, it := range items {
		deadline, err := soleInteger(deadlines[i])
		if err != nil {
			return nil, span{}, fmt.Errorf("the deadline of %v on %s: %w", it, n.name, err)
		}
		found[i] = reading{values[i].Val(), deadline}
	}
	return found, span{start.Val().UnixMilli(), end.Val().UnixMilli()}, nil
}

// soleInteger reads an integer, or an array of one.
func soleInteger(cmd *redis.Cmd) (int64, error) {
	if list, err := cmd.Int64Slice(); err == nil && len(list) == 1 {
		return list[0], nil
	}
	return cmd.Int64()
}
