package members

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// PollInterval is how often a node polls each member, and does its own periodic work.
const PollInterval = 100 * time.Millisecond

// Env is what a Tracker needs.
type Env struct {
	Self          peer.ID
	Contact       wire.Contact
	Network       *peer.Network
	Clock         *clock.Clock
	Leadership    *Leadership
	Configuration func() Configuration
	Applied       *notify.Value[fsm.Progress]
	// PeerTimeout is the silence after which a member is unreachable.
	PeerTimeout, ElectionTimeout time.Duration
	Log                          *slog.Logger
}

// A Tracker polls the other members, with one goroutine for each. It is safe for concurrent use.
type Tracker struct {
	Env
	ctx     context.Context
	running sync.WaitGroup

	caughtUpIn atomic.Uint64 // the latest term whose leader this node has caught up with
	leaderInfo notify.Value[LeaderInfo]

	mu     sync.Mutex
	polls  map[peer.ID]*poll
	health map[peer.ID]Health // replaced at each change, so that a Cluster can keep it
}

// A poll is the goroutine that keeps asking one member.
type poll struct {
	addr       string
	stop       context.CancelFunc
	askingTerm chan struct{} // has an item while AskTerm waits for this member
}

// NewTracker returns a Tracker that polls from the first Refresh until ctx ends.
func NewTracker(ctx context.Context, env Env) *Tracker {
	return &Tracker{Env: env, ctx: ctx, polls: map[peer.ID]*poll{}, health: map[peer.ID]Health{}}
}

// Wait returns when all polls have ended.
func (t *Tracker) Wait() { t.running.Wait() }

// Health returns that of another member.
func (t *Tracker) Health(id peer.ID) Health {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.health[id]
}

// Cluster returns what is known about the members now.
func (t *Tracker) Cluster() Cluster {
	members := t.Configuration()
	t.mu.Lock()
	defer t.mu.Unlock()
	return Cluster{Self: t.Self, Members: members, Health: t.health, ElectionTimeout: t.ElectionTimeout}
}

// Refresh starts and stops polls, so that there is one for each other member. There is also one for
// the leader, which a joining node hears from before it has the configuration.
func (t *Tracker) Refresh() {
	members, view := t.Configuration(), t.Leadership.View()
	if _, listed := members.Find(view.Leader.ID); !listed && view.HasLeader() {
		members = append(slices.Clip(members), Member{Endpoint: view.Leader})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, p := range t.polls {
		if m, listed := members.Find(id); !listed || t.Network.Resolve(m.Endpoint) != p.addr {
			p.stop()
			delete(t.polls, id)
			t.health = maps.Clone(t.health)
			delete(t.health, id)
			t.Network.HangUp(id, false)
		}
	}
	for _, m := range members {
		if m.ID != t.Self && t.polls[m.ID] == nil {
			t.startPoll(m.Endpoint)
		}
	}
	t.refreshLeaderInfo()
}

func (t *Tracker) startPoll(m peer.Endpoint) {
	ctx, stop := context.WithCancel(t.ctx)
	t.polls[m.ID] = &poll{addr: t.Network.Resolve(m), stop: stop, askingTerm: make(chan struct{}, 1)}
	t.running.Go(func() {
		t.pollOnce(ctx, m)
		for notify.Sleep(ctx, PollInterval) {
			t.pollOnce(ctx, m)
		}
	})
}

func (t *Tracker) pollOnce(ctx context.Context, m peer.Endpoint) {
	before := t.Health(m.ID)
	limited, cancel := context.WithTimeout(ctx, t.PeerTimeout)
	defer cancel()
	observeClock := t.Clock.Ask(string(m.ID))
	report, err := wire.Poll.Call(limited, t.Network, m, wire.Nothing{})
	if ctx.Err() != nil {
		return
	}
	now := Health{Reachable: true, Report: report}
	if err == nil {
		observeClock(report.Clock)
		t.noteProgress(before.Report, report)
	} else {
		now = Health{Report: before.Report}
		if refused, ok := errors.AsType[*peer.RefusedError](err); ok {
			now.Other, now.OtherAddr = refused.By, refused.Addr
		}
		t.Network.HangUp(m.ID, before.Reachable)
	}
	t.setHealth(ctx, m.ID, now)

	switch {
	case before.Reachable && !now.Reachable, now.Other.ID != "" && now.Other.ID != before.Other.ID:
		t.Log.Warn("cannot reach a member", "member", m.ID.Name(), "addr", t.Network.Resolve(m), "err", err)
	case now.Reachable && !before.Reachable && before.Report.Version != 0:
		t.Log.Info("a member is back", "member", m.ID.Name(), "addr", t.Network.Resolve(m))
	}
}

// setHealth records the result of a poll, unless Refresh has stopped that poll meanwhile.
func (t *Tracker) setHealth(poll context.Context, id peer.ID, h Health) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if poll.Err() == nil {
		t.health = maps.Clone(t.health)
		t.health[id] = h
		t.refreshLeaderInfo()
	}
}

// CaughtUp reports whether this node has caught up with the leader of a term.
func (t *Tracker) CaughtUp(term uint64) bool { return t.caughtUpIn.Load() == term }

// noteProgress marks this node as caught up once it has applied what the leader had at the previous
// poll. Under load, a follower never has quite as much as the leader has now.
func (t *Tracker) noteProgress(previous, latest wire.Report) {
	if latest.Leads != t.Leadership.View().Term {
		return
	}
	goal := latest.Applied
	if previous.Leads == latest.Leads {
		goal = previous.Applied
	}
	if t.Applied.Load().Index >= goal {
		t.caughtUpIn.Store(latest.Leads)
	}
}
