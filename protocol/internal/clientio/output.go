package clientio

import (
	"net"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/resp"
)

const (
	// MaxUnsent is how many bytes of replies may wait for a client before its commands wait too.
	MaxUnsent = 64 << 20
	// Window takes the place of MaxUnsent while replies are streamed, or while memory is short.
	Window = 256 << 10
	// MaxCopied is the amount of text in one round trip's replies beyond which they are streamed.
	MaxCopied = 16 << 20

	// deadlockAfter is how long a client must read nothing before it is taken to be writing its
	// whole pipeline first. A client that only reads slowly is held back by TCP instead.
	deadlockAfter = time.Second
	// switchInterval is how long a connection that waits for its client watches one direction of
	// the socket before it looks at the other.
	switchInterval = 100 * time.Millisecond
)

// An Output is the sending side of a connection. Only the holder of its lock may use it. The
// connection's own goroutine holds the lock except while it waits for input or is blocked, which
// keeps a [Relay] from sending a message in the middle of a reply.
//
// Replies are normally rendered into the outbox at once, which frees the typed values. The
// connection then waits for a slow client in Pace, between two round trips, when it holds only
// those bytes. Replies with much text are streamed instead: a short MGET can name one long string
// many times, and the typed reply shares that string with the keyspace.
type Output struct {
	sync.Mutex
	*resp.Writer
	// MidReply is set while only a part of the reply to EXEC has been written.
	MidReply bool

	in      *Input
	socket  *Socket
	ended   bool
	pending pendingReplies
	memory  budget.Gauge // the pending replies, while the connection waits with them in hand
}

// pendingReplies are the typed replies that are being rendered.
type pendingReplies struct {
	replies  []reply.Value
	single   [1]reply.Value // saves allocating a slice for one reply
	bytes    int            // the memory that they keep alive; 0 until measured, which most never are
	rendered int            // the most that they take on the wire
	streamed bool
}

func (p *pendingReplies) measure() {
	if p.bytes > 0 {
		return
	}
	var f reply.Footprint
	for _, value := range p.replies {
		f.Add(value)
		p.rendered += value.Size()
	}
	p.bytes = f.Items + f.Text
	// Many short items take less memory rendered than typed, so they are not streamed.
	p.streamed = f.Text > max(MaxCopied, f.Items)
}

// NewOutput returns the Output of the connection that in reads from.
func NewOutput(in *Input) *Output {
	o := &Output{in: in, socket: in.socket, memory: in.socket.account.Gauge(budget.Reply)}
	o.Writer = resp.NewWriter(writerFunc(o.send))
	return o
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// End makes the command that is running the connection's last. Its reply is still sent.
func (o *Output) End() { o.ended = true }

// Ended reports whether End has been called.
func (o *Output) Ended() bool { return o.ended }

// Usable reports whether further commands may run: End has not been called, and no write has failed.
func (o *Output) Usable() bool { return !o.ended && o.Err() == nil }

// Answer renders the reply to one command, and counts the command as processed.
func (o *Output) Answer(value reply.Value) {
	o.socket.counters.commands.Add(1)
	if o.pending.replies == nil {
		o.pending.single[0] = value
		o.pending.replies = o.pending.single[:]
		defer o.EndReplies()
	}
	o.Reply(value)
}

// BeginReplies announces the replies to several commands, which are counted as processed. The
// caller renders them with Reply, and then calls EndReplies.
func (o *Output) BeginReplies(replies []reply.Value) {
	o.socket.counters.commands.Add(int64(len(replies)))
	o.pending.replies = replies
}

// ChargeReplies counts the memory of the announced replies. It must precede any wait with them in
// hand. Their strings count too, because the keyspace may drop those meanwhile.
func (o *Output) ChargeReplies() {
	o.pending.measure()
	o.memory.Set(o.pending.bytes)
}

// EndReplies says that the announced replies have been rendered.
func (o *Output) EndReplies() {
	o.pending = pendingReplies{}
	o.memory.Set(0)
}

// send passes rendered bytes on to the outbox.
func (o *Output) send(p []byte) (int, error) {
	if o.socket.Killed() {
		return 0, net.ErrClosed
	}
	if o.pending.replies != nil {
		o.pending.measure()
		o.socket.account.Expect(o.pending.rendered + Window) // the replies may be larger than the pool
	}
	n, err := o.socket.outbox.Write(p)
	if o.pending.streamed && o.socket.Unsent() > Window {
		o.ChargeReplies()
		o.awaitClient(func() int { return Window / 2 })
	}
	return n, err
}

// Pace holds back the next command of a client that has much output left to read.
func (o *Output) Pace() {
	if o.socket.Unsent() > Window {
		o.awaitClient(o.unsentLimit)
	}
}

// unsentLimit is lower while memory is short. It is never below the size of the input that waits,
// because holding back a client whose input takes more than its replies saves nothing.
func (o *Output) unsentLimit() int {
	if o.in.pool.Crowded() {
		return min(max(Window, o.in.ahead.Len()), MaxUnsent)
	}
	return MaxUnsent
}

// awaitClient waits until the client has read all but limit bytes, or is gone.
//
// A client that writes a whole pipeline before it reads would wait for the node while the node
// waits for it. So the node takes in that client's input, until the client reads or is evicted.
func (o *Output) awaitClient(limit func() int) {
	outbox := o.socket.outbox
	for maySend := true; outbox.Queued() > limit(); {
		if !maySend || outbox.Stalled() < deadlockAfter {
			outbox.Await(limit(), switchInterval)
			continue
		}
		maySend = o.in.readAheadOnce(switchInterval)
	}
}
