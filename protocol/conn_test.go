package protocol

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

func TestPipelineReachesTheNodeWhole(t *testing.T) {
	node := newFakeNode()
	c := start(t, Config{}, node).dial(t)
	c.send("SET a 1\nINCR a\nGET a\nSELECT 1\nGET a\nNOPE\nSET a 5\nGET\nGET a\nTIME\n")
	c.expect("+OK", ":2", "$1 2", "+OK", "$-1", "-ERR unknown command 'NOPE'", "+OK",
		"-ERR wrong number of arguments for 'get' command", "$1 5", "*2 $10 1700000000 $6 123000")

	// Later traffic must leave alone what the node was given earlier.
	c.converse("SET overwrites everything", "+OK")
	want := []string{"SET a 1; INCR a; GET a", "GET a; SET a 5; GET a; TIME", "SET overwrites everything"}
	if diff := cmp.Diff(want, node.pipelines()); diff != "" {
		t.Error(diff)
	}
}

func TestLongPipelineOutgrowsTheReadBuffer(t *testing.T) {
	const get, gets = "GET a\n", 8000
	node, begun, release := blockedNode()
	c := start(t, Config{}, node).dial(t)
	c.send(get)
	<-begun
	c.send(strings.Repeat(get, gets))
	close(release)
	c.expect(slices.Repeat([]string{"$-1"}, 1+gets)...)
	if longest := slices.Max(node.pipelines()); strings.Count(longest, ";") <= clientio.MinReadBuffer/len(get) {
		t.Errorf("the longest pipeline had %d commands", 1+strings.Count(longest, ";"))
	}
}

func TestNodeMayAnswerOnlyAPrefix(t *testing.T) {
	node := newFakeNode()
	node.atMost = 2
	c := start(t, Config{}, node).dial(t)
	c.send(strings.Repeat("INCR n\n", 5) + "PING\n")
	c.expect(":1", ":2", ":3", ":4", ":5", "+PONG")
}

func TestRepliesDoNotWaitForAnUnfinishedCommand(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.send("PING\r\n*2\r\n$4\r\nECHO\r\n$5\r\nhe")
	c.expect("+PONG")
	c.send("llo\r\n")
	c.expect("$5 hello")
}

func TestProtocolChangesInTheMiddleOfAPipeline(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.send("GET a\nHELLO 3\nGET a\nRESET\nGET a\n")
	c.expect("$-1", greeting(3), "_", "+RESET", "$-1")
}

func TestClientsTextCannotForgeAReply(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.send(multibulk("x\r\n+OK") + "PING\n")
	c.expect("-ERR unknown command 'x  +OK'", "+PONG")
}

func TestWhatEndsAConnection(t *testing.T) {
	for name, tc := range map[string]struct {
		input string
		last  []string
	}{
		"broken frame": {"*1\r\n$-2\r\n", []string{"-ERR Protocol error: invalid bulk length"}},
		"QUIT":         {"QUIT\r\n", []string{"+OK"}},
		"QUIT first":   {"QUIT\r\n*x\r\n", []string{"+OK"}},
		"POST":         {"POST / HTTP/1.1\r\n", nil},
		"Host":         {"hOST: localhost\r\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t, Config{}, newFakeNode())
			bystander, c := server.dial(t), server.dial(t)
			c.send("SET a before\r\n" + tc.input + "SET a after\r\n")
			c.expect("+OK")
			c.expect(tc.last...)
			c.expectEnd()
			bystander.converse("GET a", "$6 before")
		})
	}
}

// The argument is larger than the sockets' buffers, so the client is still writing
// long after the server has refused it.
func TestErrorReachesAClientThatIsStillSending(t *testing.T) {
	c := start(t, Config{Limits: command.Limits{String: 1024}}, newFakeNode()).dial(t)
	c.send("PING\r\n" + multibulk("SET", "a", strings.Repeat("x", 32<<20)))
	c.expect("+PONG", "-ERR Protocol error: invalid bulk length: an argument may have at most 1024 bytes (--max-string-size)")
	c.expectEnd()
}

func TestHalfClosedClientGetsItsReplies(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	value := strings.Repeat("v", 8<<20)
	c.send(multibulk("SET", "a", value) + "GET a\nGET a\nDEL a")
	if err := c.NetConn().(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	c.expect("+OK", "$8388608 "+value, "$8388608 "+value)
	c.expectEnd()
}

func TestHugePipelineWrittenBeforeAnyReplyIsRead(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	const commands = 4000 // of 10 kB each way: more than the sockets hold
	message := func(i int) string { return fmt.Sprintf("%010000d", i) }
	for i := range commands {
		c.send(multibulk("ECHO", message(i)))
	}
	for i := range commands {
		c.expect("$10000 " + message(i))
	}
}

func TestClientThatNeverReadsIsHeldBack(t *testing.T) {
	const size, gets = 1 << 20, 1000
	node := newFakeNode()
	node.atMost = 1
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.send(multibulk("SET", "a", strings.Repeat("v", size)) + strings.Repeat("GET a\n", gets))
	eventually(t, "the queue is full", func() bool { return server.clients.traffic().Commands > clientio.MaxUnsent/size })
	server.dial(t).converse("PING", "+PONG")

	// Once the connection has ended, the count is final.
	c.Close()
	eventually(t, "the connection ends", func() bool { return server.clients.count().clients == 1 })
	if ran := server.clients.traffic().Commands; ran > 2*clientio.MaxUnsent/size {
		t.Errorf("%d MiB of replies were made for a client that read none", ran)
	}
}
