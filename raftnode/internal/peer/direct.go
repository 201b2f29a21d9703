package peer

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/nonblock"
)

const (
	// redialPause is the least time between two dials of one [DirectCaller].
	redialPause = time.Second
	// maxUnanswered is how many calls may wait for a peer. So few fit in any socket, and a send never waits.
	maxUnanswered = 64
	// directBuffer is larger than any message of a Direct.
	directBuffer = 256
)

var errNoCall = errors.New("no call is waiting for its answer")

// A Direct is a small, frequent call that takes an A and answers with an R. Both must have a fixed size
// for package binary, which is their whole encoding, so neither may ever change.
//
// It has a connection to itself, on which one goroutine at each end both writes and reads. A Method passes
// through three more goroutines. A Direct is only ever a shortcut: an earlier release does not know it.
//
// A message is a zero byte and the value, which may be empty. Answers come in the order of the calls.
type Direct[A, R any] struct {
	Name string
}

// Handle makes n answer the call with serve. The handshake offers it among the uploads.
func (d Direct[A, R]) Handle(n *Network, serve func(from ID, args A) R) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.uploads[d.Name] = func(c *conn) error {
		link := newDirectLink[R, A](c)
		for {
			args, err := link.receive()
			if err != nil {
				return err
			}
			if err := link.send(serve(c.peer, args)); err != nil {
				return err
			}
		}
	}
}

// A directLink is one end of the connection of a Direct.
type directLink[Out, In any] struct {
	conn     *conn
	in       *bufio.Reader
	inSize   int
	tryWrite func([]byte) int
	out      []byte
}

func newDirectLink[Out, In any](c *conn) *directLink[Out, In] {
	return &directLink[Out, In]{
		conn: c, tryWrite: nonblock.TryWriter(c.Conn),
		in: bufio.NewReaderSize(nonblock.NewReader(c.Conn), directBuffer), inSize: 1 + binary.Size(new(In)),
	}
}

func (l *directLink[Out, In]) send(value Out) (err error) {
	l.out, err = binary.Append(append(l.out[:0], 0), binary.BigEndian, value)
	if err != nil {
		return err
	}
	if rest := l.out[l.tryWrite(l.out):]; len(rest) > 0 {
		_, err = l.conn.Write(rest)
	}
	return err
}

// receive loses no input if a deadline passes within a message.
func (l *directLink[Out, In]) receive() (value In, err error) {
	message, err := l.in.Peek(l.inSize)
	if err != nil {
		return value, err
	}
	_, err = binary.Decode(message[1:], binary.BigEndian, &value)
	_, _ = l.in.Discard(l.inSize)
	return value, err
}

// A DirectCaller makes a Direct call to one peer, again and again. Only one goroutine at a time may use it.
type DirectCaller[A, R any] struct {
	dial     func() ownedConn
	dialling *sync.WaitGroup
	dialled  chan ownedConn // nil unless a dial is under way, or its result has yet to be taken
	nextDial time.Time

	link       *directLink[A, R] // nil while there is no connection
	disown     func() bool       // of the link's connection
	unanswered int
}

// An ownedConn is a connection that the end of a context closes, until disown is called. It is zero
// after a dial that failed.
type ownedConn struct {
	conn   *conn
	disown func() bool
}

// Caller returns a DirectCaller whose connection ends with ctx. Its goroutines are counted in dialling.
func (d Direct[A, R]) Caller(ctx context.Context, n *Network, to Endpoint, dialling *sync.WaitGroup) *DirectCaller[A, R] {
	return &DirectCaller[A, R]{dialling: dialling, dial: func() ownedConn {
		c, _, err := n.dial(ctx, to, hello{Channel: channelUpload, Upload: d.Name})
		if err != nil {
			return ownedConn{}
		}
		return ownedConn{c, context.AfterFunc(ctx, func() { _ = c.Close() })}
	}}
}

// Send makes a call, and reports whether it could. It never waits: without a connection, it begins to
// dial one for later calls.
func (c *DirectCaller[A, R]) Send(args A) bool {
	if c.link == nil && !c.connect() {
		return false
	}
	if c.unanswered == maxUnanswered || c.link.send(args) != nil {
		c.HangUp()
		return false
	}
	c.unanswered++
	return true
}

// Receive returns the answer to the latest call that was sent, and passes over those to earlier ones.
// A zero deadline is none.
func (c *DirectCaller[A, R]) Receive(deadline time.Time) (result R, err error) {
	if c.unanswered == 0 {
		return result, errNoCall
	}
	_ = c.link.conn.SetReadDeadline(deadline)
	for ; c.unanswered > 0; c.unanswered-- {
		result, err = c.link.receive()
		if err != nil {
			break
		}
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.HangUp()
	}
	return result, err
}

// connect takes the connection of a dial that has finished, or begins a dial if one is due.
func (c *DirectCaller[A, R]) connect() (connected bool) {
	select {
	case dialled := <-c.dialled:
		c.dialled = nil
		if dialled.conn != nil {
			c.link, c.disown = newDirectLink[A, R](dialled.conn), dialled.disown
			return true
		}
	default:
	}
	if c.dialled == nil && !time.Now().Before(c.nextDial) {
		dialled := make(chan ownedConn, 1)
		c.dialled, c.nextDial = dialled, time.Now().Add(redialPause)
		c.dialling.Go(func() { dialled <- c.dial() })
	}
	return false
}

// HangUp closes the connection, if there is one. A later Send dials another.
func (c *DirectCaller[A, R]) HangUp() {
	if c.link == nil {
		return
	}
	c.disown()
	_ = c.link.conn.Close()
	c.link, c.unanswered = nil, 0
}
