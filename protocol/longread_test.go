package protocol

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/session"
)

// A slowReader is a node on which KEYS is a long read that takes as long as its pattern says.
type slowReader struct {
	*fakeNode
	begun, running atomic.Int64
}

func (n *slowReader) Do(ctx context.Context, s *session.Session, db int, calls []command.Call) []reply.Value {
	if calls[0].Spec.Name != "keys" {
		return n.fakeNode.Do(ctx, s, db, calls[:1])
	}
	n.begun.Add(1)
	n.running.Add(1)
	defer n.running.Add(-1)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ended := s.OnLongRead(calls[0], stop)
	defer ended()
	length, _ := time.ParseDuration(calls[0].Args[1])
	select {
	case <-time.After(length):
		return []reply.Value{reply.OK()}
	case <-ctx.Done():
		return []reply.Value{reply.Err(context.Cause(ctx))}
	}
}

// Block makes a try that takes an hour.
func (n *slowReader) Block(ctx context.Context, s *session.Session, db int, _ command.Call, _ <-chan struct{}) reply.Value {
	return n.Do(ctx, s, db, []command.Call{{Spec: command.Lookup("keys"), Args: []string{"KEYS", "1h"}}})[0]
}

func startSlowReader(t *testing.T, cfg Config) (pipeServer, *slowReader) {
	t.Helper()
	node := &slowReader{fakeNode: newFakeNode()}
	return startOnPipes(t, cfg, node), node
}

// halfClosed is the server's end of a connection whose client has sent its input and closed its sending side.
type halfClosed struct {
	net.Conn
	input io.Reader
}

func (c halfClosed) Read(p []byte) (int, error) { return c.input.Read(p) }

func TestALongReadRunsWhileItsClientStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := startSlowReader(t, Config{})
		c := server.dial(t)
		c.send("KEYS 30s\r\n")
		c.send("ECHO meanwhile\r\n")
		c.expect("+OK", "$9 meanwhile")
		c.converse("ECHO later", "$5 later")
	})
}

func TestAHalfClosedClientGetsEveryReplyAroundAStoppedRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := startSlowReader(t, Config{})
		near, far := net.Pipe()
		server.ln.dialed <- halfClosed{far, strings.NewReader("KEYS 4s\r\nKEYS 4s\r\nKEYS 1h\r\nINCR n\r\n")}
		c := newClient(t, near)
		c.expect("+OK", "+OK", "-"+errReadStopped.Error(), ":1")
		c.expectEnd()
	})
}

func TestAPipelineOfLongReadsEndsSoonAfterItsClientHasLeft(t *testing.T) {
	for name, writes := range map[string][]string{
		"reads past their grace": {strings.Repeat("KEYS 1h\r\n", 100)},
		"reads within it":        {strings.Repeat("KEYS 1s\r\n", 100)},
		"no replies to fail":     {"CLIENT REPLY OFF\r\n" + strings.Repeat("KEYS 1h\r\n", 100)},
		"a close behind input":   {"KEYS 1s\r\nKEYS 1s\r\nKEYS 1h\r\n", strings.Repeat("\n", clientio.MaxReadBuffer)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, node := startSlowReader(t, Config{})
				c := server.dial(t)
				for _, input := range writes {
					c.send(input)
				}
				c.Close()
				time.Sleep(4 * longReadGrace)
				if node.running.Load() > 0 {
					t.Errorf("read number %d still runs", node.begun.Load())
				}
			})
		})
	}
}

func TestInputBehindLongReadsEvictsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := startSlowReader(t, Config{MaxClientMemory: 4 << 20})
		for range 40 {
			c := server.dial(t)
			c.send("KEYS 1s\r\n")
			go func() { _, _ = io.WriteString(c, strings.Repeat("PING\r\n", 50_000)) }() // ends with the connection
			synctest.Wait()
		}
		if evicted := server.stats.evicted.Load(); evicted > 0 {
			t.Errorf("%d clients were evicted", evicted)
		}
	})
}

func TestKillingAClientStopsItsLongRead(t *testing.T) {
	for _, waitingInput := range []int{0, clientio.MaxReadBuffer} {
		synctest.Test(t, func(t *testing.T) {
			server, node := startSlowReader(t, Config{})
			victim, operator := server.dial(t), server.dial(t)
			victim.send("KEYS 1h\r\n")
			victim.send(strings.Repeat("\n", waitingInput))
			synctest.Wait()
			if list := operator.do("CLIENT LIST"); !strings.Contains(list, " cmd=keys ") {
				t.Errorf("the read is not in %s", list)
			}
			operator.converse("CLIENT KILL TYPE normal", ":1")
			synctest.Wait()
			if node.running.Load() > 0 {
				t.Errorf("with %d bytes of input waiting, the read still runs", waitingInput)
			}
		})
	}
}

func TestKillingAnUnblockedClientStopsItsLastTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, node := startSlowReader(t, Config{})
		victim := server.dial(t)
		id := victim.id()
		victim.send("XREAD BLOCK 0 STREAMS s 0\r\n")
		synctest.Wait()
		server.dial(t).send("CLIENT UNBLOCK " + id + "\r\n")
		synctest.Wait()
		server.dial(t).converse("CLIENT KILL ID "+id, ":1")
		time.Sleep(2 * blockGrace)
		if begun, running := node.begun.Load(), node.running.Load(); begun != 1 || running != 0 {
			t.Errorf("%d tries have begun, and %d still run", begun, running)
		}
	})
}
