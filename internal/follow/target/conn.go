package target

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	// maxInfo is the longest reply to INFO raft that is accepted.
	maxInfo = 1 << 20
	// slowestRate is the bytes per second for which a transaction is given time, besides the timeout.
	slowestRate = 256 << 10
)

// A conn is a connection for transactions. One goroutine may write while another reads. It is not go-redis's,
// whose pipelines allocate for every command, and cannot overlap on one connection.
type conn struct {
	net.Conn
	in      *bufio.Reader
	timeout time.Duration
}

// dial connects, logs in, and checks that the node belongs to the cluster with that ID.
func dial(ctx context.Context, o *redis.Options, clusterID string) (*conn, error) {
	dialer := o.Dialer
	if dialer == nil {
		dialer = redis.NewDialer(o)
	}
	socket, err := dialer(ctx, cmp.Or(o.Network, "tcp"), o.Addr)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	c := &conn{socket, bufio.NewReaderSize(socket, 64<<10), o.ReadTimeout}
	if err := c.greet(o, clusterID); err != nil {
		socket.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) greet(o *redis.Options, clusterID string) error {
	if o.Password != "" {
		// With a name, a user that needs no password accepts any.
		if _, err := c.do("AUTH", cmp.Or(o.Username, "default"), o.Password); err != nil {
			return err
		}
	}
	header, err := c.do("INFO", "raft")
	if err != nil {
		return err
	}
	size, err := strconv.Atoi(strings.TrimPrefix(string(header), "$"))
	if err != nil || size < 0 || size > maxInfo {
		return errOtherCluster
	}
	info := make([]byte, size+len("\r\n"))
	if _, err := io.ReadFull(c.in, info); err != nil {
		return err
	}
	if !strings.Contains(string(info), "\nraft_cluster_id:"+clusterID+"\r\n") {
		return errOtherCluster
	}
	return nil
}

// do sends a command, and returns the first line of its reply.
func (c *conn) do(args ...string) ([]byte, error) {
	c.allow(0)
	if _, err := c.Write(appendCommand(nil, args...)); err != nil {
		return nil, err
	}
	return c.readLine()
}

// allow sets the deadline for the replies to so many bytes. Writes need none, as the reader closes the connection.
func (c *conn) allow(size int) {
	_ = c.SetReadDeadline(time.Now().Add(c.timeout + time.Duration(size/slowestRate)*time.Second)) // the read reports a closed connection
}

// readLine returns a line without its end, which is valid until the next read. An error reply is a [rediserr.Reply].
func (c *conn) readLine() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the node closed the connection")
	case err != nil:
		return nil, err
	case len(line) < len("+\r\n"):
		return nil, fmt.Errorf("the reply %q is not understood", line)
	}
	line = line[:len(line)-len("\r\n")]
	if line[0] == '-' {
		return nil, rediserr.Reply(line[1:])
	}
	return line, nil
}

// An outcome is the answer to a transaction.
type outcome struct {
	err     error // nil if it was applied
	queuing bool  // err is the reply to a command before EXEC
	command int   // the index of that command in the body, which is negative for one before the body
}

// readOutcome reads all the replies to a batch's transaction.
func (c *conn) readOutcome(b *batch) (first outcome) {
	c.allow(len(b.body))
	for i := -b.headCommands(); i <= b.load.commands; i++ {
		line, err := c.readLine()
		if err == nil && line[0] != '+' {
			err = fmt.Errorf("the reply %.80q is not understood", line)
		}
		if err == nil {
			continue
		}
		if _, isReply := errors.AsType[rediserr.Reply](err); !isReply {
			return outcome{err: err}
		}
		if first.err == nil {
			first = outcome{err, i < b.load.commands, i}
		}
	}
	return first
}
