package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

const (
	largeKeys, largeValueSize = 12_000, 16 << 10
	// largeClients gives each of three shards the writes for two full entries: one in flight, and the next.
	largeClients = 3 * 2 * (1 << 20) / largeValueSize
)

// A largeWriter is one connection to a shard's leader. It writes random values to its own keys, one at a time.
type largeWriter struct {
	conn   *resptest.Conn
	values map[string]string // the latest of each key
	writes atomic.Int64
}

type largeWriters []*largeWriter

// connectLargeWriters deals the clients out to the shards, and each shard's keys to its clients.
func connectLargeWriters(b *testing.B, shards harness.Shards) (writers largeWriters) {
	b.Helper()
	for s, listed := range shards.WaitSettled().Shards {
		d, own := deploymentOf(b, shards[s]), make(largeWriters, largeClients/len(shards))
		for i := range own {
			own[i] = &largeWriter{conn: d.dial(d.leader), values: map[string]string{}}
		}
		dealt := 0
		for i := range largeKeys {
			if listed.Slots.HasKey(key(i)) {
				own[dealt%len(own)].values[key(i)] = ""
				dealt++
			}
		}
		writers = append(writers, own...)
	}
	return writers
}

// all runs f for every writer at once.
func (writers largeWriters) all(f func(*largeWriter) error) error {
	var running errgroup.Group
	for _, w := range writers {
		running.Go(func() error { return f(w) })
	}
	return running.Wait()
}

func (writers largeWriters) acknowledged() (sum int64) {
	for _, w := range writers {
		sum += w.writes.Load()
	}
	return sum
}

// fill writes each key once.
func (w *largeWriter) fill() error {
	for name := range w.values {
		err := w.write(name)
		if err != nil {
			return err
		}
	}
	return nil
}

// overwrite writes the keys in turn, until ctx ends.
func (w *largeWriter) overwrite(ctx context.Context) (err error) {
	names := slices.Collect(maps.Keys(w.values))
	for i := 0; err == nil && ctx.Err() == nil; i++ {
		err = w.write(names[i%len(names)])
	}
	return err
}

func (w *largeWriter) write(name string) error {
	random := make([]byte, largeValueSize)
	rand.Read(random)
	w.values[name] = string(random)
	v, err := w.conn.Do("SET", name, w.values[name])
	if err != nil {
		return err
	} else if v.IsError() {
		return fmt.Errorf("SET: %s", v.Text)
	}
	w.writes.Add(1)
	return nil
}

// check reads each key back.
func (w *largeWriter) check() error {
	for name, want := range w.values {
		got, err := w.conn.Do("GET", name)
		if err != nil {
			return err
		} else if got.Text != want {
			return fmt.Errorf("%w: %s is %.40q, want %.40q", errWrongData, name, got.Text, want)
		}
	}
	return nil
}
