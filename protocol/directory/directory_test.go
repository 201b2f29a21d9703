package directory

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

// These tests run on synctest's clock, which moves only while every goroutine waits.

const (
	timeout = time.Second
	latency = time.Millisecond
)

var news = Topic{Channel, "news"}

// A fault is what happens to the requests to and from a node.
type fault uint8

const (
	healthy  fault = iota
	refusing       // as a dead node does, or one of an earlier release
	silent
)

// A cluster is directories that call each other directly.
type cluster struct {
	t *testing.T

	mu      sync.Mutex
	members []string
	nodes   map[string]*Directory
	stops   map[string]context.CancelFunc
	faults  map[string]fault
	asked   int
	breaks  map[string]int           // how many of a node's next requests lose their connection
	logs    map[string]*bytes.Buffer // written by a node's goroutines: read them after synctest.Wait
}

func startCluster(t *testing.T) (c *cluster, a, b *Directory) {
	t.Helper()
	c = &cluster{
		t: t, members: []string{"a", "b"},
		nodes: map[string]*Directory{}, stops: map[string]context.CancelFunc{}, faults: map[string]fault{},
		breaks: map[string]int{}, logs: map[string]*bytes.Buffer{},
	}
	return c, c.start("a"), c.start("b")
}

// start replaces any earlier directory of that name, as a restart does.
func (c *cluster) start(name string) *Directory {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stops[name] != nil {
		c.stops[name]()
	}
	c.logs[name] = new(bytes.Buffer)
	d := New(Config{Self: name, Peers: peers{c, name}, Timeout: timeout, Logger: slog.New(slog.NewTextHandler(c.logs[name], nil))})
	ctx, stop := context.WithCancel(c.t.Context())
	c.nodes[name], c.stops[name] = d, stop
	var running sync.WaitGroup
	running.Go(func() { d.Run(ctx) })
	c.t.Cleanup(running.Wait)
	return d
}

func (c *cluster) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// route returns the node that a request or its answer reaches, after the time that this takes.
func (c *cluster) route(ctx context.Context, from, to string) (d *Directory, err error) {
	notify.Sleep(ctx, latency)
	var f fault
	c.change(func() { d, f = c.nodes[to], max(c.faults[from], c.faults[to]) })
	switch f {
	case refusing:
		return nil, errors.New("refused")
	case silent:
		<-ctx.Done()
	default:
	}
	return d, ctx.Err()
}

type peers struct {
	c    *cluster
	self string
}

func (p peers) Members() (others []string) {
	p.c.change(func() { others = slices.Clone(p.c.members) })
	return slices.DeleteFunc(others, func(m string) bool { return m == p.self })
}

func (p peers) Ask(ctx context.Context, member string, req Request) (Update, error) {
	var broken bool
	p.c.change(func() {
		p.c.asked++
		broken = p.c.breaks[p.self] > 0
		p.c.breaks[p.self]--
	})
	if broken {
		return Update{}, net.ErrClosed
	}
	d, err := p.c.route(ctx, p.self, member)
	if err != nil {
		return Update{}, err
	}
	update := d.Serve(ctx, req)
	_, err = p.c.route(ctx, member, p.self)
	return update, err
}

// subscribe does what SUBSCRIBE does, and returns how long that took.
func subscribe(t *testing.T, d *Directory, topics ...Topic) time.Duration {
	t.Helper()
	began := time.Now()
	mustAdd(t, d, topics...)
	d.AwaitReaders(t.Context())
	return time.Since(began)
}

func expectCount(t *testing.T, v View, want int) {
	t.Helper()
	if got := v.Subscribers(news.Name, false); got != want {
		t.Fatalf("it counts %d subscribers, want %d", got, want)
	}
}

func TestChangesAreCountedOnceAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, a, b := startCluster(t)
		many := append(numbered(Channel, "#", 3*maxUpdateBytes/64), news)
		subscribe(t, a, many...)
		expectCount(t, b.View(), 1)
		if took := subscribe(t, b, news); took > 2*latency {
			t.Errorf("subscribing took %v, want one round trip", took)
		}
		expectCount(t, a.View(), 2)

		a.Remove(many)
		a.AwaitReaders(t.Context())
		if copied := b.View()[1]; copied.bytes != 0 || a.own.log.bytes != 0 {
			t.Errorf("ended topics take %d bytes in the copy, and %d in the log", copied.bytes, a.own.log.bytes)
		}

		// Counting asks nobody.
		synctest.Wait()
		c.change(func() { c.asked = 0 })
		expectCount(t, a.AwaitView(t.Context()), 1)
		c.change(func() {
			if c.asked > 0 {
				t.Errorf("counting took %d requests", c.asked)
			}
		})
	})
}

