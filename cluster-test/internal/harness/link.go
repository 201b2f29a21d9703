package harness

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// A LinkState is what a Link does with traffic.
type LinkState string

// The states of a Link. The bytes that a link has held back are delivered when it opens again, as
// TCP would deliver them, even if the sender has given up. Reset discards them.
const (
	// Open passes everything.
	Open LinkState = "open"
	// Reset closes all connections at once, and new ones too.
	Reset LinkState = "reset"
	// Silent passes nothing and reports nothing, like a network that drops packets.
	Silent LinkState = "silent"
	// NoReplies passes what the dialling node sends, and is silent in the other direction.
	NoReplies LinkState = "no-replies"
	// SmallOnly goes silent on each connection at its first large message, like a path
	// with too small an MTU. Heartbeats pass, while an entry with a large value waits.
	SmallOnly LinkState = "small-only"
)

// smallSize is the most bytes that a SmallOnly link passes at once.
const smallSize = 1400

// A link holds at most queueLength reads of readSize for each direction of a connection.
// Then it stops reading, so the sender's writes block.
const (
	readSize    = 32 << 10
	queueLength = 256
)

// A Link forwards the connections that one node opens to another, and can break or delay them.
// Any goroutine may use it.
type Link struct {
	workers sync.WaitGroup

	mu         sync.Mutex
	state      LinkState
	delay      time.Duration
	changed    chan struct{}   // closed and replaced when state changes
	connsCtx   context.Context // ends when the current connections must close
	closeConns context.CancelFunc
}

func newLink() *Link {
	l := &Link{state: Open, changed: make(chan struct{})}
	l.connsCtx, l.closeConns = context.WithCancel(context.Background())
	return l
}

// Set changes the link's state, for present and future connections.
func (l *Link) Set(state LinkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == Reset {
		l.closeConns()
	} else if l.state == Reset {
		l.connsCtx, l.closeConns = context.WithCancel(context.Background())
	}
	l.state = state
	close(l.changed)
	l.changed = make(chan struct{})
}

// SetDelay adds latency in each direction.
func (l *Link) SetDelay(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delay = delay
}

func (l *Link) close() {
	l.Set(Reset)
	l.workers.Wait()
}

// forward takes over a connection that is meant for the target.
func (l *Link) forward(conn net.Conn, target string) {
	l.mu.Lock()
	ctx := l.connsCtx
	l.mu.Unlock()
	l.workers.Go(func() { l.serve(ctx, conn, target) })
}

// A direction is from the dialling node (requests) or back to it (replies).
type direction bool

const requests, replies direction = true, false

func (l *Link) serve(ctx context.Context, dialler net.Conn, addr string) {
	defer dialler.Close()
	if !l.waitPassable(ctx, requests, 0) {
		return
	}
	target, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return
	}
	defer target.Close()

	// Once either direction has delivered all that it had, the connection is over.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for way, ends := range map[direction][2]net.Conn{requests: {dialler, target}, replies: {target, dialler}} {
		queue := make(chan packet, queueLength)
		l.workers.Go(func() { l.read(ctx, ends[0], queue) })
		l.workers.Go(func() {
			defer cancel()
			l.deliver(ctx, way, queue, ends[1])
		})
	}
	<-ctx.Done()
}

// A packet is the bytes of one read. An empty one is the end of the stream, which a
// silent link must hold back too.
type packet struct {
	data []byte
	due  time.Time
}

func (l *Link) read(ctx context.Context, from net.Conn, queue chan<- packet) {
	defer close(queue)
	buffer := make([]byte, readSize)
	for {
		n, _ := from.Read(buffer) // TCP returns bytes or an error, never both
		l.mu.Lock()
		due := time.Now().Add(l.delay)
		l.mu.Unlock()
		select {
		case queue <- packet{bytes.Clone(buffer[:n]), due}:
		case <-ctx.Done():
			return
		}
		if n == 0 {
			return
		}
	}
}

func (l *Link) deliver(ctx context.Context, way direction, queue <-chan packet, to net.Conn) {
	for p := range queue {
		time.Sleep(time.Until(p.due))
		if !l.waitPassable(ctx, way, len(p.data)) {
			return
		}
		if _, err := to.Write(p.data); err != nil {
			return
		}
	}
}

// waitPassable waits until size bytes may go that way, or the connection ends.
func (l *Link) waitPassable(ctx context.Context, way direction, size int) bool {
	for {
		l.mu.Lock()
		state, changed := l.state, l.changed
		l.mu.Unlock()
		if ctx.Err() != nil {
			return false
		}
		if state == Open || state == NoReplies && way == requests || state == SmallOnly && size <= smallSize {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
