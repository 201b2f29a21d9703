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
	"github.com/tenuredb/tenure/raftnode"
)

// A slowReader is a node on which KEYS is a long read that takes as long as its pattern says.
type slowReader struct {
	*fakeNode
	begun, running atomic.Int64
}

func (n *slowReader) Do(ctx context.Context, s *raftnode.Session, db int, calls []command.Call) []reply.Value {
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

func withSlowReader(t *testing.T, test func(*testing.T, pipeServer, *slowReader)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		node := &slowReader{fakeNode: newFakeNode()}
		test(t, startOnPipes(t, Config{}, node), node)
	})
}

// halfClosed is the server's end of a connection whose client has sent its input and closed its sending side.
type halfClosed struct {
	net.Conn
	input io.Reader
}

func (c halfClosed) Read(p []byte) (int, error) { return c.input.Read(p) }

func TestALongReadRunsWhileItsClientStays(t *testing.T) {
	withSlowReader(t, func(t *testing.T, server pipeServer, _ *slowReader) {
		c := server.dial(t)
		c.send("KEYS 30s\r\n")
		c.send("ECHO meanwhile\r\n")
		c.expect("+OK", "$9 meanwhile")
		c.converse("ECHO later", "$5 later")
	})
}

func TestAHalfClosedClientGetsEveryReplyAroundAStoppedRead(t *testing.T) {
	withSlowReader(t, func(t *testing.T, server pipeServer, _ *slowReader) {
		near, far := net.Pipe()
		server.ln.dialed <- halfClosed{far, strings.NewReader("KEYS 4s\r\nKEYS 4s\r\nKEYS 1h\r\nINCR n\r\n")}
		c := newClient(t, near)
		c.expect("+OK", "+OK", "-"+errReadStopped.Error(), ":1")
		c.expectEnd()
	})
}

func TestAPipelineOfLongReadsEndsSoonAfterItsClientHasLeft(t *testing.T) {
	for _, line := range []string{"KEYS 1h\r\n", "KEYS 1s\r\n"} {
		withSlowReader(t, func(t *testing.T, server pipeServer, node *slowReader) {
			c := server.dial(t)
			c.send(strings.Repeat(line, 100))
			c.Close()
			time.Sleep(4 * longReadGrace)
			if node.running.Load() > 0 || node.begun.Load() > 3 {
				t.Errorf("%d of 100 × %q have begun, and %d still run", node.begun.Load(), line, node.running.Load())
			}
		})
	}
}

func TestKillingAClientStopsItsLongRead(t *testing.T) {
	for _, waitingInput := range []int{0, maxReadBuffer} {
		withSlowReader(t, func(t *testing.T, server pipeServer, node *slowReader) {
			victim, operator := server.dial(t), server.dial(t)
			victim.send("KEYS 1h\r\n")
			victim.send(strings.Repeat("\n", waitingInput))
			synctest.Wait()
			if list := operator.do("CLIENT LIST"); !strings.Contains(list, " cmd=keys ") {
				t.Errorf("the read is not in %s", list)
			}
			operator.converse("CLIENT KILL TYPE normal", ":1")
			time.Sleep(2 * readerPoll)
			if node.running.Load() > 0 {
				t.Errorf("with %d bytes of input waiting, the read still runs", waitingInput)
			}
		})
	}
}
