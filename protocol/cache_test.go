package protocol

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

const flushed = ">2 invalidate _"

// evict is the short form of an invalidation for each key.
func evict(keys ...string) string {
	return ">2 invalidate *1 " + strings.Join(keys, "; >2 invalidate *1 ")
}

func TestTracking(t *testing.T) {
	playLikeRedis(t, map[string]scene{
		"a read is invalidated once": {
			"a CLIENT TRACKING ON; MGET k j; GETDEL i", "+OK; *2 _ _; _",
			"b SET i 1; SET k 1; SET k 2; SELECT 1; SET j 1", "+OK; +OK; +OK; +OK; +OK",
			"a", evict("k", "j"),
			"a GET k", "2",
			"b SELECT 0; SET k 3 NX; EXPIRE k 100", "+OK; _; :1",
			"a", evict("k"),
		},
		"own writes": {
			"a CLIENT TRACKING ON; GET k; SET k 1", "+OK; _; +OK; " + evict("k"),
			"a CLIENT TRACKING ON NOLOOP; GET k; SET k 2; GET k", "+OK; 1; +OK; 2",
			"b SET k 3", "+OK",
			"a", evict("k"),
		},
		"transactions and scripts": {
			"a CLIENT TRACKING ON; WATCH w; MULTI; GET k; EXEC", "+OK; +OK; +OK; +QUEUED; *1 _",
			`a EVAL "return redis.call('GET', KEYS[1])" 1 j`, "_",
			`b SET w 1; EVAL "return redis.call('INCR', 'k')" 0; MULTI; INCR j; EXEC`, "+OK; :1; +OK; +QUEUED; *1 :1",
			"a", evict("k", "j"),
		},
		"OPTIN": {
			"a CLIENT TRACKING ON OPTIN; CLIENT CACHING YES; CLIENT GETNAME; GET a; GET b", "+OK; +OK; _; _; _",
			"a CLIENT CACHING YES; MULTI; PTTL c; GET d; EXEC; GET e", "+OK; +OK; +QUEUED; +QUEUED; *2 :-2 _; _",
			"a MULTI; GET f; CLIENT CACHING YES; GET g; EXEC; GET h", "+OK; +QUEUED; +QUEUED; +QUEUED; *3 _ +OK _; _",
			"a CLIENT CACHING YES; NOPE; GET i", "+OK; -ERR unknown command 'NOPE'; _",
			"b MSET a 1 b 1 c 1 d 1 e 1 f 1 h 1 i 1 g 1", "+OK",
			"a", evict("a", "c", "d", "g"),
		},
		"CLIENT CACHING ends with its transaction": {
			"a MULTI; CLIENT TRACKING ON OPTIN; CLIENT CACHING YES; EXEC; CLIENT TRACKINGINFO",
			"+OK; +QUEUED; +QUEUED; *2 +OK +OK; %3 flags ~2 on optin redirect :0 prefixes *0",
		},
		"OPTOUT": {
			"a CLIENT TRACKING ON OPTOUT NOLOOP; CLIENT CACHING NO; CLIENT TRACKINGINFO; GET a; GET b",
			"+OK; +OK; %3 flags ~4 on optout caching-no noloop redirect :0 prefixes *0; _; _",
			"b MSET a 1 b 1", "+OK",
			"a", evict("b"),
		},
		"BCAST": {
			"a CLIENT TRACKING ON BCAST PREFIX y: PREFIX x NOLOOP; CLIENT TRACKINGINFO; SET x0 1",
			"+OK; %3 flags ~3 on bcast noloop redirect :0 prefixes *2 x y:; +OK",
			"c CLIENT TRACKING ON BCAST; CLIENT TRACKINGINFO", "+OK; %3 flags ~2 on bcast redirect :0 prefixes *1 ",
			"b MSET x1 1 x2 1 x1 2 y 1", "+OK",
			"a", ">2 invalidate *2 x1 x2",
			"c", ">2 invalidate *3 x1 x2 y",
			"b SET y: 1", "+OK",
			"a", evict("y:"),
		},
		"flushes": {
			"a CLIENT TRACKING ON", "+OK",
			"c CLIENT TRACKING ON BCAST PREFIX p", "+OK",
			"b FLUSHDB", "+OK",
			"a", flushed,
			"b FLUSHALL", "+OK",
			"c", flushed + "; " + flushed,
		},
		"OFF and RESET": {
			"a CLIENT TRACKING ON; GET k; CLIENT TRACKING OFF; CLIENT GETREDIR", "+OK; _; +OK; :-1",
			"c CLIENT TRACKING ON; GET k; RESET; HELLO 3; CLIENT TRACKINGINFO", "+OK; _; +RESET; hello; %3 flags ~1 off redirect :-1 prefixes *0",
			"b SET k 1", "+OK",
			"a GET k", "1",
			"c GET k", "1",
		},
		"REDIRECT": {
			"r HELLO 2; SUBSCRIBE __redis__:invalidate", "hello; *3 subscribe __redis__:invalidate :1",
			"a HELLO 2; CLIENT TRACKING ON REDIRECT @r; CLIENT GETREDIR; GET k", "hello; +OK; :@r; $-1",
			"c CLIENT TRACKING ON REDIRECT @s; GET k", "+OK; _",
			"b SET k 1", "+OK",
			"s", evict("k"),
			"b FLUSHALL", "+OK",
			"r", "*3 message __redis__:invalidate *1 k; *3 message __redis__:invalidate $-1",
			"a GET k", "$-1",
			"c GET k", "_",
			"b CLIENT KILL ID @s; SET k 1", ":1; +OK",
			"c", ">2 tracking-redir-broken :@s",
			"c CLIENT TRACKINGINFO", "%3 flags ~2 on broken_redirect redirect :@s prefixes *0",
			"c CLIENT TRACKING ON; CLIENT TRACKINGINFO", "+OK; %3 flags ~1 on redirect :0 prefixes *0",
		},
		"RESP2 takes no push": {
			"a HELLO 2; CLIENT TRACKING ON; GET k; SET k 1; GET k", "hello; +OK; $-1; +OK; 1",
		},
		"refusals": {
			"a CLIENT TRACKING ON REDIRECT @a REDIRECT @a", "-ERR A client can only redirect to a single other client",
			"a CLIENT TRACKING ON OPTIN; CLIENT TRACKING ON OPTOUT", "+OK; -ERR You can't switch OPTIN/OPTOUT mode" + switchAdvice,
			"a CLIENT TRACKING ON BCAST", "-ERR You can't switch BCAST mode on/off" + switchAdvice,
			"a CLIENT CACHING NO", "-ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.",
			"a CLIENT CACHING x", "-ERR syntax error",
			"b CLIENT TRACKING ON BCAST PREFIX a; CLIENT TRACKING ON BCAST PREFIX c PREFIX ab; CLIENT TRACKINGINFO",
			"+OK; -ERR Prefix 'ab' overlaps with an existing prefix 'a'. Prefixes for a single client must not overlap.; " +
				"%3 flags ~2 on bcast redirect :0 prefixes *1 a",
			"b CLIENT CACHING YES", "-ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.",
		},
	})
}

