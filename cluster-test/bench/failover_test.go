package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var (
	pauseAfterKill   = measure{failoverGroup, "Pause when the leader is killed", "ms", true}
	pauseAfterFreeze = measure{failoverGroup, "Pause when the leader is frozen", "ms", true}
	pauseAfterCut    = measure{failoverGroup, "Pause when the leader is cut off", "ms", false}
)

const (
	// tenureFailovers is how many of each kind Tenure has in a round. They are quick, and vary widely.
	tenureFailovers = 5
	// retryAfter is when a client of Redis or etcd gives up on a write and sends it again.
	retryAfter = 100 * time.Millisecond
)

// A process is the leader of any system.
type process interface {
	Kill()
	Pause()
}

// BenchmarkFailover measures how long a client's writes pause when the leader fails, in a fresh cluster each time.
func BenchmarkFailover(b *testing.B) {
	for range *rounds {
		failEachSystem(b, pauseAfterKill, process.Kill)
		failEachSystem(b, pauseAfterFreeze, process.Pause)
		for range tenureFailovers {
			subject{tenureSystem, startProxied}.with(b, pauseAfterCut.name, func(d deployment) {
				leader := d.cluster.Leader()
				results.add(pauseAfterCut, tenureSystem, longestPause(d.b, d.followerWriter(), func() { d.cluster.Isolate(harness.Silent, leader) }))
			})
		}
	}
	var rows []string
	for _, m := range []measure{pauseAfterKill, pauseAfterFreeze, pauseAfterCut} {
		samples := results.row(m).samples
		rows = append(rows, cells(m.name, cells(each(systems, func(of system) string {
			if len(samples[of]) == 0 {
				return dash
			}
			return figure(slices.Min(samples[of])) + " to " + figure(slices.Max(samples[of]))
		})...)))
	}
	printTable(cells("Range, ms", systemColumns()), rows)
}

func startProxied(b *testing.B) deployment {
	b.Helper()
	return startCluster(b, harness.Options{Binary: *binaryFlag, Proxied: true})
}

func failEachSystem(b *testing.B, m measure, fault func(process)) {
	b.Helper()
	for _, s := range []subject{redis, waitAOF} {
		s.with(b, m.name, func(d deployment) {
			write := sentinelWriter(d.startSentinels(), s.system == waitAOFSystem)
			results.add(m, s.system, longestPause(d.b, write, func() { fault(d.master) }))
		})
	}
	withEtcd(b, m.name, func(c etcdCluster) {
		results.add(m, etcdSystem, longestPause(c.b, c.followerWriter, func() { fault(c.leaderProcess) }))
	})
	for range tenureFailovers {
		tenure.with(b, m.name, func(d deployment) {
			leader := d.cluster.Leader()
			results.add(m, tenureSystem, longestPause(d.b, d.followerWriter(), func() { fault(leader) }))
		})
	}
}

// A writer sends a write a millisecond after each reply, and reports each one that succeeds. It
// returns when the context ends.
type writer func(ctx context.Context, acknowledged func()) error

// longestPause returns the most milliseconds between two acknowledgements, around a fault.
func longestPause(b *testing.B, write writer, fault func()) float64 {
	b.Helper()
	const writes = 50 // before the fault, and after it
	ctx, stop := context.WithTimeout(b.Context(), harness.Timeout)
	defer stop()
	client, ctx := errgroup.WithContext(ctx)
	acknowledgements := make(chan time.Time, writes/2) // so that the writer does not wait for the fault
	client.Go(func() error {
		return write(ctx, func() {
			select {
			case acknowledgements <- time.Now():
			case <-ctx.Done():
			}
		})
	})
	var times []time.Time
	for len(times) < 2*writes {
		select {
		case at := <-acknowledgements:
			times = append(times, at)
		case <-ctx.Done():
			b.Fatalf("the writes stopped after %d: %v", len(times), errors.Join(client.Wait(), ctx.Err()))
		}
		if len(times) == writes {
			fault()
		}
	}
	stop()
	must(b, client.Wait())
	var longest time.Duration
	for i := writes; i < len(times); i++ {
		longest = max(longest, times[i].Sub(times[i-1]))
	}
	return milliseconds(longest)
}

// followerWriter keeps one connection and resends nothing, because a Tenure node does that for its clients.
func (d deployment) followerWriter() writer {
	conn := d.dial(d.follower)
	conn.Timeout = harness.Timeout
	return func(ctx context.Context, acknowledged func()) error {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			v, err := conn.Do(longLived(0)...)
			if err != nil {
				return err
			}
			if v.IsError() {
				return fmt.Errorf("a write got %s", v.Text)
			}
			acknowledged()
		}
		return nil
	}
}

func (c etcdCluster) followerWriter(ctx context.Context, acknowledged func()) error {
	cmd := c.command(c.follower, "keep-writing", fmt.Sprint("-timeout=", retryAfter))
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		acknowledged()
	}
	err = cmd.Wait()
	if ctx.Err() == nil {
		return fmt.Errorf("etcd's client has ended: %w", err)
	}
	return nil
}
