package clustertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A keySet is the items of one round.
type keySet struct {
	// Counters are only incremented and read, so no later write can hide a miscount.
	counters []history.Item
	// Busy items are written all the time. Quiet ones are left alone for long enough
	// to expire, or to fail to.
	busy, quiet []history.Item
}

func newKeySet(round string) (s keySet) {
	item := func(key, field string) history.Item {
		return history.Item{Key: round + ":" + key, Field: field}
	}
	s.counters = []history.Item{item("counter", ""), item("counters", "n")}
	for i := range 3 {
		s.busy = append(s.busy, item(fmt.Sprint("busy", i), ""), item("hash", fmt.Sprint("f", i)))
		s.quiet = append(s.quiet, item(fmt.Sprint("quiet", i), ""), item("quiet", fmt.Sprint("f", i)))
	}
	return s
}

func (s keySet) all() []history.Item { return slices.Concat(s.counters, s.busy, s.quiet) }

// A client sends random ops to one node, and records what it sees.
type client struct {
	caller
	keys keySet
	// readOnly clients are never held up by a write, so they are the ones to catch a
	// cut-off node with stale data.
	readOnly bool

	records history.Client
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (c *client) run(ctx context.Context) error {
	defer c.hangUp()
	for ctx.Err() == nil {
		ops := make([]history.Op, pick(c.random, 1, 1, 1, 2, 5))
		for i := range ops {
			ops[i] = c.nextOp()
		}
		if err := c.do(ops); err != nil {
			return fmt.Errorf("a client of %s: %w", c.node, err)
		}
		// The pause bounds the history, and makes clients overlap in ever new ways.
		time.Sleep(time.Duration(1+c.random.IntN(12)) * time.Millisecond)
	}
	return nil
}

func (c *client) nextOp() history.Op {
	r := c.random
	switch draw := r.IntN(100); {
	case c.readOnly || draw < 35:
		return history.Op{Item: pick(r, c.keys.all()...), Verb: pick(r, history.Get, history.Get, history.GetDeadline)}
	case draw < 50:
		return history.Op{Item: pick(r, c.keys.counters...), Verb: history.Incr}
	case draw < 55:
		// NX leaves a live item alone, so this one lasts until its deadline.
		return history.Op{Item: pick(r, c.keys.quiet...), Verb: history.Set, Option: history.NX, Value: c.value(), TTL: 1 + r.Int64N(1500)}
	}
	op := history.Op{Item: pick(r, c.keys.busy...)}
	op.Verb = pick(r, history.Set, history.Set, history.Set, history.Expire, history.Expire, history.Expire, history.Incr, history.Persist, history.Del)
	switch op.Verb {
	case history.Set:
		op.Value, op.Option = c.value(), pick(r, "", "", history.NX, history.KeepTTL)
		if op.Option != history.KeepTTL && r.IntN(4) > 0 {
			op.TTL, op.At = c.deadline()
		}
	case history.Expire:
		op.Option = pick(r, "", history.GT, history.LT)
		op.TTL, op.At = c.deadline()
	default:
	}
	return op
}

// value is unlike any other, even after many increments.
func (c *client) value() int64 { return (1 + c.random.Int64N(1e9)) * 1000 }

// deadline is often so near that ops race with it. Absolute ones are round numbers,
// so that GT and LT meet equal deadlines.
func (c *client) deadline() (ttl, at int64) {
	ttl = 1 + c.random.Int64N(pick[int64](c.random, 30, 300, 5000))
	if c.random.IntN(3) == 0 {
		return 0, (time.Now().UnixMilli() + ttl) / 100 * 100
	}
	return ttl, 0
}

// do sends the ops as a pipeline, unless the node is down.
func (c *client) do(ops []history.Op) error {
	if !c.connect() {
		return nil
	}
	commands := make([][]string, len(ops))
	for i, op := range ops {
		commands[i] = op.Command()
	}
	call := time.Now()
	replies, err := c.pipeline(commands)
	for i, op := range ops {
		record := history.Record{Op: op, Call: call, Return: time.Now(), Outcome: history.Lost}
		if i < len(replies) {
			err = errors.Join(err, c.record(&record, replies[i]))
		}
		c.records = append(c.records, record)
	}
	return err
}

func (c *client) record(r *history.Record, v reply.Value) error {
	if c.isRedirect(v) {
		r.Outcome = history.Refused
		return nil
	}
	return r.Answer(v)
}

// readAll reads every item, and fails unless the node answers for all of them.
func (c *client) readAll() error {
	defer c.hangUp()
	var ops []history.Op
	for _, item := range c.keys.all() {
		ops = append(ops, history.Op{Item: item, Verb: history.Get}, history.Op{Item: item, Verb: history.GetDeadline})
	}
	before := len(c.records)
	if err := c.do(ops); err != nil {
		return err
	}
	if read := c.records[before:]; len(read) == 0 || slices.ContainsFunc(read, func(r history.Record) bool { return r.Outcome != history.Done }) {
		return fmt.Errorf("%s did not answer every read", c.node)
	}
	return nil
}
