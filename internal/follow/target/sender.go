package target

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// A sender sends a queue's batches on one connection.
type sender struct {
	*shardWriter
	conn    *conn
	applied bool // the cluster has accepted a batch on this connection
}

// serve sends until the connection fails, the cluster refuses what cannot be split, or ctx ends.
func (s *sender) serve(ctx context.Context) error {
	defer s.conn.Close()
	defer context.AfterFunc(ctx, func() { s.conn.Close() })()
	for {
		oldest, refusal := s.sendUntilRefused(ctx)
		kind := rediserr.KindOf(refusal.err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case isOutage(refusal.err), refusal.command < 0, !refusal.queuing && kind != rediserr.ExecAbort && kind != rediserr.OutOfMemory:
			return refusal.err
		case !oldest.divisible():
			return blame(oldest, refusal)
		}
		if err := s.queue.splitOldest(); err != nil {
			return finalError{fmt.Errorf("%w: %w", err, refusal.err)}
		}
	}
}

// A finalError ends the writer, although it is not a reply.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// blame names the command for which a batch of one unit was refused.
func blame(b *batch, refusal outcome) error {
	if !refusal.queuing {
		refusal.command = 0
	}
	args := b.command(refusal.command)
	if args == nil {
		return refusal.err
	}
	return &RefusedError{b.units[0].db, args, refusal.err, b.position().ID != ""}
}

// sendUntilRefused sends from the oldest batch on. It returns the first batch that was not applied, and why.
func (s *sender) sendUntilRefused(ctx context.Context) (*batch, outcome) {
	sending, stop := context.WithCancel(ctx)
	sent := make(chan *batch, window)
	var group errgroup.Group
	group.Go(func() error {
		defer close(sent)
		return s.send(sending, sent)
	})
	defer func() {
		stop()
		_ = group.Wait() // the reader has met the same failure
	}()

	for b := range sent {
		result := s.conn.readOutcome(b)
		if result.err == nil {
			s.applied = true
			s.outage.Store(nil)
			s.queue.done()
			continue
		}
		stop()
		s.settle(b, result, sent)
		return b, result
	}
	return nil, outcome{err: ctx.Err()}
}

func (s *sender) send(ctx context.Context, sent chan<- *batch) error {
	for serial := s.queue.firstSerial(); ctx.Err() == nil; serial++ {
		b, err := s.queue.take(ctx, serial)
		if err != nil {
			return err
		}
		sent <- b // it has room for the whole window
		transaction := b.encode(s.run, serial)
		if _, err := transaction.WriteTo(s.conn.Conn); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// settle reads the answers to what was sent behind a batch that was not applied, so that the connection
// can be used again. In an outage it closes the connection instead.
func (s *sender) settle(b *batch, result outcome, sent <-chan *batch) {
	for more := true; more; {
		if result.err == nil || isOutage(result.err) {
			s.conn.Close()
			return
		}
		s.queue.refused(b)
		if b, more = <-sent; more {
			result = s.conn.readOutcome(b)
		}
	}
}
