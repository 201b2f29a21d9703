package harness

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// A State is what a Link does with traffic.
type State string

// The states of a Link. What a silent link held back arrives late once it opens, as
// TCP would deliver it, even if the sender has given up; Reset discards it.
const (
	Open  State = "open"
	Reset State = "reset" // connections break at once, and so do new ones
	// Silent passes nothing and reports nothing, like a network that drops packets.
	Silent State = "silent"
	// NoReplies passes what the dialling node sends, and is silent the other way.
	NoReplies State = "no-replies"
	// SmallOnly goes silent on each connection at its first large message, like a path
	// with too small an MTU. Heartbeats pass, while an entry with a large value waits.
	SmallOnly State = "small-only"
)

// smallSize is the most that a SmallOnly link passes at once.
const smallSize = 1400

// A link holds at most queueLength reads of readSize for each direction of a connection.
// Then it stops reading, and the sender feels it.
const (
	readSize    = 32 << 10
	queueLength = 256
)

// A Link is a TCP proxy with faults. Any goroutine may use it.
type Link struct {
	listener net.Listener // nil if a router feeds it
	workers  sync.WaitGroup

	mu      sync.Mutex
	state   State
	delay   time.Duration
	changed chan struct{}   // closed and replaced when state changes
	alive   context.Context // of the current connections
	sever   context.CancelFunc
}

func newLink() *Link {
	l := &Link{state: Open, changed: make(chan struct{})}
	l.alive, l.sever = context.WithCancel(context.Background())
	return l
}

// listen gives the link an address of its own, which leads to the target.
func (l *Link) listen(addr, target string) (err error) {
	if l.listener, err = net.Listen("tcp", addr); err != nil {
		return err
	}
	l.workers.Go(func() {
		for {
			conn, err := l.listener.Accept()
			if err != nil {
				return
			}
			l.carry(conn, target)
		}
	})
	return nil
}

// Addr is the address to dial instead of the target's.
func (l *Link) Addr() string { return l.listener.Addr().String() }

// Set changes the link's state, for present and future connections.
func (l *Link) Set(state State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == Reset {
		l.sever()
	} else if l.state == Reset {
		l.alive, l.sever = context.WithCancel(context.Background())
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
	if l.listener != nil {
		l.listener.Close()
	}
	l.Set(Reset)
	l.workers.Wait()
}

// carry takes over a connection that is meant for the target.
func (l *Link) carry(conn net.Conn, target string) {
	l.mu.Lock()
	alive := l.alive
	l.mu.Unlock()
	l.workers.Go(func() { l.serve(alive, conn, target) })
}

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
// silent link must hide like anything else.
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
