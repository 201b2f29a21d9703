package costly

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/internal/resptest"
)

// patience is how long a client waits before it reports a hang.
const patience = 2 * time.Minute

// A Client sends an input to one server. It keeps no replies, which may take gigabytes.
type Client struct {
	addr string
	// tenure is set if the server has expiry policies. Redis runs the inputs without them.
	tenure bool
	idle   []net.Conn
}

// NewClient returns a Client of a Tenure node, or else of Redis.
func NewClient(addr string, tenure bool) *Client { return &Client{addr: addr, tenure: tenure} }

// Close closes the connections that the input has left open.
func (c *Client) Close() {
	for _, conn := range c.idle {
		conn.Close()
	}
}

// An errorReply is the first error among the replies to a pipeline.
type errorReply struct{ code, text string }

func (e errorReply) Error() string { return e.code + " " + e.text }

// allow passes over an error reply with that code.
func allow(code string, err error) error {
	if refusal, ok := errors.AsType[errorReply](err); ok && refusal.code == code {
		return nil
	}
	return err
}

func (c *Client) dial() (net.Conn, error) {
	conn, err := net.Dial("tcp", c.addr)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

// do sends a pipeline on a new connection, and waits for all its replies.
func (c *Client) do(commands ...[]string) error { return c.repeat(1, commands...) }

// repeat is do for a pipeline that is sent again each time that it has been answered.
func (c *Client) repeat(times int, commands ...[]string) error {
	conn, err := c.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	pipeline, replies := resptest.Encode(append(commands, []string{"PING"})...), bufio.NewReader(conn)
	for range times {
		go func() { _, _ = conn.Write(pipeline) }() // a failure shows in the replies
		if err := skipToPong(replies); err != nil {
			return fmt.Errorf("%s: %w", commands[0][0], err)
		}
	}
	return nil
}

func skipToPong(replies *bufio.Reader) (refusal error) {
	for {
		line, err := replies.ReadSlice('\n')
		if err != nil {
			return err
		}
		switch text := line[1 : len(line)-2]; {
		case line[0] == '+' && string(text) == "PONG":
			return refusal
		case line[0] == '-' && refusal == nil:
			code, rest, _ := strings.Cut(string(text), " ")
			refusal = errorReply{code, rest}
		case line[0] == '$' && text[0] != '-':
			size, _ := strconv.Atoi(string(text))
			if _, err := replies.Discard(size + len("\r\n")); err != nil {
				return err
			}
		}
	}
}

// leave opens that many connections, and sends a command on each. They stay open, unless the
// server drops them, and read no more than the first bytes of the replies.
func (c *Client) leave(count int, bytes int64, command func(i int) []string) error {
	for i := range count {
		conn, err := c.dial()
		if err != nil {
			return err
		}
		c.idle = append(c.idle, conn)
		_, _ = conn.Write(resptest.Encode(command(i)))
	}
	for _, conn := range c.idle[len(c.idle)-count:] {
		_, _ = io.CopyN(io.Discard, conn, bytes)
	}
	return nil
}

// setPolicy does nothing on Redis.
func (c *Client) setPolicy(policy string) error {
	if !c.tenure {
		return nil
	}
	return c.do(strings.Fields("EXPIRY POLICY SET " + policy))
}

// await waits until the sum of some fields of INFO has reached a number.
func (c *Client) await(want int, fields ...string) error {
	conn, err := resptest.Dial(c.addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	for began := time.Now(); time.Since(began) < patience; time.Sleep(50 * time.Millisecond) {
		info, err := conn.Do("INFO", "clients", "memory", "stats")
		if err != nil {
			return err
		}
		sum := 0
		for _, field := range fields {
			var n int
			_, rest, _ := strings.Cut(info.Text, "\n"+field+":")
			if _, err := fmt.Sscan(rest, &n); err != nil {
				return fmt.Errorf("INFO's %s: %w", field, err)
			}
			sum += n
		}
		if sum >= want {
			return nil
		}
	}
	return fmt.Errorf("gave up waiting for %d %s", want, strings.Join(fields, " or "))
}
