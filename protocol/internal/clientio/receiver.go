package clientio

import (
	"math/bits"
	"sync"
	"syscall"
	"time"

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
	// receiveWhenIdle is receive for a wait that may be long, and holds no buffer meanwhile. The socket
	// must have no deadline.
	receiveWhenIdle(size int) (string, error)
}

func newReceiver(s *Socket) receiver {
	socket, ok := nonblock.Socket(s.conn)
	if !ok {
		return &streamReceiver{socket: s, memory: s.account.Gauge(budget.State)}
	}
	r := &socketReceiver{socket: socket}
	r.attempt = r.read
	return r
}

// A socketReceiver reads plain TCP or a Unix socket. It holds no buffer while it waits.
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

func (r *socketReceiver) receiveWhenIdle(size int) (string, error) { return r.receive(size) }

func (r *socketReceiver) read(fd uintptr) (done bool) {
	buf, pool := borrowBuffer(r.size)
	n, err := nonblock.Read(fd, (*buf)[:r.size])
	r.input, r.err = string((*buf)[:n]), err
	pool.Put(buf)
	return n > 0 || err != nil
}

// A streamReceiver reads a connection such as one of TLS, which needs the buffer while it waits.
type streamReceiver struct {
	socket *Socket
	memory budget.Gauge // that buffer
}

func (r *streamReceiver) receive(size int) (string, error) {
	buf, pool := borrowBuffer(size)
	defer pool.Put(buf)
	r.memory.Set(len(*buf))
	defer r.memory.Set(0)
	n, err := r.socket.conn.Read((*buf)[:size])
	return string((*buf)[:n]), err
}

// restWait bounds the wait for what came with a first byte. Only a client that sent that byte alone waits so long.
const restWait = time.Millisecond

// receiveWhenIdle waits for one byte. The rest of its TLS record is then there to be read.
func (r *streamReceiver) receiveWhenIdle(size int) (string, error) {
	var first [1]byte
	n, err := r.socket.conn.Read(first[:])
	if err != nil || size == 1 {
		return string(first[:n]), err
	}
	r.socket.setReadDeadline(time.Now().Add(restWait))
	rest, _ := r.receive(size - 1) // an error other than this deadline fails the next read too
	r.socket.setReadDeadline(time.Time{})
	return string(first[:n]) + rest, nil
}
