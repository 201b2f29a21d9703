package members

import (
	"context"
	"log/slog"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

const (
	// RetryPause is the wait before a leader that has just refused is asked again.
	RetryPause = 5 * time.Millisecond
	// minRetryPause is that wait for a leader that has only just been elected; see [View.Pause].
	minRetryPause = 250 * time.Microsecond
)

// A View is a node's belief about who leads.
type View struct {
	Leader peer.Endpoint // zero if no leader is known
	Local  bool          // the leader is this node
	Term   uint64
	Ctx    context.Context // ends when the belief changes

	began time.Time
}

// Pause waits before the leader is asked again, or until the view or ctx ends. A new leader refuses until
// it has committed its first entry, which takes only a few syncs. So the wait grows with the view's age.
func (v View) Pause(ctx context.Context) {
	select {
	case <-time.After(min(max(time.Since(v.began)/8, minRetryPause), RetryPause)):
	case <-v.Ctx.Done():
	case <-ctx.Done():
	}
}

// HasLeader reports whether a leader is known.
func (v View) HasLeader() bool { return v.Leader.ID != "" }

// Leadership publishes a node's current [View].
type Leadership struct {
	ctx     context.Context
	self    peer.ID
	log     *slog.Logger
	view    notify.Value[View]
	endView context.CancelFunc
}

// NewLeadership returns a Leadership that knows no leader. Its views end with ctx at the latest.
func NewLeadership(ctx context.Context, self peer.ID, log *slog.Logger) *Leadership {
	l := &Leadership{ctx: ctx, self: self, log: log}
	var first View
	first.Ctx, l.endView = context.WithCancel(ctx)
	l.view.Store(first)
	return l
}

// View returns the current view.
func (l *Leadership) View() View { return l.view.Load() }

// AwaitLeader returns the current view, once it has a leader.
func (l *Leadership) AwaitLeader(ctx context.Context) (View, error) {
	return l.view.Await(ctx, func(v View) bool { return v.HasLeader() && v.Ctx.Err() == nil })
}

// Set replaces the view if the leader or the term has changed. Only one goroutine may call it.
func (l *Leadership) Set(leader peer.Endpoint, term uint64) {
	previous, endPrevious := l.View(), l.endView
	if leader == previous.Leader && term == previous.Term {
		return
	}
	next := View{Leader: leader, Local: leader.ID == l.self, Term: term, began: time.Now()}
	next.Ctx, l.endView = context.WithCancel(l.ctx)
	l.view.Store(next)
	endPrevious()
	switch {
	case next.HasLeader():
		l.log.Info("new leader", "leader", leader.ID.Name(), "term", term)
	case previous.HasLeader() && l.ctx.Err() == nil:
		l.log.Info("no leader", "was", previous.Leader.ID.Name(), "term", term)
	}
}

// AskLeader calls a method on the leader of v, or runs local if this node is that leader.
// It gives up when the view ends.
func AskLeader[A, R any](ctx context.Context, network *peer.Network, v View, method peer.Method[A, R], local func(A) R, args A) (R, error) {
	if v.Local {
		return local(args), nil
	}
	ctx, cancel := notify.Either(ctx, v.Ctx)
	defer cancel()
	return method.Call(ctx, network, v.Leader, args)
}
