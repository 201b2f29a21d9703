package sharding

import (
	"context"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// The pause after a failed attempt doubles from the first of these to the second.
	minRetryPause, maxRetryPause = 20 * time.Millisecond, 2 * time.Second
	// takePause separates the tries at the step Take. Clients are waiting meanwhile.
	takePause = 2 * time.Millisecond
	// inquiryPause separates a target's questions about the attempt whose keys it has staged.
	inquiryPause = 200 * time.Millisecond
	// maxOverruns is how many attempts in a row may freeze the slots in vain. Each keeps clients waiting.
	maxOverruns = 10
)

// A mover does whatever the state of a move calls for, while its node leads. All that it must remember is in that state,
// so the next leader's mover carries on.
type mover struct {
	local *local
	peers *peers
	// problem says why the latest attempt failed, if the move is still under way.
	problem  notify.Value[string]
	hold     hold
	overruns int
}

func (m *mover) run(term context.Context) {
	defer m.problem.Store("")
	for pause := minRetryPause; term.Err() == nil; {
		s, err := m.local.state.Await(term, (*shard.State).IsBusy)
		if err == nil {
			err = m.advance(term, s)
		}
		if err == nil || term.Err() != nil {
			pause = minRetryPause
			m.problem.Store("")
			continue
		}
		if problem := messageOf(err); problem != m.problem.Load() {
			m.local.Log.Warn("a move of slots is held up, and goes on trying", "err", problem)
			m.problem.Store(problem)
		}
		m.awaitChange(term, pause)
		pause = min(2*pause, maxRetryPause)
	}
}

// awaitChange waits until the move has changed, but no longer than the pause.
func (m *mover) awaitChange(ctx context.Context, pause time.Duration) {
	known := m.local.state.Load()
	if known.IsFrozen() {
		pause = minRetryPause
	}
	ctx, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	_, _ = m.local.state.Await(ctx, func(s *shard.State) bool {
		return !s.IsBusy() || s.Sweeping != known.Sweeping || s.Outgoing != known.Outgoing
	})
}

func (m *mover) advance(ctx context.Context, s *shard.State) error {
	switch {
	case s.Sweeping:
		_, err := m.local.step(ctx, &shard.Sweep{})
		return err
	case s.Incoming != nil:
		return m.inquire(ctx, s)
	case s.Outgoing.Phase == shard.Released:
		return m.handOver(ctx, s)
	case s.Outgoing.Phase == shard.Frozen: // by an earlier leader, or an attempt that could not end itself
		_, err := m.local.step(ctx, &shard.Restart{})
		return err
	}
	return m.try(ctx, s)
}

// try makes one attempt at the move. It cancels the move if a shard refuses it for good.
func (m *mover) try(ctx context.Context, s *shard.State) error {
	a := &attempt{mover: m, id: shard.Attempt{From: s.Self}, to: s.Outgoing.To}
	err := a.run(ctx)
	m.overruns++
	if !a.overran || err == nil {
		m.overruns = 0
	}
	if m.overruns == maxOverruns {
		m.overruns, err = 0, reply.Generic.Errorf("the target did not take the last changes within %v, %d times in a row: see whether its disks or its network are slow", frozenLimit, maxOverruns)
	}
	if !isAnswer(err) || err == nil || reply.CodeOf(err) == reply.Busy {
		return err
	}
	m.local.Log.Warn("cancelled a move of slots", "to", nameOf(s, a.to), "why", messageOf(err))
	_, err = m.local.step(ctx, cancellation(s.Outgoing, messageOf(err)))
	return err
}

// cancellation returns the step that cancels a move. Its reason has the time, because the source shows it until its next move,
// which may be months away.
func cancellation(move *shard.Outgoing, why string) *shard.Cancel {
	return &shard.Cancel{Move: move.Number, Reason: fmt.Sprintf("%s (at %s UTC)", why, time.Now().UTC().Format(time.DateTime))}
}

// handOver tells the target of the release. There is no way back, so the mover tries for as long as that takes.
func (m *mover) handOver(ctx context.Context, s *shard.State) error {
	out := s.Outgoing
	take := &shard.Take{Attempt: shard.Attempt{From: s.Self, Number: out.Attempt}, NotBefore: out.Since, Slot: out.Slots.Ranges()[0].First, Epoch: out.Epoch}
	m.hold.await(ctx, "take")
	for began := time.Now(); ; {
		_, err := m.peers.stepAt(ctx, out.To, take)
		if err == nil {
			break
		}
		if time.Since(began) > m.local.RequestTimeout || !notify.Sleep(ctx, max(takePause, time.Since(began)/16)) {
			return err
		}
	}
	m.hold.await(ctx, "finish")
	_, err := m.local.step(ctx, &shard.Finish{Attempt: out.Attempt})
	if err == nil {
		m.local.Log.Info("moved slots", "slots", out.Slots.Len(), "to", nameOf(s, out.To))
	}
	return err
}

// inquire drops the staged keys if their source has given up. Only the source can tell, however long it is silent.
func (m *mover) inquire(ctx context.Context, s *shard.State) error {
	attempt := s.Incoming.Attempt
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.peers.calling.Go(func() { // the sweep after a Take need not wait for the answer
		_, _ = m.local.state.Await(ctx, func(s *shard.State) bool { return !s.IsReceiving(attempt) })
		cancel()
	})
	for notify.Sleep(ctx, inquiryPause) {
		if m.isAbandoned(ctx, attempt) {
			_, _ = m.local.step(ctx, &shard.Drop{Attempt: attempt}) // a failure leads to another try
		}
	}
	return nil
}

func (m *mover) isAbandoned(ctx context.Context, attempt shard.Attempt) bool {
	source, listed := m.local.state.Load().Find(attempt.From)
	if !listed {
		return true
	}
	alive, err := attemptCall.ask(ctx, m.peers, source, attempt.Number)
	return err == nil && !alive
}
