package clientio

import (
	"math/bits"
	"net"
	"sync"
	"syscall"

	"github.com/tenuredb/tenure/internal/nonblock"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// readBuffers has a pool for each power of two from MinReadBuffer to MaxReadBuffer. Input is copied out
// of a buffer at once, so a connection needs one only during a read.
var readBuffers [5]sync.Pool

// borrowBuffer returns a buffer of at least size bytes, and the pool to put it back in.
func borrowBuffer(size int) (*[]byte, *sync.Pool) {
	class := bits.Len(uint(size-1) / MinReadBuffer)
	pool := &readBuffers[class]
	if buf, ok := pool.Get().(*[]byte); ok {
		return buf, pool
	}
	return new(make([]byte, MinReadBuffer<<class)), pool
}

// A receiver reads from a client. Only one goroutine at a time may use it.
type receiver interface {
	// receive waits for input, and returns from 1 to size bytes of it, or an error, or both.
	// The size is at most MaxReadBuffer.
	receive(size int) (string, error)
}

func newReceiver(conn net.Conn, account *budget.Account) receiver {
	socket, ok := nonblock.Socket(conn)
	if !ok {
		return &streamReceiver{conn: conn, memory: account.Gauge(budget.State)}
	}
	r := &socketReceiver{socket: socket}
	r.attempt = r.read
	return r
}

// A socketReceiver reads plain TCP. It holds no buffer while it waits.
type socketReceiver struct {
	socket  syscall.RawConn
	attempt func(fd uintptr) (done bool) // is read, bound once so that a call allocates nothing

	size  int
	input string
	err   error
}

func (r *socketReceiver) receive(size int) (string, error) {
	r.size = size
	if err := r.socket.Read(r.attempt); err != nil {
		return "", err
	}
	input := r.input
	r.input = ""
	return input, r.err
}

func (r *socketReceiver) read(fd uintptr) (done bool) {
	buf, pool := borrowBuffer(r.size)
	n, err := nonblock.Read(fd, (*buf)[:r.size])
	r.input, r.err = string((*buf)[:n]), err
	pool.Put(buf)
	return n > 0 || err != nil
}

// A streamReceiver reads a connection such as one of TLS, which needs the buffer while it waits.
type streamReceiver struct {
	conn   net.Conn
	memory budget.Gauge // that buffer
}

func (r *streamReceiver) receive(size int) (string, error) {
	buf, pool := borrowBuffer(size)
	defer pool.Put(buf)
	r.memory.Set(len(*buf))
	defer r.memory.Set(0)
	n, err := r.conn.Read((*buf)[:size])
	return string((*buf)[:n]), err
}
