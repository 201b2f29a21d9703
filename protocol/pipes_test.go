package protocol

import (
	"net"
	"sync"
	"testing"
)

// A pipeServer is a Server whose connections have no buffers. So a read takes all that it can of
// one write, and what a client has not read stays in its outbox.
type pipeServer struct {
	testServer
	ln *pipeListener
}

func startOnPipes(t *testing.T, cfg Config, node Node) pipeServer {
	t.Helper()
	ln := &pipeListener{dialed: make(chan net.Conn), closed: make(chan struct{})}
	return pipeServer{startOn(t, ln, cfg, node), ln}
}

func (s pipeServer) dial(t *testing.T) *testClient {
	t.Helper()
	near, far := net.Pipe()
	s.ln.dialed <- far
	return newClient(t, near)
}

type pipeListener struct {
	dialed  chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case socket := <-l.dialed:
		return socket, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
