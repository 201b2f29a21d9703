package clustertest

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// These measurements compare two loads on one cluster. The loads take turns, so that
// whatever else slows the machine slows both.
var ratioPairs = flag.Int("pairs", 0, "how many turns each load has in the tests that compare two rates")

func startRatios(t *testing.T) *harness.Cluster {
	t.Helper()
	if *ratioPairs == 0 {
		t.Skip("a measurement: ask for it with -pairs 7")
	}
	return harness.Start(t, harness.Options{Flags: []string{steadyLeader}})
}

// A load makes the next pipeline of a client.
type load func() [][]string

// A bench is the clients of a measurement.
type bench struct {
	t     *testing.T
	conns []*resptest.Conn
	turn  time.Duration
	// good tells a reply that did the work from one that missed.
	good func(reply.Value) bool
}

func newBench(t *testing.T, nodes []*harness.Node, clients int, turn time.Duration) *bench {
	t.Helper()
	b := &bench{t: t, turn: turn}
	for i := range clients {
		b.conns = append(b.conns, nodes[i%len(nodes)].Dial())
	}
	return b
}

// rate runs a load for one turn, and returns its commands per second.
func (b *bench) rate(next load) float64 {
	b.t.Helper()
	var answered atomic.Int64
	var clients errgroup.Group
	began := time.Now()
	for _, conn := range b.conns {
		clients.Go(func() error {
			for first := true; first || time.Since(began) < b.turn; first = false {
				commands := next()
				if err := b.exchange(conn, commands); err != nil {
					return err
				}
				answered.Add(int64(len(commands)))
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		b.t.Fatal(err)
	}
	return float64(answered.Load()) / time.Since(began).Seconds()
}

func (b *bench) exchange(conn *resptest.Conn, commands [][]string) error {
	if err := conn.Send(commands...); err != nil {
		return err
	}
	for _, command := range commands {
		if v, err := conn.Receive(); err != nil {
			return err
		} else if v.IsError() || !b.good(v) {
			return fmt.Errorf("%q answered %s", command, resptest.Format(v))
		}
	}
	return nil
}

// compare fails unless the median ratio of the subject's rate to the base's is as wanted.
func (b *bench) compare(name string, base, subject load, want float64) {
	b.t.Helper()
	compareRates(b.t, name, func() float64 { return b.rate(base) }, func() float64 { return b.rate(subject) }, want)
}

// compareRates is compare for any two functions that measure one turn.
func compareRates(t *testing.T, name string, base, subject func() float64, want float64) {
	t.Helper()
	var bases, subjects, ratios []float64
	for i := range *ratioPairs {
		if i%2 == 0 {
			bases, subjects = append(bases, base()), append(subjects, subject())
		} else {
			subjects, bases = append(subjects, subject()), append(bases, base())
		}
		ratios = append(ratios, subjects[i]/bases[i])
	}
	t.Logf("%-32s %7.0f/s against %7.0f/s: ratio %.2f (%.2f to %.2f)",
		name, median(subjects), median(bases), median(ratios), slices.Min(ratios), slices.Max(ratios))
	if median(ratios) < want {
		t.Errorf("%s: the ratio is below %.2f", name, want)
	}
}

func TestScriptRate(t *testing.T) {
	const rateLimit = `
		local hits = redis.call('INCR', KEYS[1])
		if hits == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
		return hits`
	c := startRatios(t)
	leader := c.Leader()
	sha := ask(t, leader, "SCRIPT", "LOAD", rateLimit).Text
	incr, script := resptest.Split("INCR plain"), resptest.Split("EVALSHA "+sha+" 1 limited 100")
	for _, nodes := range [][]*harness.Node{{leader}, c.Nodes} {
		b := newBench(t, nodes, 50, time.Second)
		b.good = func(v reply.Value) bool { return v.Int > 0 }
		b.compare(fmt.Sprintf("script, clients on %d of 3 nodes", len(nodes)),
			func() [][]string { return incr }, func() [][]string { return script }, 0.5)
	}
}

// A collectionKind has the commands for one type. In them, <key> is the collection,
// <i> the position of an element, <name> its name and <n> a random number.
type collectionKind struct {
	name, add, element, count string
	// No write changes the size for long, and every one changes the contents.
	reads, writes []string
}

var collectionKinds = []collectionKind{
	{
		name: "set", add: "SADD", element: "<name>", count: "SCARD",
		reads: []string{"SISMEMBER <key> <name>"}, writes: []string{"SREM <key> <name>", "SADD <key> <name>"},
	},
	{
		name: "zset", add: "ZADD", element: "<n> <name>", count: "ZCARD",
		reads: []string{"ZSCORE <key> <name>", "ZRANK <key> <name> WITHSCORE"}, writes: []string{"ZADD <key> <n> <name>"},
	},
	{
		name: "list", add: "RPUSH", element: "<name>", count: "LLEN",
		reads: []string{"LINDEX <key> <i>"}, writes: []string{"LSET <key> <i> <n>", "LPUSH <key> <name>", "RPOP <key>"},
	},
	{
		name: "hash", add: "HSET", element: "<name> <n>", count: "HLEN",
		reads: []string{"HGET <key> <name>"}, writes: []string{"HSET <key> <name> <n>"},
	},
}

const (
	fewElements, manyElements = 1000, 1_000_000
	// collectionPipeline keeps round trips and syncs from hiding the cost of the commands.
	collectionPipeline = 48
)

func (k collectionKind) key(size int) string { return fmt.Sprintf("%s:%07d", k.name, size) }

// expand appends a template's words for the element at position i.
func expand(args, template []string, key string, i int) []string {
	for _, word := range template {
		switch word {
		case "<key>":
			word = key
		case "<i>":
			word = strconv.Itoa(i)
		case "<name>":
			word = strconv.Itoa(10*manyElements + i) // of one length in both collections
		case "<n>":
			word = strconv.Itoa(rand.IntN(1e9))
		}
		args = append(args, word)
	}
	return args
}

func (k collectionKind) fill(t *testing.T, n *harness.Node, size int) {
	t.Helper()
	template := strings.Fields(k.element)
	element := func(i int) []string { return expand(nil, template, "", i) }
	openSession(t, n.Addr).all(resptest.Fill([]string{k.add, k.key(size)}, size, element)...)
}

// load sends the commands for elements that are drawn evenly from the whole collection.
func (k collectionKind) load(lines []string, size int) load {
	key, templates := k.key(size), resptest.Split(lines...)
	return func() [][]string {
		commands := make([][]string, 0, collectionPipeline)
		for len(commands) < collectionPipeline {
			i := rand.IntN(size)
			for _, template := range templates {
				commands = append(commands, expand(make([]string, 0, len(template)), template, key, i))
			}
		}
		return commands
	}
}

// TestCollectionRate keeps all the collections in one cluster. So the small ones share the
// large ones' heap and snapshots, and the two loads differ only in the size of what they touch.
func TestCollectionRate(t *testing.T) {
	c := startRatios(t)
	leader := c.Leader()
	for _, k := range collectionKinds {
		k.fill(t, leader, fewElements)
		k.fill(t, leader, manyElements)
	}
	b := newBench(t, []*harness.Node{leader}, 16, 200*time.Millisecond)
	compareAll := func(when string) {
		for _, k := range collectionKinds {
			b.good = func(v reply.Value) bool { return !isNull(v) && (v.Kind != reply.KindInt || v.Int > 0) }
			b.compare(k.name+" reads"+when, k.load(k.reads, fewElements), k.load(k.reads, manyElements), 1.0/3)
			b.good = func(v reply.Value) bool { return !isNull(v) }
			b.compare(k.name+" writes"+when, k.load(k.writes, fewElements), k.load(k.writes, manyElements), 1.0/3)
			for _, size := range []int{fewElements, manyElements} {
				leader.Expect(k.count+" "+k.key(size), strconv.Itoa(size))
			}
		}
	}
	compareAll("")
	amidSnapshots(t, c, func() { compareAll(" amid snapshots") })
}

// amidSnapshots runs f while every node takes one snapshot after another.
func amidSnapshots(t *testing.T, c *harness.Cluster, f func()) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var savers errgroup.Group
	before := map[*harness.Node]harness.Info{}
	for _, n := range c.Nodes {
		before[n] = n.Info()
		conn := n.Dial()
		conn.Timeout = 2 * time.Minute
		savers.Go(func() error { return keepSaving(ctx, conn) })
	}
	defer func() {
		stop()
		if err := savers.Wait(); err != nil {
			t.Error(err)
		}
	}()
	f()
	for _, n := range c.Nodes {
		info := n.Info()
		t.Logf("%s finished %d SAVEs meanwhile", n, info.Int("raft_snapshots_taken")-before[n].Int("raft_snapshots_taken"))
		if info["raft_snapshot_index"] == before[n]["raft_snapshot_index"] {
			t.Errorf("%s took no snapshot", n)
		}
	}
}

func keepSaving(ctx context.Context, conn *resptest.Conn) error {
	for ctx.Err() == nil {
		// Without a write since the last snapshot, SAVE has nothing to do.
		replies, err := conn.Pipeline(resptest.Split("INCR saves", "SAVE")...)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(replies, reply.Value.IsError); i >= 0 {
			return fmt.Errorf("saving: %s", replies[i].Text)
		}
	}
	return nil
}
