package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// trafficRate is in commands a second. It leaves two cores room for six nodes and a move.
const trafficRate = 2000

// trafficPool lets the commands of 100 ms wait at one node. With go-redis's default of ten connections
// for each core, they would queue in the client whenever replies took over 10 ms.
const trafficPool = trafficRate / 10

// A dataset is what clients read and write while slots move. It remembers which writes were acknowledged.
// Any goroutine may call read and write, whose n is new at each call.
type dataset interface {
	read(ctx context.Context, client *goredis.ClusterClient, n int) error
	write(ctx context.Context, client *goredis.ClusterClient, n int) error
}

// errWrongData ends a benchmark. Other errors are only counted.
var errWrongData = errors.New("wrong data")

// A traffic is the reads and writes of one go-redis cluster client.
type traffic struct {
	b      *testing.B
	client *goredis.ClusterClient
	data   dataset
	sent   int

	mu      sync.Mutex
	current period
	// doubts counts the failed tries of all periods. Each may have been a write that took effect.
	doubts int
}

// A period is what the client saw for a while.
type period struct {
	length time.Duration
	waits  []time.Duration
	// errors reached the caller. failedTries include those that a retry hid, and redirects are MOVED.
	errors, failedTries, redirects int
}

const periodHead = "Time, s | Commands | Errors | Failed tries | MOVED | Wait in ms: p50 | p99 | Longest"

func (p period) cells() string {
	wait := func(percent int) string { return figure(milliseconds(percentile(p.waits, percent))) }
	return cells(figure(p.length.Seconds()), whole(len(p.waits)), whole(p.errors), whole(p.failedTries), whole(p.redirects),
		wait(50), wait(99), wait(100))
}

// newTraffic warms the client up, so that it has its connections and its map of slots.
func newTraffic(b *testing.B, addrs []string, data dataset) *traffic {
	b.Helper()
	t := &traffic{b: b, client: goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: addrs, PoolSize: trafficPool}), data: data}
	b.Cleanup(func() { t.client.Close() })
	t.client.OnNewNode(func(node *goredis.Client) { node.AddHook(tryHook(t.noteTry)) })
	must(b, t.client.Ping(b.Context()).Err())
	t.lasting(time.Second)
	return t
}

func (t *traffic) lasting(length time.Duration) period {
	return t.during(func() { time.Sleep(length) })
}

// during sends commands while f runs, and waits for their replies.
func (t *traffic) during(f func()) period {
	ctx, stop := context.WithCancel(t.b.Context())
	var running sync.WaitGroup
	end := func() {
		stop()
		running.Wait()
	}
	defer end() // f may end the benchmark
	began := time.Now()
	running.Go(func() {
		for due := began; ctx.Err() == nil; due = due.Add(time.Second / trafficRate) {
			time.Sleep(time.Until(due))
			n := t.sent
			t.sent++
			running.Go(func() { t.send(n, due) })
		}
	})
	f()
	length := time.Since(began)
	end()

	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.current
	p.length, t.current = length, period{}
	return p
}

// send times a command from when it was due. No command waits for another's reply, so a stall counts
// against every command that falls in it.
func (t *traffic) send(n int, due time.Time) {
	command := t.data.read
	if n%2 == 0 {
		command = t.data.write
	}
	err := command(t.b.Context(), t.client, n/2)
	wait := time.Since(due)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.current.waits = append(t.current.waits, wait)
	if errors.Is(err, errWrongData) {
		t.b.Error(err)
	} else if err != nil {
		t.current.errors++
	}
}

func (t *traffic) noteTry(cmd goredis.Cmder, err error) {
	// On each new connection, go-redis asks with CLIENT for features that a server need not have.
	if err == nil || cmd.Name() == "client" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, moved := goredis.IsMovedError(err)
	if moved {
		t.current.redirects++
		return
	}
	if t.current.failedTries == 0 {
		fmt.Printf("The first failed try of a period was %s: %v\n", cmd.FullName(), err)
	}
	t.current.failedTries++
	t.doubts++
}

// expectExplained fails unless failed tries can account for so many writes that were never acknowledged.
func (t *traffic) expectExplained(surplus int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if surplus > t.doubts {
		t.b.Fatalf("%d more writes took effect than were acknowledged, after %d failed tries", surplus, t.doubts)
	}
}

// A tryHook sees the outcome of each try at one node, before the cluster client decides whether to retry.
type tryHook func(goredis.Cmder, error)

func (h tryHook) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, cmd goredis.Cmder) error {
		err := next(ctx, cmd)
		h(cmd, err)
		return err
	}
}

func (tryHook) DialHook(next goredis.DialHook) goredis.DialHook { return next }

func (tryHook) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return next
}
