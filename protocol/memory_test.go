package protocol

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/session"
)

// tightMemory is the MaxClientMemory of these tests.
const tightMemory = 1 << 20

func startTight(t *testing.T, node Node) testServer {
	t.Helper()
	return start(t, Config{MaxClientMemory: tightMemory}, node)
}

// sendRegardless is for a client that may be closed meanwhile.
func (c *testClient) sendRegardless(input string) { _, _ = io.WriteString(c, input) }

func (c *testClient) skip(bytes int) {
	c.tb.Helper()
	_, err := io.CopyN(io.Discard, c, int64(bytes))
	if err != nil {
		c.tb.Fatalf("reading %d bytes: %v", bytes, err)
	}
}

// expectEvictions also waits until the memory of the evicted is free.
func expectEvictions(t *testing.T, server testServer, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " clients are evicted"), func() bool { return server.stats.evicted.Load() >= int64(count) })
	eventually(t, "the rest fit", func() bool { return server.memory.Used() <= tightMemory })
}

// longNames returns different names that have twice tightMemory together.
func longNames(length int) (names []string) {
	for i := range 2 * tightMemory / length {
		names = append(names, fmt.Sprintf("%0*d", length, i))
	}
	return names
}

func TestWhatAConnectionRegistersIsCounted(t *testing.T) {
	for _, name := range []string{"WATCH", "SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"} {
		t.Run(name, func(t *testing.T) {
			server := startTight(t, newFakeNode())
			c := server.dial(t)
			for names := range slices.Chunk(longNames(1000), 30) {
				c.sendRegardless(multibulk(append([]string{name}, names...)...))
			}
			expectEvictions(t, server, 1)
		})
	}
}

func TestWatchesThatRepeatOrHaveEndedAreNotCounted(t *testing.T) {
	c := startTight(t, newFakeNode()).dial(t)
	names := longNames(16_000)
	for range names {
		c.converse("WATCH "+names[0], "+OK")
	}
	for _, name := range names {
		c.send("WATCH " + name + "\nMULTI\nEXEC\n")
		c.expect("+OK", "+OK", "*0")
	}
}

func TestOneCommandOrReplyMayBeLargerThanTheLimit(t *testing.T) {
	const size = 4 * tightMemory
	server := startTight(t, newFakeNode())
	c, value := server.dial(t), strings.Repeat("v", size)
	c.send(multibulk("SET", "k", value))
	c.expect("+OK")
	c.send("MULTI\n" + strings.Repeat(multibulk("SET", "k", value), 2) + "EXEC\n")
	c.expect("+OK", "+QUEUED", "+QUEUED", "*2 +OK +OK")

	bulk := len(fmt.Sprintf("$%d\r\n\r\n", size)) + size
	c.send("GET k\nGET k\nGET k\nMGET k k k k k k k k\nPING\n") // the last of them is streamed
	c.skip(3*bulk + len("*8\r\n") + 8*bulk)
	c.expect("+PONG")
	eventually(t, "all is given back", func() bool { return server.memory.Used() <= clientio.MaxReadBuffer })
}

func TestOnlyOneOfSeveralLargeHoldingsIsExempt(t *testing.T) {
	const size = 2 * tightMemory
	value := strings.Repeat("v", size)
	for name, input := range map[string]string{
		"unfinished command":                   multibulk("SET", "k", value)[:size],
		"open transaction":                     "MULTI\n" + multibulk("SET", "k", value),
		"many short commands in a transaction": "MULTI\n" + strings.Repeat("GET a\n", 10_000),
		"streamed reply":                       "MGET" + strings.Repeat(" k", 100) + "\n",
		"wait for many keys":                   multibulk(slices.Concat([]string{"BLPOP"}, slices.Repeat([]string{"a"}, 10_000), []string{"0"})...),
	} {
		t.Run(name, func(t *testing.T) {
			node := newWaitingNode()
			node.drive(func(d *fsmtest.Driver) { d.Do("SET", "k", value) })
			server := startTight(t, node)
			for range 3 {
				server.dial(t).sendRegardless(input)
			}
			eventually(t, "two clients are evicted", func() bool { return server.stats.evicted.Load() >= 2 })
			server.dial(t).converse("PING", "+PONG")
		})
	}
}

// A cannedNode gives the same reply to every call.
type cannedNode struct {
	*fakeNode
	value reply.Value
}

func (n cannedNode) Do(context.Context, *session.Session, int, []command.Call) []reply.Value {
	return []reply.Value{n.value}
}

func TestStalledConnectionIsCountedForItsTypedReplies(t *testing.T) {
	const items, size = 100_000, 200
	value := reply.Bulks(slices.Repeat([]string{strings.Repeat("v", size)}, items)...)
	server := start(t, Config{}, cannedNode{newFakeNode(), value})
	c := server.dial(t)
	c.send("LRANGE list 0 -1\n")
	eventually(t, "the reply is counted", func() bool { return server.memory.Used() >= items*(size+reply.ItemMemory) })
	if queued := server.clients.all()[0].socket.Unsent(); queued > 2*clientio.Window {
		t.Errorf("%d bytes of a streamed reply were copied", queued)
	}
	c.Close()
	eventually(t, "all is given back", func() bool { return server.memory.Used() == 0 })
}

