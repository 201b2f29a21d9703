package simulation

import (
	"context"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/protocol/session"
)

// A step is one of those of a move; see package shard.
type step struct {
	name string
	// shows reports whether a change in the state of the source or the target is this step.
	shows func(before, after *shard.State) bool
}

var (
	stepBegin   = step{"Begin", func(b, a *shard.State) bool { return b.Outgoing == nil && a.Outgoing != nil }}
	stepSweep   = step{"Sweep", func(b, a *shard.State) bool { return a.Outgoing != nil && b.Sweeping && !a.Sweeping }}
	stepRestart = step{"Restart", func(b, a *shard.State) bool {
		return b.Outgoing != nil && a.Outgoing != nil && a.Outgoing.Attempt > b.Outgoing.Attempt
	}}
	stepOpen = step{"Open", func(b, a *shard.State) bool {
		return a.Incoming != nil && (b.Incoming == nil || b.Incoming.Attempt != a.Incoming.Attempt)
	}}
	stepLoad = step{"Load", func(b, a *shard.State) bool {
		return b.Incoming != nil && a.Incoming != nil && a.Incoming.Batches > b.Incoming.Batches
	}}
	stepFreeze  = step{"Freeze", func(b, a *shard.State) bool { return !b.IsFrozen() && a.IsFrozen() }}
	stepPrepare = step{"Prepare", func(b, a *shard.State) bool { return !b.IsPrepared() && a.IsPrepared() }}
	stepRelease = step{"Release", func(b, a *shard.State) bool { return a.Owned.Len() < b.Owned.Len() }}
	stepTake    = step{"Take", func(b, a *shard.State) bool { return a.Owned.Len() > b.Owned.Len() }}
	stepFinish  = step{"Finish", func(b, a *shard.State) bool {
		return b.Outgoing != nil && b.Outgoing.Phase == shard.Released && a.Outgoing == nil
	}}

	allSteps = []step{stepBegin, stepSweep, stepRestart, stepOpen, stepLoad, stepFreeze, stepPrepare, stepRelease, stepTake, stepFinish}
)

// An overseer follows the state of every node of every shard, and checks that no slot has two owners.
//
// A shard's state is that of its node that has applied the most. A message takes virtual time, and that passes only
// once the overseer has caught up. So it never learns of an effect in one shard before the cause in another.
type overseer struct {
	*report

	mu     sync.Mutex
	shards map[string]*overseen // by name
	trap   *trap                // nil unless one is set
}

// overseen is what the overseer knows of one shard.
type overseen struct {
	index         uint64
	state         *shard.State // nil until it is a shard
	frozenAt      time.Time
	longestFreeze time.Duration // since takeLongestFreeze
}

// A trap springs at the moment when a step is first applied.
type trap struct {
	step   step
	sprung chan struct{}
}

// follow watches one node of a shard until ctx ends.
func (o *overseer) follow(ctx context.Context, name string, node *session.Node) {
	var latest fsm.Progress
	for ended := error(nil); ended == nil; {
		seen := latest.Shard
		latest, ended = node.AwaitProgress(ctx, func(p fsm.Progress) bool { return p.Shard != seen })
		o.observe(name, latest)
	}
}

func (o *overseer) observe(name string, p fsm.Progress) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.shards[name]
	if p.Shard == nil || p.Index <= s.index {
		return
	}
	before := s.state
	s.index, s.state = p.Index, p.Shard
	if before != nil {
		o.noteChange(name, s, before)
	}
	for otherName, other := range o.shards {
		if other == s || other.state == nil {
			continue
		}
		if both := s.state.Owned.Intersection(other.state.Owned); !both.IsEmpty() {
			o.violate(oneOwner, "%s and %s both own %v", name, otherName, both)
		}
	}
}

func (o *overseer) noteChange(name string, s *overseen, before *shard.State) {
	after := s.state
	for _, step := range allSteps {
		if !step.shows(before, after) {
			continue
		}
		o.log("%s: %s at entry %d", name, step.name, s.index)
		if o.trap != nil && o.trap.step.name == step.name {
			close(o.trap.sprung)
			o.trap = nil
		}
	}
	switch {
	case stepFreeze.shows(before, after):
		s.frozenAt = time.Now()
	case before.IsFrozen() && !after.IsFrozen():
		s.longestFreeze = max(s.longestFreeze, time.Since(s.frozenAt))
		o.tally.addFreeze(time.Since(s.frozenAt))
	}
	for effect, occurred := range map[effect]bool{
		slotsMoved:      stepTake.shows(before, after),
		slotsThawed:     before.IsFrozen() && !after.IsFrozen() && !stepRelease.shows(before, after),
		preparedDropped: before.IsPrepared() && !after.IsPrepared() && !stepTake.shows(before, after),
		moveCancelled:   before.Cancelled == "" && after.Cancelled != "",
	} {
		if occurred {
			o.tally.addEffect(effect)
		}
	}
}

// setTrap returns a channel that is closed when any shard next takes a step.
func (o *overseer) setTrap(at step) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.trap = &trap{at, make(chan struct{})}
	return o.trap.sprung
}

// awaitStep returns when any shard next takes a step, or after the limit.
func (o *overseer) awaitStep(at step, limit time.Duration) {
	select {
	case <-o.setTrap(at):
	case <-time.After(limit):
	}
}

// stateOf returns that of a shard, or nil if it is none yet.
func (o *overseer) stateOf(c *cluster) *shard.State {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.shards[c.name].state
}

// takeLongestFreeze returns the longest that a shard's slots have been frozen since the last call, be they so still.
func (o *overseer) takeLongestFreeze(c *cluster) (longest time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.shards[c.name]
	longest, s.longestFreeze = s.longestFreeze, 0
	if s.state.IsFrozen() {
		return max(longest, time.Since(s.frozenAt))
	}
	return longest
}
