// Package resptest is a plain RESP2 and RESP3 client for tests. Unlike a client library,
// it never retries, reconnects or converts: a test sees what was on the wire.
package resptest

import (
	"bufio"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/reply"
)

// DefaultTimeout is long enough that only a hang reaches it, even on a busy machine.
const DefaultTimeout = 30 * time.Second

// A Conn is one connection. One goroutine may send while another receives.
// An error reply is a value. After a Go error, the Conn can only be closed.
type Conn struct {
	// Timeout bounds each Write, each Read, and the wait for each reply.
	Timeout time.Duration

	conn net.Conn
	in   *bufio.Reader
}

// Dial connects to a server. The connection speaks RESP2 until it sends HELLO 3.
func Dial(addr string) (*Conn, error) {
	conn, err := net.DialTimeout("tcp", addr, DefaultTimeout)
	if err != nil {
		return nil, err
	}
	return NewConn(conn), nil
}

// NewConn returns a client on a connection of any kind, such as a Unix socket or a net.Pipe.
func NewConn(conn net.Conn) *Conn {
	return &Conn{Timeout: DefaultTimeout, conn: conn, in: bufio.NewReader(conn)}
}

// NetConn returns the underlying connection, for its addresses or for CloseWrite.
// Reading from it directly would miss the bytes that the Conn has buffered.
func (c *Conn) NetConn() net.Conn { return c.conn }

// Close closes the connection, and interrupts any call in progress.
func (c *Conn) Close() error { return c.conn.Close() }

// Do sends one command and reads its reply.
func (c *Conn) Do(args ...string) (reply.Value, error) {
	if err := c.Send(args); err != nil {
		return reply.Value{}, err
	}
	return c.Receive()
}

// Pipeline sends the commands in one write and reads a reply to each. With an error,
// it returns the replies that came before it.
func (c *Conn) Pipeline(commands ...[]string) ([]reply.Value, error) {
	// A server may stop reading until its replies are taken, so both must go on at once.
	var sender errgroup.Group
	sender.Go(func() error { return c.Send(commands...) })
	replies := make([]reply.Value, 0, len(commands))
	for range commands {
		v, err := c.Receive()
		if err != nil {
			c.Close()
			_ = sender.Wait()
			return replies, err
		}
		replies = append(replies, v)
	}
	return replies, sender.Wait()
}

// Send writes the commands without waiting for replies.
func (c *Conn) Send(commands ...[]string) error {
	_, err := c.Write(Encode(commands...))
	return err
}

// Write sends any bytes, such as an inline command or a broken frame.
func (c *Conn) Write(data []byte) (int, error) {
	c.armDeadline(c.conn.SetWriteDeadline)
	return c.conn.Write(data)
}

// Read reads the bytes that follow the last reply received, without parsing them.
func (c *Conn) Read(p []byte) (int, error) {
	c.armDeadline(c.conn.SetReadDeadline)
	return c.in.Read(p)
}

// armDeadline gives the next read or write one Timeout. Setting a deadline fails only on a closed
// connection. That error is dropped, because replies may still be buffered, and the read or write
// reports the closing more exactly.
func (c *Conn) armDeadline(set func(time.Time) error) { _ = set(time.Now().Add(c.Timeout)) }

// Receive reads one reply. It returns io.EOF if the server closed between replies.
func (c *Conn) Receive() (reply.Value, error) {
	v, _, err := c.ReceiveRaw()
	return v, err
}

// ReceiveRaw also returns the reply's bytes. Only the bytes tell RESP3's null from RESP2's.
func (c *Conn) ReceiveRaw() (reply.Value, []byte, error) {
	c.armDeadline(c.conn.SetReadDeadline)
	return Read(c.in)
}
