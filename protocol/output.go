package protocol

import (
	"net"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// A connection renders a trip's replies into its outbox at once, which frees the typed values.
// It waits for a slow client between two trips, when it has only those bytes in hand. The
// exception is a reply with much text, which is streamed: a short MGET can name one long string
// many times, and the typed reply shares it with the keyspace.

const (
	// maxUnsent is how many bytes of replies may wait for a client to read them
	// before its commands wait too.
	maxUnsent = 64 << 20
	// window takes the place of maxUnsent while replies are streamed, or memory is short.
	window = 256 << 10
	// maxCopied is the text in a trip's replies beyond which they are streamed.
	maxCopied = 16 << 20

	// deadlockAfter is how long a client must read nothing before it is taken to be writing
	// its whole pipeline first. One that only reads slowly is held back by TCP instead.
	deadlockAfter = time.Second
	// readerPoll is how often a connection that waits for its client looks at the other direction,
	// and how often one that is not reading checks whether it has been dropped.
	readerPoll = 100 * time.Millisecond
)

// sending is the typed replies that a connection is rendering.
type sending struct {
	replies  []reply.Value
	single   [1]reply.Value // saves allocating replies for one
	bytes    int            // that they keep alive; 0 until measured, which most never are
	rendered int            // at most, on the wire; measured with bytes
	streamed bool
}

func (s *sending) measure() {
	if s.bytes > 0 {
		return
	}
	var f reply.Footprint
	for _, value := range s.replies {
		f.Add(value)
		s.rendered += value.Size()
	}
	// Short items take less memory rendered than typed.
	s.bytes, s.streamed = f.Items+f.Text, f.Text > max(maxCopied, f.Items)
}

// beginReplies names the replies that are rendered until endReplies.
func (c *conn) beginReplies(replies []reply.Value) { c.sending.replies = replies }

func (c *conn) endReplies() {
	c.sending = sending{}
	c.memory.replies.Set(0)
}

// reply writes the reply whose turn it is.
func (c *conn) reply(value reply.Value) {
	c.server.commands.Add(1)
	if c.sending.replies == nil {
		c.sending.single[0] = value
		c.beginReplies(c.sending.single[:])
		defer c.endReplies()
	}
	c.out.Reply(value)
}

// expectReplies lets the rendered replies be excused, should they be too large for the pool.
func (c *conn) expectReplies() {
	c.sending.measure()
	c.memory.Expect(c.sending.rendered + window)
}

// countReplies comes before any wait with replies in hand. Their strings are counted too: the
// keyspace may drop those meanwhile.
func (c *conn) countReplies() {
	c.sending.measure()
	c.memory.replies.Set(c.sending.bytes)
}

// sender is where a connection's rendered replies go.
type sender struct{ c *conn }

func (s sender) Write(p []byte) (int, error) {
	c := s.c
	if c.killed.Load() {
		return 0, net.ErrClosed
	}
	if c.sending.replies != nil {
		c.expectReplies()
	}
	n, err := c.outbox.Write(p)
	if c.sending.streamed && c.outbox.Queued() > window {
		c.countReplies()
		c.awaitReader(func() int { return window / 2 })
	}
	return n, err
}

// pace holds back the next command of a client that has much to read.
func (c *conn) pace() {
	if c.outbox.Queued() > window {
		c.awaitReader(c.unsentLimit)
	}
}

// unsentLimit is lower while memory is short. But to hold back a client that goes on sending
// saves nothing once its input takes more than its replies.
func (c *conn) unsentLimit() int {
	if c.server.memory.Crowded() {
		return min(max(window, c.ahead.Len()), maxUnsent)
	}
	return maxUnsent
}

// awaitReader waits until the client has read all but limit bytes, or is gone.
//
// A client that writes a whole pipeline before it reads would wait for the node as the node waits
// for it. So the node takes in its input, until it begins to read or is evicted.
func (c *conn) awaitReader(limit func() int) {
	var buf []byte
	for maySend := true; c.outbox.Queued() > limit(); {
		if !maySend || c.outbox.Stalled() < deadlockAfter {
			c.outbox.Await(limit(), readerPoll)
			continue
		}
		if buf == nil {
			buf = make([]byte, minReadBuffer)
		}
		maySend = c.readAheadOnce(buf, readerPoll)
	}
}

// awaitStranger reports whether a client that has not authenticated took its replies in time.
// It must, before it sends more, so that nothing piles up for it.
func (c *conn) awaitStranger() bool {
	if c.outbox.Await(0, budget.Patience) {
		return true
	}
	c.server.cfg.Logger.Warn("dropped a client that neither authenticated nor read its replies", "client", c.socket.RemoteAddr())
	c.kill()
	return false
}