func TestLostMemberDelaysSubscribingOnceAndCountingNever(t *testing.T) {
	for name, f := range map[string]fault{"refusing": refusing, "silent": silent} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, a, b := startCluster(t)
				subscribe(t, b, news)
				c.change(func() { c.faults["b"] = f })
				var waiting sync.WaitGroup
				waiting.Go(func() {
					for range 100 {
						time.Sleep(timeout / 50)
						began := time.Now()
						a.AwaitView(t.Context())
						if took := time.Since(began); took > 0 {
							t.Errorf("counting took %v", took)
						}
					}
				})
				if took := subscribe(t, a, news); took > a.cfg.lease() {
					t.Errorf("the first subscription took %v", took)
				}
				if took := subscribe(t, a, news); took > 0 {
					t.Errorf("the second subscription took %v", took)
				}
				waiting.Wait()
				expectCount(t, a.View(), 2)

				c.change(func() { c.faults["b"] = healthy })
				time.Sleep(a.cfg.lease())
				expectCount(t, a.View(), 3)
				expectCount(t, b.View(), 3)
			})
		})
	}
}

func TestMemberIsCountedThoughEachEndHangsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, a, b := startCluster(t)
		subscribe(t, b, news)
		c.change(func() { c.breaks["a"] = 2 })
		for range 2 * heartbeat / latency {
			time.Sleep(latency)
			expectCount(t, a.AwaitView(t.Context()), 1)
		}
	})
}

func TestOnlyALastingFailureIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, a, _ := startCluster(t)
		refuseFor := func(d time.Duration) {
			c.change(func() { c.faults["b"] = refusing })
			time.Sleep(d)
			c.change(func() { c.faults["b"] = healthy })
			time.Sleep(a.cfg.lease())
		}
		refuseFor(timeout)
		refuseFor(timeout)
		refuseFor(10 * timeout)
		synctest.Wait()
		lines := slices.Collect(strings.Lines(c.logs["a"].String()))
		if len(lines) != 2 || !strings.Contains(lines[0], "member=b reason=refused") || !strings.Contains(lines[1], "again") {
			t.Errorf("want the start and the end of the last failure, got %q", lines)
		}
	})
}

func TestRestartRemovalAndJoining(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, a, b := startCluster(t)
		subscribe(t, a, news)
		subscribe(t, b, news)
		subscribe(t, b, news)

		b = c.start("b")
		expectCount(t, b.AwaitView(t.Context()), 1)
		subscribe(t, b, news)
		expectCount(t, a.View(), 2)

		joined := c.start("c")
		c.change(func() { c.members = []string{"a", "c"} })
		expectCount(t, a.AwaitView(t.Context()), 1)
		subscribe(t, a, news)
		expectCount(t, joined.AwaitView(t.Context()), 2)
	})
}

func TestReaderThatMissedTheEndOfATopicBeginsAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, m := New(Config{Timeout: timeout}), newMirror("", nil)
		catchUp := func() {
			err := m.apply(d.Serve(t.Context(), Request{"reader", m.cursor}))
			if err != nil {
				t.Fatal(err)
			}
		}
		mustAdd(t, d, news)
		catchUp()
		time.Sleep(d.cfg.lease())
		d.Remove([]Topic{news})
		if d.own.log.bytes != 0 {
			t.Error("the log keeps an ended topic for a reader whose lease is over")
		}
		catchUp()
		expectCount(t, View{m.table}, 0)
	})
}

func TestCopyHasTheLimitsOfATable(t *testing.T) {
	for _, topic := range []Topic{{Kinds, ""}, {Pattern, strings.Repeat("?", MaxPatternLength+1)}, {Shard, strings.Repeat("n", MaxBytes)}} {
		err := newMirror("", nil).apply(Update{Changes: []Change{{topic, 1}}})
		if !errors.Is(err, errBeyondLimits) {
			t.Errorf("kind %d: got %v", topic.Kind, err)
		}
	}
}
