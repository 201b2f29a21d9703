package protocol

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A waitingNode blocks each client until the test gives it an element.
type waitingNode struct {
	*fakeNode
	elements chan string
}

func newWaitingNode() waitingNode {
	n := waitingNode{newFakeNode(), make(chan string)}
	n.block = func(_ context.Context, release <-chan struct{}) reply.Value {
		select {
		case element := <-n.elements:
			return reply.Bulk(element)
		case <-release:
			return reply.NullArray()
		}
	}
	return n
}

func TestBlockedClientHasEarlierRepliesAndKeepsLaterCommands(t *testing.T) {
	node := newWaitingNode()
	c := start(t, Config{}, node).dial(t)
	c.send("INCR n\nBLPOP a 0\nINCR n\nBLPOP a 0\nIN")
	c.expect(":1")
	const more = 20_000 // several reads' worth
	c.send("CR n\n" + strings.Repeat("PING\n", more))
	node.elements <- "x"
	c.expect("$1 x", ":2")
	node.elements <- "y"
	c.expect("$1 y", ":3")
	c.expect(slices.Repeat([]string{"+PONG"}, more)...)
	c.converse("GET n", "$1 3")
}

func TestBlockedClientStopsSending(t *testing.T) {
	withdrawn := func(code string) func(context.Context, <-chan struct{}) reply.Value {
		return func(ctx context.Context, _ <-chan struct{}) reply.Value {
			<-ctx.Done()
			return reply.Errorf("%s for the test", code)
		}
	}
	for name, tc := range map[string]struct {
		block   func(ctx context.Context, release <-chan struct{}) reply.Value
		replies []string
		after   string // the value of a
	}{
		"while it waits":           {newWaitingNode().block, nil, "$-1"},
		"before its pop is sent":   {withdrawn("CLUSTERDOWN"), nil, "$-1"},
		"while its pop is stalled": {withdrawn("UNCERTAIN"), []string{uncertain}, "$-1"},
		"while its pop succeeds": {func(_ context.Context, release <-chan struct{}) reply.Value {
			<-release
			return reply.Bulk("x")
		}, []string{"$1 x", ok}, "$1 1"},
	} {
		t.Run(name, func(t *testing.T) {
			node := newFakeNode()
			node.block = tc.block
			server := start(t, Config{}, node)
			c := server.dial(t)
			c.send("BLPOP a 0\nSET a 1\n" + strings.Repeat("\n", 1<<20)) // the end is behind all this
			if err := c.NetConn().(*net.TCPConn).CloseWrite(); err != nil {
				t.Fatal(err)
			}
			c.expect(tc.replies...)
			c.expectEnd()
			server.dial(t).converse("GET a", tc.after)
		})
	}
}

func TestWaitEndsWhenReadAheadIsFull(t *testing.T) {
	node := newWaitingNode()
	c := start(t, Config{Limits: command.Limits{Command: 100}}, node).dial(t)
	c.send("PING\nBLPOP a 0\n")
	c.expect("+PONG")
	c.send(strings.Repeat("PING\n", 30))
	c.expect("*-1")
	c.expect(slices.Repeat([]string{"+PONG"}, 30)...)
}

func TestShutdownReleasesBlockedClients(t *testing.T) {
	node := newWaitingNode()
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.send("PING\nBLPOP a 0\n")
	c.expect("+PONG")
	if err := server.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
	c.expect("*-1")
	c.expectEnd()
}

func TestBlockedSubscriberHearsMessagesUntilItIsDropped(t *testing.T) {
	node := newWaitingNode()
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.do("HELLO 3")
	c.send("SUBSCRIBE a\nBLPOP a 0\n")
	c.expect(">3 $9 subscribe $1 a :1")
	server.dial(t).converse("PUBLISH a x", ":1")
	c.expect(">3 $7 message $1 a $1 x")
	node.subscribers.Gap()
	c.expectEnd()
}

func TestInfoCountsBlockedClients(t *testing.T) {
	node := newFakeNode()
	node.blocked = 3
	wantFields(t, start(t, Config{}, node).dial(t), "clients", "blocked_clients:3")
}
