package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const clientsPerNode = 2

// A counter is one client that increments its own key until its first error.
type counter struct {
	node *node
	key  string

	acknowledged int64
	pause        time.Duration // its longest wait for a reply
	failure      error         // the error that it got
	miscount     error         // a reply that was not the next number
}

// A load is the running counters of all nodes.
type load struct {
	counters []*counter
	stopping atomic.Bool
	running  sync.WaitGroup
}

// startLoad starts the counters. The caller must stop them.
func startLoad(ctx context.Context, c cluster, data *dataset) (*load, error) {
	l := new(load)
	for _, n := range c {
		for i := range clientsPerNode {
			key := data.key(fmt.Sprintf("counter:%s:%d", n.name, i))
			if err := n.client.Set(ctx, key, 0, longTTL).Err(); err != nil {
				return nil, fmt.Errorf("writing through %s: %w", n.name, err)
			}
			l.counters = append(l.counters, &counter{node: n, key: key})
		}
	}
	for _, k := range l.counters {
		l.running.Go(func() {
			for k.failure == nil && k.miscount == nil && !l.stopping.Load() {
				sent := time.Now()
				k.record(k.node.client.Incr(ctx, k.key).Result())
				k.pause = max(k.pause, time.Since(sent))
			}
		})
	}
	return l, nil
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.running.Wait()
}

func (k *counter) record(reply int64, err error) {
	switch {
	case err != nil:
		k.failure = err
	case reply != k.acknowledged+1:
		k.miscount = fmt.Errorf("INCR %s answered %d after %d", k.key, reply, k.acknowledged)
	default:
		k.acknowledged = reply
	}
}

// check says what is wrong with a counter's final value. Only a client of the node
// that had the fault may have seen an error, and CLUSTERDOWN means not applied.
func (k *counter) check(final int64, faulted *node) error {
	most := k.acknowledged
	if k.failure != nil && !redis.IsClusterDownError(k.failure) {
		most++
	}
	switch {
	case k.miscount != nil:
		return k.miscount
	case k.failure != nil && k.node != faulted:
		return fmt.Errorf("a client of %s, which had no fault, got an error: %w", k.node.name, k.failure)
	case final < k.acknowledged || final > most:
		return fmt.Errorf("%s is %d after %d acknowledged increments", k.key, final, k.acknowledged)
	}
	return nil
}

// verify stops the load, and reads every counter from every node of c.
func (l *load) verify(ctx context.Context, c cluster, faulted *node) error {
	l.stop()
	var total int64
	var pause time.Duration
	for _, k := range l.counters {
		for _, n := range c {
			final, err := n.client.Get(ctx, k.key).Int64()
			if err != nil {
				return fmt.Errorf("GET %s on %s: %w", k.key, n.name, err)
			}
			if err := k.check(final, faulted); err != nil {
				return err
			}
		}
		total += k.acknowledged
		if k.node != faulted {
			pause = max(pause, k.pause)
		}
	}
	report("pause", "clients of %v saw no error, and waited %d ms at most", c.without(faulted), pause.Milliseconds())
	report("counters", "on %v: %d acknowledged increments, none lost or doubled", c, total)
	return nil
}