func TestTrackingUnlikeRedis(t *testing.T) {
	playScenes(t, map[string]scene{
		"SWAPDB": {"a CLIENT TRACKING ON; SWAPDB 0 1", "+OK; +OK; " + flushed},
		"a read after an own write in one pipeline": {
			"a CLIENT TRACKING ON; SET k 1; GET k", "+OK; +OK; 1; " + evict("k"),
		},
		"tracking that begins in a transaction": {
			"a MULTI; GET j; CLIENT TRACKING ON; GET k; EXEC", "+OK; +QUEUED; +QUEUED; +QUEUED; *3 _ +OK _; " + evict("k"),
		},
		"limits": {
			"a CLIENT TRACKING ON BCAST PREFIX " + strings.Repeat("p", 1025), "-ERR a prefix may have at most 1024 bytes",
			"a CLIENT TRACKING ON BCAST" + strings.Repeat(" PREFIX p", 257), "-ERR a connection may track at most 256 prefixes",
			"a CLIENT GETREDIR", ":-1",
		},
	})
}

func startTracking(t *testing.T, server testServer, options string) *testClient {
	t.Helper()
	c := server.dial(t)
	c.do("HELLO 3")
	c.converse("CLIENT TRACKING ON "+options, ok)
	return c
}

func (c *testClient) expectInvalidation(key string) {
	c.tb.Helper()
	if got := lengths.ReplaceAllString(flat(c.read()), ""); got != evict(key) {
		c.tb.Fatalf("got %.200s, want %s", got, evict(key))
	}
}

