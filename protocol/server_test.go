package protocol

import (
	"context"
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
)

func TestMaxClients(t *testing.T) {
	server := start(t, Config{MaxClients: 1}, newFakeNode())
	first := server.dial(t)
	first.converse("PING", "+PONG")

	second := server.dial(t)
	second.converse("SET a 1", "-ERR max number of clients reached")
	second.expectEnd()
	wantFields(t, first, "clients stats", "connected_clients:1", "rejected_connections:1", "total_connections_received:1")

	first.Close()
	eventually(t, "the place is free", func() bool { return server.clients.count().clients == 0 })
	server.dial(t).converse("GET a", "$-1")
}

// blockedNode returns a node whose Do signals that it has begun, and then waits
// for release or for its context.
func blockedNode() (node *fakeNode, begun, release chan struct{}) {
	node, begun, release = newFakeNode(), make(chan struct{}, 8), make(chan struct{})
	node.beforeDo = func(ctx context.Context) {
		begun <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
	}
	return node, begun, release
}

func TestShutdownFinishesWhatIsRunning(t *testing.T) {
	node, begun, release := blockedNode()
	server := start(t, Config{}, node)
	idle, busy := server.dial(t), server.dial(t)
	idle.converse("PING", "+PONG")
	busy.send("INCR n\nPING\nINCR n\n")
	<-begun

	stopped := make(chan error)
	go func() { stopped <- server.Shutdown(t.Context()) }()
	idle.expectEnd()
	busy.send("INCR n\n") // too late to be read
	select {
	case err := <-stopped:
		t.Fatalf("Shutdown returned %v while a command was running", err)
	default:
	}

	close(release)
	busy.expect(":1", "+PONG", ":2")
	busy.expectEnd()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestShutdownIsBoundedByItsContext(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	shutDown := func(t *testing.T, server testServer) {
		t.Helper()
		if err := server.Shutdown(ended); !errors.Is(err, context.Canceled) {
			t.Errorf("Shutdown returned %v", err)
		}
		if err := server.Shutdown(t.Context()); err != nil {
			t.Error(err)
		}
	}

	t.Run("a request hangs", func(t *testing.T) {
		node, begun, _ := blockedNode()
		server := start(t, Config{}, node)
		server.dial(t).send("GET a\nPING\nGET b\n")
		<-begun
		shutDown(t, server)
		if got := node.pipelines(); len(got) != 1 {
			t.Errorf("the node was given %q", got)
		}
	})
	t.Run("a client does not read", func(t *testing.T) {
		server := start(t, Config{}, newFakeNode())
		server.dial(t).send(multibulk("SET", "a", strings.Repeat("v", 1<<20)) + strings.Repeat("GET a\n", 100))
		eventually(t, "the commands have run", func() bool { return server.clients.traffic().Commands > 50 })
		shutDown(t, server)
	})
}

func TestServeAfterShutdown(t *testing.T) {
	server, ln := NewServer(Config{}, newFakeNode()), listen(t)
	if err := errors.Join(server.Shutdown(t.Context()), server.Serve(ln)); err != nil {
		t.Error(err)
	}
	if _, err := ln.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the listener was left open: %v", err)
	}
}

func TestServeFailsIfItsListenerIsClosed(t *testing.T) {
	ln := listen(t)
	ln.Close()
	if err := NewServer(Config{}, newFakeNode()).Serve(ln); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Serve returned %v", err)
	}
}

type failingListener struct {
	net.Listener
	failures int
}

func (ln *failingListener) Accept() (net.Conn, error) {
	if ln.failures--; ln.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return ln.Listener.Accept()
}

func TestServeOutlastsAcceptErrors(t *testing.T) {
	startOn(t, &failingListener{listen(t), 3}, Config{}, newFakeNode()).dial(t).converse("PING", "+PONG")
}
