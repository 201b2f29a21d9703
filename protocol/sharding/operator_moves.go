package sharding

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// Move begins a move, and does not wait for it. Those of the slots that the target lacks must all be one shard's.
func (o *Operator) Move(ctx context.Context, moving slots.Set, to string) error {
	s, err := o.survey(ctx)
	if err != nil {
		return err
	}
	target, err := s.named(to)
	if err != nil {
		return err
	}
	moving = moving.Without(s.owners.Slots(target.ID))
	if moving.IsEmpty() {
		return nil
	}
	source := s.find(s.owners.At(moving.Ranges()[0].First).Owner)
	switch {
	case source.ID == 0:
		return reply.Busy.Errorf("this shard has yet to hear of the owner of the slots")
	case !moving.Without(s.owners.Slots(source.ID)).IsEmpty():
		return reply.Generic.Errorf("the slots belong to several shards: move those of one at a time")
	case source.State != nil && source.State.IsMoving(moving, target.ID):
		return nil
	}
	if err := cmp.Or(source.checkFree(), target.checkFree()); err != nil {
		return err
	}
	if err := o.peers.checkClocks(ctx, source.Shard, target.Shard); err != nil {
		return err
	}
	_, err = o.peers.step(ctx, source.Shard, &shard.Begin{Number: source.State.Attempts + 1, To: target.ID, Slots: moving})
	return err
}

// checkFree returns why a shard cannot take part in a new move now, or nil.
func (s surveyed) checkFree() error {
	switch {
	case s.err != nil:
		return s.err
	case s.State == nil:
		return reply.Busy.Errorf("%s has yet to join", s.Name)
	case s.State.Retired:
		return reply.Generic.Errorf("%s is being removed", s.Name)
	case s.State.IsBusy():
		return reply.Busy.Errorf("%s takes part in another move, or is still tidying up after one", s.Name)
	}
	return nil
}

// MoveProblem says why the move that this node drives is held up, or is empty. It does not wait.
func (o *Operator) MoveProblem() string { return o.problem.Load() }

// Cancel ends the move from a shard, if it has one.
func (o *Operator) Cancel(ctx context.Context, from string) error {
	s, err := o.local.current(ctx)
	if err != nil {
		return err
	}
	source, err := named(s, from)
	if err != nil {
		return err
	}
	view, err := viewCall.ask(ctx, o.peers, source, true)
	if err == nil && view.State != nil && view.State.Outgoing != nil {
		_, err = o.peers.step(ctx, source, cancellation(view.State.Outgoing, "an operator cancelled it"))
	}
	return err
}

// maxToken bounds the token of a pause, in bytes.
const maxToken = 64

// Pause keeps slots and expiries from passing between shards, for a while. It then clears the outboxes of what their feeds
// have taken. So copies of the shards that are made during the pause have each slot and each expiry exactly once.
func (o *Operator) Pause(ctx context.Context, token string, length time.Duration) error {
	switch {
	case token == "" || len(token) > maxToken:
		return reply.Generic.Errorf("the token must have from 1 to %d bytes", maxToken)
	case length.Milliseconds() > shard.MaxPause:
		return reply.Generic.Errorf("a pause may last %d milliseconds at most", shard.MaxPause)
	}
	err := o.stepOnAll(ctx, &shard.Pause{Token: token, Millis: length.Milliseconds()})
	if err == nil {
		err = o.acknowledgeAll(ctx)
	}
	if err != nil {
		_ = o.Resume(ctx, token) // where that fails, the pause runs out
	}
	return err
}

// Resume ends a pause.
func (o *Operator) Resume(ctx context.Context, token string) error {
	return o.stepOnAll(ctx, &shard.Resume{Token: token})
}

func (o *Operator) stepOnAll(ctx context.Context, step shard.Step) error {
	s, err := o.local.current(ctx)
	if err != nil {
		return err
	}
	errs := onEach(s.Shards, func(_ int, listed shard.Shard) error {
		_, err := o.peers.step(ctx, listed, step)
		if err != nil && isAnswer(err) {
			return reply.CodeOf(err).Errorf("shard %s: %s", listed.Name, messageOf(err))
		}
		return err
	})
	// To try again is of no use while another shard has failed for good.
	lasting := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return reply.CodeOf(err) == reply.Busy })
	return cmp.Or(slices.Concat(lasting, errs)...)
}

func (o *Operator) acknowledgeAll(ctx context.Context) error {
	s, err := o.survey(ctx)
	if err != nil {
		return err
	}
	for _, owner := range s.shards {
		if owner.err != nil {
			return owner.err
		}
	}
	return cmp.Or(onEach(s.own.Shards, func(i int, sender shard.Shard) error {
		for _, owner := range s.shards {
			for _, r := range owner.Receipts {
				if r.From != sender.ID || !s.shards[i].holdsTaken(r) {
					continue
				}
				if _, err := o.peers.step(ctx, sender, &shard.Acknowledge{Feed: r.Feed, Last: r.Last}); err != nil {
					return err
				}
			}
		}
		return nil
	})...)
}

// holdsTaken reports whether the shard's outbox has expiries that one of its receipts covers.
func (s surveyed) holdsTaken(r shard.Receipt) bool {
	return slices.ContainsFunc(s.Outboxes, func(o shard.Outbox) bool { return o.Feed == r.Feed && o.Removed < r.Last })
}