func TestCachedReadsShareARoundTrip(t *testing.T) {
	node := newFakeNode()
	c := startTracking(t, start(t, Config{}, node), "OPTIN")
	c.converseUpTo(strings.Repeat("CLIENT CACHING YES; MULTI; PTTL k; GET k; EXEC;", 3))
	if got := node.pipelines(); len(got) != 1 {
		t.Errorf("the node was given %q", got)
	}
}

func TestInvalidationDoesNotOvertakeTheReplyThatItIsAbout(t *testing.T) {
	for _, options := range []string{"", "BCAST"} {
		for read, want := range map[string]string{
			"GET k":                              "_",
			"MULTI; GET k; CLIENT GETNAME; EXEC": "+OK; +QUEUED; +QUEUED; *2 _ _",
		} {
			node := newFakeNode()
			node.afterDo = func() { node.drive(func(d *fsmtest.Driver) { d.Do("SET", "k", "new") }) }
			c := startTracking(t, start(t, Config{}, node), options)
			if got, want := strings.Join(c.converseUpTo(read), "; "), want+"; "+evict("k"); got != want {
				t.Errorf("%s, tracking %q:\n got %s\nwant %s", read, options, got, want)
			}
		}
	}
}

func TestNodeThatLagsTellsOnlyNewsAndOwnWritesInTime(t *testing.T) {
	node := newFakeNode()
	node.lags = true
	server := start(t, Config{}, unguarded{node})
	scene{
		"a CLIENT TRACKING ON; GET reread", "+OK; _",
		"s CLIENT TRACKING ON; READONLY", "+OK; +OK",
		"b MSET seen 1 reread 1", "+OK",
		"s EXISTS seen", ":1",
		// The first change is no news to a. The second is: it may hold the earlier reply.
		"a MGET seen reread own", "*3 1 1 _",
		"a SET own 1; GET seen; CLIENT GETREDIR", "+OK; 1; " + evict("reread", "own") + "; :0",
		"s", evict("seen"), // a stale read may have missed it
	}.play(t, func() *testClient { return server.dial(t) })
}

// An unguarded node does not catch up for the server's periodic check, only after a write.
type unguarded struct{ *fakeNode }

func (n unguarded) Sync(ctx context.Context) error {
	if given := n.pipelines(); len(given) == 0 || !strings.HasPrefix(given[len(given)-1], "SET") {
		return nil
	}
	return n.fakeNode.Sync(ctx)
}

func TestNewTrackerHearsNothingOld(t *testing.T) {
	node := newFakeNode()
	node.lags = true
	server := start(t, Config{}, node)
	scene{
		"a CLIENT TRACKING ON", "+OK",
		"b FLUSHALL; SET k 1", "+OK; +OK",
		"c CLIENT TRACKING ON; GET k; DEL k", "+OK; 1; :1; " + evict("k"),
	}.play(t, func() *testClient { return server.dial(t) })
}

