package clustertest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

const cacheFlush = "[invalidate nil]"

func track(t *testing.T, n *harness.Node, options string) *resptest.Conn {
	t.Helper()
	conn := n.Dial()
	send(t, conn, "HELLO 3")
	receive(t, conn)
	converse(t, conn, "CLIENT TRACKING ON "+options, "OK")
	return conn
}

// expectInvalidation takes a flush for one too: a slow election or a busy machine causes that.
func expectInvalidation(t *testing.T, conn *resptest.Conn, key string) {
	t.Helper()
	if got := resptest.Format(receive(t, conn)); got != "[invalidate ["+key+"]]" && got != cacheFlush {
		t.Fatalf("got %.200s, want the invalidation of %s", got, key)
	}
}

func cacheHearsOfWritesAndExpiry(t *testing.T, c *harness.Cluster) { //nolint:thelper // it is a subtest
	for _, home := range c.Nodes {
		conn, other := track(t, home, ""), c.Others(home)[0]
		for _, write := range []string{"INCR k", "EVAL return(redis.call('INCR','k')) 0"} {
			for _, through := range c.Nodes {
				// A follower applies this after the read, which has seen it. So it is no news.
				through.Expect("MSET k 1 mark 1", "OK")
				converse(t, conn, "MGET k mark", "[1 1]")
				through.Expect("DEL mark", "1")
				expectReply(t, conn, "[invalidate [mark]]")
				through.Expect(write, "2")
				expectReply(t, conn, "[invalidate [k]]")
			}
		}

		converse(t, conn, "GET k", "2", "DEL k", "1", "PING", "[invalidate [k]]")
		expectReply(t, conn, "PONG")

		converse(t, conn, "CLIENT TRACKING ON NOLOOP", "OK", "HSET h a 1 b 1", "2", "HGET h a", "1", "GET k", "nil")
		converse(t, conn, "HPEXPIRE h 1 FIELDS 1 a", "[1]")
		expectReply(t, conn, "[invalidate [h]]")
		converse(t, conn, "SET k v PX 1", "OK")
		expectReply(t, conn, "[invalidate [k]]")

		other.Expect("SWAPDB 0 1", "OK")
		expectReply(t, conn, cacheFlush)
		other.Expect("FLUSHALL", "OK")
		expectReply(t, conn, cacheFlush)
	}
}

func TestCacheOutlivesAFailover(t *testing.T) {
	c := start(t, "--request-timeout=30s")
	leader, followers := c.Leader(), c.Followers()
	conn := track(t, followers[0], "")
	converse(t, conn, "GET k", "nil")
	leader.Kill()
	followers[1].Expect("SET k v", "OK")
	expectInvalidation(t, conn, "k")
}

func TestCacheOfANodeThatIsCutOffIsEmptied(t *testing.T) {
	c := startProxied(t)
	for _, pick := range []func() *harness.Node{func() *harness.Node { return c.Followers()[0] }, func() *harness.Node { return c.Leader() }} {
		home := pick()
		conn := track(t, home, "")
		converse(t, conn, "GET k", "nil")
		c.Isolate(harness.Silent, home)
		expectReply(t, conn, cacheFlush)
		c.Heal()
		c.WaitHealthy()
	}
}

// A cache keeps what it reads until it is told otherwise, as the protocol says.
type cache struct {
	conn    *resptest.Conn
	options string
	held    map[string]string
}

// listen receives one reply, or acts on one push.
func (c *cache) listen() (v reply.Value, pushed bool, err error) {
	if v, err = c.conn.Receive(); err != nil || v.Kind != reply.KindPush {
		return v, false, err
	}
	if v.Items[1].Kind == reply.KindNull {
		clear(c.held)
	}
	for _, key := range v.Items[1].Items {
		delete(c.held, key.Text)
	}
	return v, true, nil
}

// fetch sends a pipeline whose last reply is the value of a key, or ends with it.
func (c *cache) fetch(key string, lines ...string) error {
	if err := c.conn.Send(resptest.Split(lines...)...); err != nil {
		return err
	}
	for answered := 0; answered < len(lines); {
		v, pushed, err := c.listen()
		if err != nil || v.IsError() {
			return cmp.Or(err, fmt.Errorf("%q: %s", lines, v.Text))
		}
		if !pushed {
			answered++
		}
		if answered == len(lines) {
			if len(v.Items) > 0 {
				v = v.Items[len(v.Items)-1]
			}
			c.held[key] = resptest.Format(v)
		}
	}
	return nil
}

