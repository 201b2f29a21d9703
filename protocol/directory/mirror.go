package directory

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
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

	table    *Table
	cursor   Cursor
	failures failureLog
}

// A mirrorState is what a mirror shows to other goroutines.
type mirrorState struct {
	table    *Table        // a snapshot
	expires  time.Time     // until when the table is trusted without a newer answer from the member
	replaced chan struct{} // closed when there is a newer state
}

func (s *mirrorState) isCurrent() bool { return time.Now().Before(s.expires) }

func newMirror(member string, stop context.CancelFunc) *mirror {
	m := &mirror{member: member, stop: stop, table: newTable(), failures: failureLog{member: member}}
	m.state.Store(&mirrorState{table: newTable(), replaced: make(chan struct{})})
	return m
}

// publish replaces the state that other goroutines see.
func (m *mirror) publish(expires time.Time) {
	replaced := m.state.Swap(&mirrorState{m.table.snapshot(), expires, make(chan struct{})})
	close(replaced.replaced)
}

// run keeps the copy current until ctx ends. It also tells own, this node's table, whether to
// wait for the member as a reader.
func (m *mirror) run(ctx context.Context, cfg Config, own *source) {
	for unreachable := false; ctx.Err() == nil; {
		err := m.advance(ctx, cfg, own)
		if err == nil {
			unreachable = false
			continue
		}
		m.table, m.cursor = newTable(), Cursor{}
		m.publish(time.Now().Add(cfg.lease()))
		if ctx.Err() != nil {
			return
		}
		m.failures.failed(cfg, err)
		// A silent member keeps its lease as a reader. It may only be paused, and would then trust
		// its copy when it resumes.
		if !unreachable && !errors.Is(err, errSilent) {
			own.forget(m.member)
		}
		unreachable = true
		notify.Sleep(ctx, retryPause)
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
		m.publish(asked.Add(cfg.lease()))
		m.failures.succeeded(cfg)
	case update.Reset:
		m.publish(time.Time{})
	default:
		m.publish(m.state.Load().expires)
	}
	return nil
}

// ask returns the member's next update. A broken connection alone does not make a member
// unreachable, and after a process was paused, each end may hang up once. So ask tries three times.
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
// that long. With a plain timeout, a node that was paused would find all the others unreachable.
func withRunningTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	const ticks = 4 // if the process is paused, for however long, that uses up only one tick
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for range ticks {
			notify.Sleep(ctx, timeout/ticks)
		}
		cancel(errSilent)
	}()
	return ctx, func() {
		cancel(nil)
		<-stopped
	}
}