func TestExpiryInvalidatesEvenWithNoLoop(t *testing.T) {
	node := newFakeNode()
	c := startTracking(t, start(t, Config{}, node), "NOLOOP")
	c.converseUpTo("SET k v PX 1; HSET h a 1; HSETEX h PX 2 FIELDS 1 b 1; GET k; HGETALL h")
	node.drive(func(d *fsmtest.Driver) {
		d.Advance(time.Second)
		d.DeleteOverdue()
	})
	c.expectInvalidation("k")
	c.expectInvalidation("h")
}

func TestBlockedClientHearsInvalidations(t *testing.T) {
	node := newWaitingNode()
	server := start(t, Config{}, node)
	c := startTracking(t, server, "")
	c.send("GET k\nBLPOP q 0\n")
	c.expect("_")
	server.dial(t).converse("SET k 1", ok)
	c.expectInvalidation("k")
}

func TestInvalidationsPrecedeTheReplyThatEndsAWait(t *testing.T) {
	node := newFakeNode()
	node.block = func(context.Context, <-chan struct{}) reply.Value {
		node.drive(func(d *fsmtest.Driver) { d.Do("INCR", "k") })
		return reply.Bulk("job")
	}
	c := startTracking(t, start(t, Config{}, node), "")
	for range 200 { // the relay races with the reply, and often wins
		c.do("GET k")
		c.send("BLPOP q 0\n")
		c.expectInvalidation("k")
		c.expect("$3 job")
	}
}

func TestNodeThatIsCutOffEmptiesCaches(t *testing.T) {
	t.Parallel()
	node := newFakeNode()
	c := startTracking(t, start(t, Config{}, node), "")
	node.failWith("CLUSTERDOWN")
	c.expect(">2 $10 invalidate _")
}

func TestChangesAreListedOnlyWhileAClientTracks(t *testing.T) {
	node := newFakeNode()
	var listed atomic.Int64
	node.driver.Applied = func(out fsm.Outcome) { listed.Add(int64(len(out.Notices.Changes.Keys))) }
	server, sentinel := start(t, Config{}, node), start(t, Config{Sentinel: true}, node)
	other := server.dial(t)
	startTracking(t, sentinel, "OPTIN")
	other.converse("SET before 1", ok)

	a, b, c := startTracking(t, server, ""), startTracking(t, server, ""), startTracking(t, server, "BCAST PREFIX p PREFIX q")
	a.do("MGET j k k")
	b.do("GET k")
	other.converse("SET during 1", ok)
	wantFields(t, other, "", "tracking_clients:3", "tracking_total_keys:2", "tracking_total_items:3", "tracking_total_prefixes:2")

	a.Close()
	b.do("RESET")
	c.do("CLIENT TRACKING OFF")
	eventually(t, "nobody tracks", func() bool { return server.invalidator.table.Stats().Clients == 0 })
	other.converse("SET after 1", ok)
	wantFields(t, other, "", "tracking_total_keys:0", "tracking_total_items:0", "tracking_total_prefixes:0")
	if listed.Load() != 1 {
		t.Errorf("%d changes were listed, want 1", listed.Load())
	}
}

func TestSlowCacheIsDropped(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	slow := startTracking(t, server, "BCAST")
	changes := events.Changes{Keys: []events.Change{{Key: strings.Repeat("k", 1<<20)}}}
	for i := range uint64(2 * mailbox.MaxBacklog >> 20) {
		server.invalidator.table.Invalidate(i, changes)
	}
	eventually(t, "the connection ends", func() bool { return server.clients.count().clients == 0 })
	if n, err := io.Copy(io.Discard, slow); err != nil || n >= mailbox.MaxBacklog {
		t.Errorf("it could still read %d bytes, and then %v", n, err)
	}
	wantFields(t, server.dial(t), "", "tracking_clients:0", "client_output_buffer_limit_disconnections:1")
}
