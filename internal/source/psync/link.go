package psync

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/source"
)

// maxSilence is how long a master may send nothing before its link counts as broken. It is Redis's
// default for repl-timeout. An idle master sends PING every 10 s.
const maxSilence = time.Minute

// dropsToRefuse is how often in a row a server must close the connection on PSYNC to count as refusing it.
// Once may be chance.
const dropsToRefuse = 3

// A Position is a place between two units of a master's stream.
type Position struct {
	ID     string // the replication ID, or empty if nothing has been copied
	Offset int64  // how many bytes of the stream come before it
	DB     int    // the database that the stream has selected there
}

// A Unit is one command of the stream, or one whole transaction.
type Unit struct {
	// DB is the database in which the first command runs.
	DB int
	// Commands are ready for Tenure, and belong to the caller. They have no MULTI or EXEC, but those of a
	// transaction may have SELECT. There are none if the unit only moves the position, as PING does.
	Commands [][]string
	// Bytes and Args are the total length and number of the arguments in Commands, with the names.
	Bytes, Args int
	// End is the position after the unit. If there are commands, they leave End.DB selected.
	End Position
}

func (u *Unit) measure() {
	u.Bytes = 0
	for _, args := range u.Commands {
		u.Bytes += command.Args(args).Size()
	}
}

// A Link is a replica's connection to its master. Applied and Close may be called at any time, and the
// other methods by one goroutine at a time.
type Link struct {
	addr     string
	start    Position
	fullCopy bool
	in       *bufio.Reader
	snapshot io.Reader // what is left of it, or nil
	stream   *stream
	acks     *acker
	// resolve turns relative TTLs into deadlines.
	resolve func([]relativeTTL) error

	stop    context.CancelFunc
	workers errgroup.Group
}

// Dial attaches to a master, and asks for its writes after a position. It returns once the master has said
// whether it can continue from there. The link is closed when ctx ends, and its calls then return ctx's error.
//
// No unit will be over the limits, so they should leave room for what the caller adds to a transaction.
func Dial(ctx context.Context, master source.Master, limits command.Limits, after Position) (*Link, error) {
	for drops := 1; ; drops++ {
		l := &Link{addr: master.Options.Addr}
		err := l.attach(ctx, master, limits, after)
		if err == nil {
			return l, nil
		}
		l.Close()
		switch {
		case !errors.Is(err, errDropped):
			return nil, l.named(err)
		case drops == dropsToRefuse:
			return nil, l.named(fmt.Errorf("%w: %w", ErrRefused, err))
		}
	}
}

func (l *Link) attach(ctx context.Context, master source.Master, limits command.Limits, after Position) error {
	ctx, l.stop = context.WithCancel(ctx)
	o := master.Options
	conn, err := redis.NewDialer(&o)(ctx, cmp.Or(o.Network, "tcp"), o.Addr)
	if err != nil {
		return source.Classify(err)
	}
	l.workers.Go(func() error {
		<-ctx.Done()
		return conn.Close()
	})
	out := &socket{ctx: ctx, conn: conn, patience: cmp.Or(max(o.ReadTimeout, 0), maxSilence)}
	l.in = bufio.NewReaderSize(out, bufferSize)
	greeting := handshake{out, l.in}
	if err := greeting.logIn(o); err != nil {
		return err
	}
	out.patience = maxSilence
	l.start, l.fullCopy, err = greeting.requestStream(master, after)
	if err != nil {
		return err
	}
	l.acks = &acker{out: out, wake: make(chan struct{}, 1)}
	if !l.fullCopy {
		l.acks.beginStream()
	}
	l.workers.Go(func() error {
		l.acks.run(ctx)
		return nil
	})
	l.stream = newStream(l.in, l.start, master, limits, l.acks.requested)
	l.startClock(ctx, master)
	return nil
}

// startClock prepares for relative TTLs. It connects only if it expects some, or once it meets one.
func (l *Link) startClock(ctx context.Context, master source.Master) {
	client, _ := source.Connect(ctx, master.Options) // it is closed with ctx
	clock := &masterClock{client: client}
	l.resolve = func(ttls []relativeTTL) error { return clock.resolve(ctx, ttls) }
	if master.PredatesRedis7 {
		l.workers.Go(func() error {
			clock.keepReading(ctx)
			return nil
		})
	}
}

func (l *Link) named(err error) error { return fmt.Errorf("%s: %w", l.addr, err) }

// Start returns the position at which the stream begins. Its ID is the master's present one, which after
// a failover differs from the one that was asked for.
func (l *Link) Start() Position { return l.start }

// IsFullCopy reports whether the master cannot continue from the position, and sends a snapshot first.
func (l *Link) IsFullCopy() bool { return l.fullCopy }

// Snapshot waits until the master has begun to send its snapshot, which is an RDB file, and returns it
// with its size. The size is -1 if it is not known. If the link breaks, the reader fails with the link's
// error, and never with io.EOF.
func (l *Link) Snapshot() (snapshot io.Reader, size int64, err error) {
	snapshot, size, err = openSnapshot(l.in)
	if err != nil {
		return nil, 0, l.named(err)
	}
	l.snapshot = notifyingReader{snapshot, l.acks.beginStream}
	return l.snapshot, size, nil
}

// Select sets the database in which the stream begins after a snapshot. Call it before Next, with the
// snapshot's auxiliary field repl-stream-db. A source that is itself a replica sends no SELECT there.
func (l *Link) Select(db int) {
	l.start.DB = max(db, 0)
	l.stream.at.DB = l.start.DB
}

// Next waits for a unit, and returns it with those that have arrived behind it, up to about 256 KiB. It
// returns either units or an error. It first skips what is left of a snapshot that has been opened.
func (l *Link) Next() ([]Unit, error) {
	if l.snapshot != nil {
		if _, err := io.Copy(io.Discard, l.snapshot); err != nil {
			return nil, l.named(err)
		}
		l.snapshot = nil
	}
	units, err := l.stream.next()
	if err != nil {
		return nil, l.named(err)
	}
	ttls := l.stream.ttls.take()
	if len(ttls) == 0 {
		return units, nil
	}
	if err := l.resolve(ttls); err != nil {
		return nil, l.named(err)
	}
	for i := range units {
		units[i].measure()
	}
	return units, nil
}

// Applied says that the target has everything up to an offset, which must not decrease. The master is
// told within a second, or at once if a client's WAIT has made it ask. Call it for the Start too, which
// the target may be yet to reach, and for units without commands.
func (l *Link) Applied(offset int64) { l.acks.advance(offset) }

// Close ends the link, and any call that waits on it.
func (l *Link) Close() {
	l.stop()
	_ = l.workers.Wait() // a failure to close changes nothing
}
