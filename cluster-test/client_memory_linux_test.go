package clustertest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// dialRaw returns a connection on which a hang becomes an error.
func dialRaw(t *testing.T, n *harness.Node) net.Conn {
	t.Helper()
	conn := dialTCP(t, n.Addr)
	_ = conn.SetDeadline(time.Now().Add(harness.Timeout))
	return conn
}

func TestAClientThatWritesBeforeItReadsIsServedOrClosed(t *testing.T) {
	t.Parallel()
	const perWrite, writes = 1000, 100
	n := loneNode(t, "--max-client-memory=128MiB")
	text := strings.Repeat("x", 1000)
	n.Expect("SET "+text+" "+text, "OK")
	gets := bytes.Repeat(resptest.Encode([]string{"GET", text}), perWrite)
	want := bytes.Repeat([]byte("$1000\r\n"+text+"\r\n"), perWrite)

	conn := dialRaw(t, n)
	for range writes {
		_, err := conn.Write(gets)
		if err != nil {
			t.Fatalf("within the limit: %v", err)
		}
	}
	got := make([]byte, len(want))
	for i := range writes {
		_, err := io.ReadFull(conn, got)
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the replies to write %d: %.40q, %v", i, got, err)
		}
	}

	// Reading has made the kernel widen that connection's window. If it now filled, Linux could drop a segment, and then
	// ignore the node's window updates until the client read again.
	conn = dialRaw(t, n)
	var err error
	for err == nil {
		_, err = conn.Write(gets)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("past the limit: got %v, want the connection closed", err)
	}
	n.WaitLog("dropped a client", "--max-client-memory", "waiting_input_bytes")
}

func TestBlockedClientsAreCountedForTheirKeys(t *testing.T) {
	t.Parallel()
	const clients = 8
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{"--max-client-memory=32MiB", quickElection}})
	n := c.Nodes[0]
	for i := range clients {
		pop := append(numbered("BLPOP", 50_000, fmt.Sprint(i, ":%d")), "0")
		_ = n.Dial().Send(pop) // it may be dropped meanwhile
	}
	var evicted int64
	c.WaitFor("each client to wait or be dropped", func() error {
		figures := clientFigures(n)
		evicted = figures.Int("evicted_clients")
		if blocked := figures.Int("blocked_clients"); blocked+evicted != clients {
			return fmt.Errorf("%d wait and %d were dropped", blocked, evicted)
		}
		return nil
	})
	if evicted == 0 || evicted > clients-2 {
		t.Errorf("%d of %d clients were dropped, of which about 4 fit", evicted, clients)
	}
}

func TestSubscribersThatDoNotReadAreDroppedWithinAMemoryCap(t *testing.T) {
	t.Parallel()
	const subscribers = 100
	n := cappedNode(t, 384<<20, "--max-client-memory=32MiB")
	for range subscribers {
		exchange(t, n.Dial(), "SUBSCRIBE news")
	}
	// The publisher holds more than any one subscriber, but keeps up, and so is not the one to go.
	publisher, publish := n.Dial(), "PUBLISH news "+strings.Repeat("x", 2<<20)
	for clientFigures(n).Int("pubsub_clients") > subscribers/2 {
		exchange(t, publisher, publish)
	}
}

func TestAClientThatLocksItselfOutGetsItsReply(t *testing.T) {
	t.Parallel()
	n := loneNode(t)
	for _, tc := range []struct {
		lines []string
		want  string // the last reply
	}{
		{[]string{"ACL DELUSER ada"}, "1"},
		{[]string{"MULTI", "ACL DELUSER ada", "EXEC"}, "[1]"},
		{[]string{"HELLO 3", "SUBSCRIBE news", "ACL SETUSER ada resetchannels"}, "OK"},
	} {
		for range 10 { // as the closing could race with the reply
			n.Expect("ACL SETUSER ada on >pw ~* &* +@all", "OK")
			conn := n.Dial()
			exchange(t, conn, "AUTH ada pw")
			send(t, conn, append(tc.lines, "PING")...)
			for range len(tc.lines) - 1 {
				receive(t, conn)
			}
			expectReply(t, conn, tc.want)
			expectClosed(t, conn)
		}
	}

	conn := n.Dial()
	exchange(t, conn, "AUTH ada pw")
	send(t, conn, "ACL SETUSER ada reset", "PING")
	expectReply(t, conn, "OK")
	expectCode(t, receive(t, conn), "NOPERM")

	conn = n.Dial()
	send(t, conn, "ACL SETUSER default >pw", "PING")
	expectReply(t, conn, "OK")
	expectReply(t, conn, "PONG")
}
