package simulation

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

// registers is the workload of single keys and hash fields with deadlines, which the model in
// package history checks for linearizability.
type registers struct {
	// Counters are only incremented and read, so no later write can hide a miscount.
	counters []history.Item
	// Busy items are written all the time.
	busy []history.Item
	// Leases are set to expire soon, and renewed at the last moment.
	leases []history.Item

	writers, readers []*history.Client
}

func newRegisters(prefix string) *registers {
	both := func(name string) []history.Item {
		return []history.Item{{Key: prefix + name}, {Key: prefix + "hash", Field: name}}
	}
	return &registers{counters: both("counter"), busy: slices.Concat(both("busy1"), both("busy2")), leases: both("lease")}
}

func (w *registers) items() []history.Item { return slices.Concat(w.counters, w.busy, w.leases) }

// newClients returns a writer and a reader. No write ever holds the reader up, so it is the one
// to catch a node that is cut off with stale data.
func (w *registers) newClients() []func(*client) {
	writer, reader := new(history.Client), new(history.Client)
	w.writers, w.readers = append(w.writers, writer), append(w.readers, reader)
	write := func(c *client) {
		if c.random.IntN(8) == 0 {
			w.renewLate(c, writer)
			return
		}
		ops := make([]history.Op, pick(c.random, 1, 1, 2, 5))
		for i := range ops {
			ops[i] = w.randomOp(c.random)
		}
		if !record(c, writer, ops...) && c.connect() {
			// As the manual advises, read to find out. After the reply, no uncertain write may land.
			for i, op := range ops {
				ops[i] = history.Op{Item: op.Item, Verb: history.Get}
			}
			record(c, writer, ops...)
		}
	}
	read := func(c *client) {
		r := c.random
		record(c, reader, randomRead(r, w.counters), randomRead(r, w.busy), randomRead(r, w.leases))
	}
	return []func(*client){write, read}
}

// renewLate renews a lease just before its deadline, so that the renewal is in flight when that passes.
func (w *registers) renewLate(c *client, records *history.Client) {
	const ttl = 30 * time.Millisecond
	lease, deadline := pick(c.random, w.leases...), time.Now().Add(ttl)
	record(c, records, history.Op{Item: lease, Verb: history.Set, Value: uniqueValue(c.random), At: deadline.UnixMilli()})
	time.Sleep(time.Until(deadline) - between(c.random, 100*time.Microsecond, 5*time.Millisecond))
	if c.connect() {
		record(c, records, history.Op{Item: lease, Verb: history.Expire, TTL: time.Minute.Milliseconds()})
	}
}

func randomRead(r *rand.Rand, items []history.Item) history.Op {
	return history.Op{Item: pick(r, items...), Verb: pick(r, history.Get, history.Get, history.GetDeadline)}
}

func (w *registers) randomOp(r *rand.Rand) history.Op {
	switch r.IntN(4) {
	case 0:
		return randomRead(r, w.items())
	case 1:
		return history.Op{Item: pick(r, w.counters...), Verb: history.Incr}
	}
	op := history.Op{Item: pick(r, w.busy...)}
	op.Verb = pick(r, history.Set, history.Set, history.Set, history.Expire, history.Expire, history.Incr, history.Persist, history.Del)
	switch op.Verb {
	case history.Set:
		op.Value, op.Option = uniqueValue(r), pick(r, "", "", history.NX, history.KeepTTL)
		if op.Option != history.KeepTTL && r.IntN(4) > 0 {
			op.TTL, op.At = randomDeadline(r)
		}
	case history.Expire:
		op.Option = pick(r, "", history.GT, history.LT)
		op.TTL, op.At = randomDeadline(r)
	default:
	}
	return op
}

// uniqueValue is unlike any other, even after many increments.
func uniqueValue(r *rand.Rand) int64 { return (1 + r.Int64N(1e9)) * 1000 }

// randomDeadline is often so near that ops race with it. Absolute ones are round numbers, so that
// GT and LT meet equal deadlines.
func randomDeadline(r *rand.Rand) (ttl, at int64) {
	ttl = 1 + r.Int64N(pick[int64](r, 30, 300, 5000))
	if r.IntN(3) == 0 {
		return 0, (time.Now().UnixMilli() + ttl) / 100 * 100
	}
	return ttl, 0
}

// record sends the ops as a pipeline, and adds them to a history. It reports whether all were done.
func record(c *client, records *history.Client, ops ...history.Op) (done bool) {
	commands := make([][]string, len(ops))
	for i, op := range ops {
		commands[i] = op.Command()
	}
	called, done := time.Now(), true
	for i, a := range c.pipeline(commands...) {
		r := history.Record{Op: ops[i], Call: called, Return: a.at, Outcome: history.Lost}
		if a.outcome != history.Lost {
			if err := r.Answer(a.reply); err != nil {
				c.violate(legalHistory, "%v", err)
			}
		}
		*records, done = append(*records, r), done && a.outcome == history.Done
	}
	return done
}

// readAll adds to the readers' histories, which have no write for a new connection to leave unfenced.
func (w *registers) readAll(readers []*client) error {
	var ops []history.Op
	for _, item := range w.items() {
		ops = append(ops, history.Op{Item: item, Verb: history.Get}, history.Op{Item: item, Verb: history.GetDeadline})
	}
	for i, c := range readers {
		if !c.connect() || !record(c, w.readers[i], ops...) {
			return fmt.Errorf("%s does not answer the last reads", c.machine)
		}
	}
	return nil
}

func (w *registers) check(dir string) error {
	var clients []history.Client
	for _, records := range slices.Concat(w.writers, w.readers) {
		clients = append(clients, *records)
	}
	return history.Check(clients, nil, filepath.Join(dir, "history.html"))
}
