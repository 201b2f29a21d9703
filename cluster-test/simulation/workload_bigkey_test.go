package simulation

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

// A bigKey is the workload of a hash that changes while it is copied. Clients add, overwrite and delete its fields, each
// of them once at most. So the outcome of that one write says what a field must hold in the end.
type bigKey struct {
	key string

	mu        sync.Mutex
	untouched []string            // fields
	allowed   map[string][]string // the values that each field may have, of which "" stands for none
	found     map[string]string
}

var firstValue = strings.Repeat("v", 100)

// newBigKey fills the hash with so many fields.
func newBigKey(f *fleet, prefix string, size int) *bigKey {
	w := &bigKey{key: prefix + "hash", allowed: map[string][]string{}}
	fill := []string{"HSET", w.key}
	for i := range size {
		field := fmt.Sprint("old", i)
		fill, w.untouched, w.allowed[field] = append(fill, field, firstValue), append(w.untouched, field), []string{firstValue}
	}
	w.untouched = shuffled(f.random, w.untouched)
	f.must(fill...)
	return w
}

func (w *bigKey) newClients() []func(*client) { return []func(*client){w.write} }

func (w *bigKey) write(c *client) {
	field, before, after := fmt.Sprint("new", c.random.Uint64()), "", "written"
	w.mu.Lock()
	if len(w.untouched) > 0 && c.random.IntN(3) > 0 {
		field, w.untouched = w.untouched[0], w.untouched[1:]
		before, after = firstValue, pick(c.random, after, "")
	}
	w.mu.Unlock()
	args := []string{"HSET", w.key, field, after}
	if after == "" {
		args = []string{"HDEL", w.key, field}
	}
	outcome := c.pipeline(args)[0].outcome
	w.mu.Lock()
	defer w.mu.Unlock()
	switch outcome {
	case history.Done:
		w.allowed[field] = []string{after}
	case history.Refused:
		w.allowed[field] = []string{before}
	case history.Uncertain, history.Lost:
		w.allowed[field] = []string{before, after}
	}
}

func (w *bigKey) readAll(readers []*client) error {
	all, err := readers[0].read("HGETALL", w.key)
	w.found = map[string]string{}
	for pair := range slices.Chunk(all.Items, 2) {
		w.found[pair[0].Text] = pair[1].Text
	}
	return err
}

func (w *bigKey) check(string) error {
	for field, allowed := range w.allowed {
		if !slices.Contains(allowed, w.found[field]) {
			return fmt.Errorf("the field %s of the big hash has %.10q, and not one of %.10q", field, w.found[field], allowed)
		}
	}
	return nil
}