func (c *cache) read(key string) error {
	if c.options == "OPTIN" {
		return c.fetch(key, "CLIENT CACHING YES", "MULTI", "PTTL "+key, "GET "+key, "EXEC")
	}
	return c.fetch(key, "GET "+key)
}

// step reads a key that it lacks, or writes one and reads it back.
func (c *cache) step(rng *rand.Rand, key string) error {
	_, held := c.held[key]
	switch {
	case c.options != "OPTIN" && rng.IntN(6) == 0:
		return c.fetch(key, "INCR "+key, "GET "+key)
	case held:
		return c.fetch("", "PING")
	}
	return c.read(key)
}

func TestCacheNeverEndsStale(t *testing.T) {
	const steps, keys = 6, 12
	rounds := 30
	if testing.Short() {
		rounds = 10
	}
	c := start(t, "--request-timeout=30s")
	seeds := rand.New(rand.NewPCG(chooseSeed(t), 0))

	var caches []*cache
	var writers []*resptest.Conn
	for _, n := range c.Nodes {
		writers = append(writers, n.Dial())
		for _, options := range []string{"", "OPTIN", "NOLOOP", "BCAST", "BCAST NOLOOP", "OPTOUT"} {
			conn := track(t, n, options)
			if options == "OPTOUT" {
				converse(t, conn, "READONLY", "OK")
			}
			caches = append(caches, &cache{conn, options, map[string]string{}})
		}
	}
	compared := 0
	for round := range rounds {
		var clients errgroup.Group
		run := func(step func(rng *rand.Rand, key string) error) {
			rng := rand.New(rand.NewPCG(seeds.Uint64(), 0))
			clients.Go(func() (err error) {
				for i := 0; i < steps && err == nil; i++ {
					err = step(rng, fmt.Sprint("k", rng.IntN(keys)))
				}
				return err
			})
		}
		for _, k := range caches {
			run(k.step)
		}
		for _, conn := range writers {
			run(func(rng *rand.Rand, key string) error {
				writes := []string{"INCR %", "DEL %", "MULTI;INCRBY % 10;EXEC", "EVAL return(redis.call('INCRBY','%',100)) 0"}
				lines := strings.ReplaceAll(writes[rng.IntN(len(writes))], "%", key)
				_, err := conn.Pipeline(resptest.Split(strings.Split(lines, ";")...)...)
				return err
			})
		}
		if round%10 == 5 {
			changeLeader(c)
		}
		if err := clients.Wait(); err != nil {
			t.Fatal(err)
		}

		awaitInvalidations(t, c.Nodes[0], caches, fmt.Sprint("mark", round))
		for i := range keys {
			compared += compareCaches(t, c.Nodes[0], caches, fmt.Sprint("k", i))
		}
	}
	if t.Logf("%d cached values were compared", compared); compared < rounds {
		t.Error("the caches held next to nothing")
	}
}

// compareCaches fails unless all that hold a key have its current value. It counts them.
func compareCaches(t *testing.T, with *harness.Node, caches []*cache, key string) (holders int) {
	t.Helper()
	want := resptest.Format(with.Do("GET " + key))
	for i, k := range caches {
		got, held := k.held[key]
		if held && got != want {
			t.Fatalf("cache %d (%s) holds %s for %s, which is %s", i, k.options, got, key, want)
		} else if held {
			holders++
		}
	}
	return holders
}

// awaitInvalidations writes a new key that all caches hold. Its invalidation follows those
// of every earlier write.
func awaitInvalidations(t *testing.T, through *harness.Node, caches []*cache, mark string) {
	t.Helper()
	var readers errgroup.Group
	for _, k := range caches {
		readers.Go(func() error { return k.read(mark) })
	}
	if err := readers.Wait(); err != nil {
		t.Fatal(err)
	}
	through.Expect("SET "+mark+" 1", "OK")
	for _, k := range caches {
		for k.held[mark] != "" {
			if _, _, err := k.listen(); err != nil {
				t.Fatal(err)
			}
		}
	}
}
