package directory

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"
)

var (
	errSilent       = errors.New("it does not answer")
	errBeyondLimits = errors.New("its subscriptions are beyond this release's limits")
)

// A mirror keeps the copy of one other member's table. Its goroutine alone changes it.
type mirror struct {
	member string
	stop   context.CancelFunc
	state  atomic.Pointer[mirrorState]

	table  *Table
	cursor Cursor
	outage outage
}

// A mirrorState is what a mirror shows to other goroutines.
type mirrorState struct {
	table    *Table        // a snapshot
	expires  time.Time     // until when it can be counted without asking the member again
	replaced chan struct{} // closed when there is a newer state
}

func (s *mirrorState) isCurrent() bool { return time.Now().Before(s.expires) }

func newMirror(member string, stop context.CancelFunc) *mirror {
	m := &mirror{member: member, stop: stop, table: newTable(), outage: outage{member: member}}
	m.state.Store(&mirrorState{table: newTable(), replaced: make(chan struct{})})
	return m
}

func (m *mirror) show(expires time.Time) {
	replaced := m.state.Swap(&mirrorState{m.table.snapshot(), expires, make(chan struct{})})
	close(replaced.replaced)
}

// run keeps the copy current until ctx ends. It tells own whether to wait for the member.
func (m *mirror) run(ctx context.Context, cfg Config, own *source) {
	for unreachable := false; ctx.Err() == nil; {
		err := m.advance(ctx, cfg, own)
		if err == nil {
			unreachable = false
			continue
		}
		m.table, m.cursor = newTable(), Cursor{}
		m.show(time.Now().Add(cfg.lease()))
		if ctx.Err() != nil {
			return
		}
		m.outage.note(cfg, err)
		// A silent member may only be paused, and trust its copy when it goes on.
		if !unreachable && !errors.Is(err, errSilent) {
			own.forget(m.member)
		}
		unreachable = true
		pause(ctx, retryPause)
	}
}

// advance brings the copy one update further.
func (m *mirror) advance(ctx context.Context, cfg Config, own *source) error {
	asked := time.Now()
	update, err := m.ask(ctx, cfg)
	if err != nil {
		return err
	}
	err = m.apply(update)
	if err != nil {
		return err
	}
	if update.Reset {
		own.expect(m.member)
	}
	switch {
	case update.Complete:
		m.show(asked.Add(cfg.lease()))
		m.outage.end(cfg)
	case update.Reset:
		m.show(time.Time{})
	default:
		m.show(m.state.Load().expires)
	}
	return nil
}

// ask returns the member's next update. A broken connection alone does not make a member
// unreachable, and after a pause each end may hang up once. So it tries three times.
func (m *mirror) ask(ctx context.Context, cfg Config) (update Update, err error) {
	ctx, cancel := withRunningTimeout(ctx, cfg.Timeout)
	defer cancel()
	for range 3 {
		update, err = cfg.Peers.Ask(ctx, m.member, Request{cfg.Self, m.cursor})
		if err == nil {
			return update, nil
		}
	}
	return Update{}, cmp.Or(context.Cause(ctx), err)
}

func (m *mirror) apply(update Update) error {
	if update.Reset {
		m.table = newTable()
	}
	for _, c := range update.Changes {
		if !c.Topic.isValid() {
			return errBeyondLimits
		}
		m.table.set(c.Topic, c.Subscribers)
	}
	if m.table.bytes > MaxBytes {
		return errBeyondLimits
	}
	m.cursor = update.Cursor
	return nil
}

// withRunningTimeout returns a context that ends with errSilent once this process has run for
// that long. With a plain timeout, a node that was paused would take all the others for lost.
func withRunningTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	const ticks = 4 // a pause of any length uses up one
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for range ticks {
			pause(ctx, timeout/ticks)
		}
		cancel(errSilent)
	}()
	return ctx, func() {
		cancel(nil)
		<-stopped
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