// A stream's entries take more on the wire than in memory.
func TestReplyIsExemptForAllThatItTakesOnTheWire(t *testing.T) {
	const items = 1 << 20
	const size = len("*1048576\r\n") + items*len("$1\r\nv\r\n")
	server := startOnPipes(t, Config{MaxClientMemory: tightMemory}, cannedNode{newFakeNode(), reply.Packed(strings.Repeat("\x01v", items))})
	c := server.dial(t)
	c.send("XRANGE stream - +\n")
	eventually(t, "the reply is rendered", func() bool {
		return server.memory.Used() > int64(size-clientio.Window) || server.stats.evicted.Load() > 0
	})
	c.skip(size)
}

// Each client's read buffer grows while the others are idle. Then all fill theirs at once.
func TestPipelinesAreCutShorterWhileMemoryIsShort(t *testing.T) {
	const clients, null = 16, len("$-1\r\n")
	get := multibulk("GET", "twelve-bytes")
	depth := clientio.MaxReadBuffer / len(get)
	begun, release := make(chan struct{}), make(chan struct{})
	server := startOnPipes(t, Config{MaxClientMemory: 16 << 20}, stallingNode{newFakeNode(), begun, release})
	var all []*testClient
	for range clients {
		c := server.dial(t)
		c.send(strings.Repeat(get, 2*depth))
		c.skip(2 * depth * null)
		all = append(all, c)
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	for _, c := range all {
		sending.Go(func() { c.sendRegardless("GET stall\n" + strings.Repeat(get, depth-1)) })
		<-begun
	}
	close(release)
	if evicted := server.stats.evicted.Load(); evicted > 0 {
		t.Errorf("%d clients were evicted", evicted)
	}
	for _, c := range all {
		c.skip(depth * null)
	}
}

// The first client does not close its side, so its connection lingers.
func TestClosingConnectionLeavesItsRoomToOthers(t *testing.T) {
	server := startTight(t, newFakeNode())
	set := multibulk("SET", "k", strings.Repeat("v", 2*tightMemory))
	leaving, next := server.dial(t), server.dial(t)
	leaving.send("MULTI\n" + set + set + "QUIT\n")
	leaving.expect("+OK", "+QUEUED", "+QUEUED", "+OK")
	leaving.expectEnd()
	next.send(set)
	next.expect("+OK")
}

// The redirect is in the middle of a round trip, so it is slow to close.
func TestRedirectIsBrokenOnceItIsEvicted(t *testing.T) {
	begun, release := make(chan struct{}), make(chan struct{})
	server := startTight(t, stallingNode{newFakeNode(), begun, release})
	defer close(release)
	redirect, c := server.dial(t), server.dial(t)
	id := redirect.do("CLIENT ID")
	c.converse("CLIENT TRACKING ON BCAST REDIRECT "+id[1:], "+OK")
	redirect.send("GET stall\n")
	<-begun
	writer := server.dial(t)
	for _, name := range longNames(16_000) {
		writer.converse("SET "+name+" v", "+OK")
	}
	if evicted := server.stats.evicted.Load(); evicted != 1 {
		t.Fatalf("%d clients were evicted", evicted)
	}
	if info := c.do("CLIENT TRACKINGINFO"); !strings.Contains(info, "broken_redirect") {
		t.Errorf("invalidations are lost without a word: %s", info)
	}
}

// The subscribers are in the middle of a round trip, so nothing leaves their mailboxes.
func TestMailboxesAreCounted(t *testing.T) {
	for name, tc := range map[string]struct{ listen, cause string }{
		"messages":      {"SUBSCRIBE news", "PUBLISH news %s"},
		"invalidations": {"CLIENT TRACKING ON BCAST", "SET %s v"},
		"MONITOR":       {"MONITOR", "ECHO %s"},
	} {
		t.Run(name, func(t *testing.T) {
			const subscribers = 3
			begun, release := make(chan struct{}), make(chan struct{})
			server := startTight(t, stallingNode{newFakeNode(), begun, release})
			for range subscribers {
				c := server.dial(t)
				c.do("HELLO 3")
				c.do(tc.listen)
				c.send("GET stall\n")
				<-begun
			}
			cause, names := server.dial(t), longNames(16_000)
			for _, name := range names[:len(names)/4] {
				cause.do(fmt.Sprintf(tc.cause, name))
			}
			if server.stats.evicted.Load() > 0 {
				t.Error("what the subscribers share was counted for each")
			}
			for _, name := range slices.Concat(names, names) {
				cause.do(fmt.Sprintf(tc.cause, name))
			}
			close(release)
			expectEvictions(t, server, 1)
		})
	}
}

// A stallingNode keeps a round trip for the key "stall" until release is closed.
type stallingNode struct {
	*fakeNode
	begun, release chan struct{}
}

func (n stallingNode) Do(ctx context.Context, s *session.Session, db int, calls []command.Call) []reply.Value {
	if slices.Contains(calls[0].Args, "stall") {
		n.begun <- struct{}{}
		<-n.release
	}
	return n.fakeNode.Do(ctx, s, db, calls)
}

func TestTrackedKeysAndTheSlowlogKeepToTheirShares(t *testing.T) {
	server := startTight(t, newFakeNode())
	c := server.dial(t)
	c.converse("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 10000", "+OK", "CLIENT TRACKING ON", "+OK")
	for _, name := range longNames(16_000) {
		c.converse("GET "+name, "$-1")
	}
	held := server.memory.Common().Held()
	if held < tightMemory/trackingShare || held > tightMemory/trackingShare+tightMemory/slowlogShare {
		t.Errorf("they are counted for %d bytes", held)
	}
	c.converse("CLIENT TRACKING OFF", "+OK", "SLOWLOG RESET", "+OK")
	if held := server.memory.Common().Held(); held != 0 {
		t.Errorf("%d bytes are left", held)
	}
}
