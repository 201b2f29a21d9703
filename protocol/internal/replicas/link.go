package replicas

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/notify"
)

// sendBuffer is how many bytes of small pieces are sent in one write.
const sendBuffer = 32 << 10

var (
	errHungUp    = errors.New("the replica closed the connection")
	errNotLoaded = errors.New("the replica hung up without loading a snapshot")
	errCutShort  = errors.New("the node shut down before the replica had acknowledged the whole stream")
)

// A Conn is a replica's connection. Its methods are called concurrently.
type Conn interface {
	RemoteAddr() net.Addr
	// Send returns once the socket has taken p. It fails with [os.ErrDeadlineExceeded] if the replica
	// reads nothing for as long as timeout.
	Send(p []byte, timeout time.Duration) error
	// Listen calls heard for all input, with the commands that it completes, until the connection ends.
	Listen(heard func(commands [][]string)) error
	// Revoked returns why the connection may no longer have any data, or nil.
	Revoked() error
	// Abort closes the connection.
	Abort()
}

// A Link sends a snapshot to one replica, and then the stream.
type Link struct {
	set     *Set
	conn    Conn
	addr    string // the replica's host, and the port on which it listens
	request Request
	reader  rdb.Release

	ctx context.Context
	end context.CancelCauseFunc // the first cause counts

	snapshot     *snapshot // nil once it has been sent
	snapshotTook time.Duration
	queue        queue
	state        notify.Value[State]
	acked        notify.Value[int64] // -1 until the first acknowledgement
	heard        atomic.Pointer[time.Time]
	sent         notify.Value[int64] // the offset up to which the socket has taken the stream
}

func newLink(s *Set, conn Conn, r Request, reader rdb.Release) *Link {
	host := conn.RemoteAddr().String()
	if tcp, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		host = tcp.IP.String()
	}
	l := &Link{set: s, conn: conn, addr: net.JoinHostPort(host, strconv.FormatInt(r.port, 10)), request: r, reader: reader}
	l.queue.arrived = notify.NewSignal()
	l.state.Store(Copying)
	l.acked.Store(-1)
	l.heard.Store(new(time.Now()))
	return l
}

// Serve runs the link until it ends. The caller must then close the connection.
func (l *Link) Serve() {
	if l.request.snapshotOnly {
		l.serveSnapshotOnly()
		return
	}
	l.set.cfg.Log.Info("a replica asked for a copy", "replica", l.addr, "release", l.reader.Name())
	var running sync.WaitGroup
	for _, run := range []func() error{l.send, l.listen, l.watch} {
		running.Go(func() { l.end(run()) })
	}
	<-l.ctx.Done()
	l.conn.Abort()
	running.Wait()
	l.detach(context.Cause(l.ctx))
}

// serveSnapshotOnly serves a client such as redis-cli --rdb, which is no replica.
func (l *Link) serveSnapshotOnly() {
	defer l.end(nil)
	log := l.set.cfg.Log.With("client", l.conn.RemoteAddr(), "release", l.reader.Name())
	if err := l.sendSnapshot(); err != nil {
		log.Warn("could not send an RDB file", "error", err)
		return
	}
	log.Info("sent an RDB file", "took", l.snapshotTook.Round(time.Millisecond))
}

// enqueue adds to the stream, and returns the offset at which the piece begins. It never waits.
func (l *Link) enqueue(p piece) (offset int64) {
	if l.ctx.Err() != nil {
		return 0
	}
	offset = l.queue.add(p)
	if limit := l.set.cfg.Buffer; l.queue.memory.Load() > limit {
		l.end(recurringError{fmt.Errorf("the replica fell behind by more than --replica-buffer, %d bytes", limit)})
	}
	return offset
}

// Write sends to the replica, if it still has the right to the data.
func (l *Link) Write(p []byte) (int, error) {
	if err := l.conn.Revoked(); err != nil {
		return 0, err
	}
	err := l.conn.Send(p, l.set.cfg.Timeout)
	switch {
	case err == nil:
		return len(p), nil
	case errors.Is(err, os.ErrDeadlineExceeded) && l.conn.Revoked() == nil:
		return 0, fmt.Errorf("the replica read nothing for %v", l.set.cfg.Timeout)
	default:
		return 0, l.explainClose()
	}
}

// explainClose returns why the connection has closed.
func (l *Link) explainClose() error {
	err := l.conn.Revoked()
	switch {
	case err != nil:
		return err
	case l.request.PSync && l.acked.Load() < 0:
		return recurringError{fmt.Errorf("%w for %v: if it is an older release, set replica-version", errNotLoaded, l.reader)}
	default:
		return errHungUp
	}
}

func (l *Link) sendSnapshot() error {
	began := time.Now()
	report, err := l.snapshot.send(l.ctx, l)
	l.snapshot, l.snapshotTook = nil, time.Since(began)
	for _, loss := range report.Losses {
		l.set.cfg.Log.Warn("a snapshot for Redis cannot hold all that the node has", "client", l.conn.RemoteAddr(), "lacks", loss.String())
	}
	return err
}

func (l *Link) send() error {
	if err := l.sendSnapshot(); err != nil {
		return err
	}
	if l.request.takesMark {
		l.heard.Store(new(time.Now())) // it has had nothing to say so far
		l.state.Store(Loading)
		if _, err := l.acked.Await(l.ctx, func(offset int64) bool { return offset >= 0 }); err != nil {
			return err
		}
	}
	l.heard.Store(new(time.Now()))
	l.state.Store(Online)
	l.set.cfg.Log.Info("a replica is online", "replica", l.addr, "snapshot_took", l.snapshotTook.Round(time.Millisecond))
	out := bufio.NewWriterSize(l, sendBuffer)
	for {
		select {
		case <-l.queue.arrived:
		case <-l.ctx.Done():
			return l.ctx.Err()
		}
		if err := l.sendQueued(out); err != nil {
			return err
		}
	}
}

func (l *Link) sendQueued(out *bufio.Writer) error {
	pieces, offset := l.queue.take(), l.sent.Load()
	for i, p := range pieces {
		if p.err != nil {
			_ = out.Flush() // the link ends either way
			return p.err
		}
		if _, err := out.Write(p.bytes); err != nil {
			return err
		}
		offset += int64(len(p.bytes))
		pieces[i] = piece{}
		l.queue.release(p)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	l.sent.Store(offset)
	return nil
}

// listen notes the replica's acknowledgements. Any other input, such as the empty lines that Redis sends while it
// loads a snapshot, only shows that the replica is alive.
func (l *Link) listen() error {
	_ = l.conn.Listen(func(commands [][]string) {
		l.heard.Store(new(time.Now()))
		for _, args := range commands {
			if offset, ok := parseAck(args); ok {
				l.acked.Store(max(offset, l.acked.Load()))
			}
		}
	})
	return l.explainClose()
}

// detach takes a link that has ended out of its set.
func (l *Link) detach(cause error) {
	s, now := l.set, time.Now()
	if l.acked.Load() >= 0 {
		s.holdoffs.forget(l.addr, errNotLoaded)
	}
	if _, recurs := errors.AsType[recurringError](cause); recurs {
		s.holdoffs.add(l.addr, cause, l.snapshotTook, now)
	}
	l.queue.take()
	if errors.Is(cause, errFinished) {
		s.cfg.Log.Info("a replica has all that the node applied before its shutdown", "replica", l.addr)
	} else {
		if s.cfg.Stopping.Err() != nil {
			cause = errCutShort
		}
		s.history.noteDrop(Drop{l.addr, now, cause.Error()})
		s.cfg.Log.Warn("dropped a replica", "replica", l.addr, "state", l.state.Load(), "reason", cause)
	}
	s.remove(l)
}
