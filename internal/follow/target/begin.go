package target

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// ErrOvertaken means that another run began, or the mode was ended, while a run was beginning on one shard after another.
var ErrOvertaken = errors.New("another tool has taken over or ended the import while this run was starting")

// BeginOptions are the conditions on which a run begins.
type BeginOptions struct {
	// Force allows a cluster that has keys of its own, or that follows another address.
	Force bool
	// Takeover refuses a cluster that is not following, and so may have taken its clients' writes.
	Takeover bool
}

// Begin enters following mode, or takes it over. If it fails after the first shard has agreed, the status
// that comes with the error says whether the cluster is left following.
func (c *Control) Begin(ctx context.Context, run, from string, o BeginOptions) (Status, error) {
	begin := []any{"IMPORT", "BEGIN", run, from}
	if o.Force {
		begin = append(begin, "FORCE")
	}
	var condition []any
	if o.Takeover {
		condition = []any{"TAKEOVER"}
	}
	first, err := c.shards[0].begin(ctx, begin, condition...)
	if err != nil {
		return Status{}, err
	}
	statuses := []Status{first}
	for _, s := range c.shards[1:] {
		status, err := c.beginAfterFirst(ctx, s, run, begin)
		if err != nil {
			return c.giveUp(ctx, run, o, err)
		}
		statuses = append(statuses, status)
	}
	// An abort may have passed the other shards before they began.
	if len(c.shards) > 1 {
		if err := c.checkInCharge(ctx, run); err != nil {
			return c.giveUp(ctx, run, o, err)
		}
	}
	return Merge(statuses), nil
}

// beginAfterFirst begins on another shard, by a compare-and-set of that shard's run. So a command that is held up
// cannot take the shard from a later run, or begin again after that run's cut-over.
func (c *Control) beginAfterFirst(ctx context.Context, s *shardControl, run string, begin []any) (Status, error) {
	for {
		before, err := s.status(ctx)
		if err != nil {
			return Status{}, err
		}
		if err := c.checkInCharge(ctx, run); err != nil {
			return Status{}, err
		}
		status, err := s.begin(ctx, begin, "REPLACES", before.Run)
		if rediserr.KindOf(err) != rediserr.OutOfSequence {
			return status, err
		}
	}
}

// checkInCharge fails with [ErrOvertaken] unless the first shard follows by that run.
func (c *Control) checkInCharge(ctx context.Context, run string) error {
	first, err := c.FirstStatus(ctx)
	if err == nil && !first.followsBy(run) {
		return ErrOvertaken
	}
	return err
}

// giveUp handles a run that has begun on only some shards. They take writes again, unless the import goes on: by
// another run, or because this one was only to resume it.
func (c *Control) giveUp(ctx context.Context, run string, o BeginOptions, cause error) (Status, error) {
	first, err := c.FirstStatus(ctx)
	if err == nil && first.Mode == Following && (o.Takeover || first.Run != run) {
		return first, cause
	}
	if err == nil {
		err = c.abortRun(ctx, run)
	}
	if err != nil {
		return Status{Mode: Following}, fmt.Errorf("%w. Some shards may have begun to follow", cause)
	}
	return Status{}, cause
}

func (c *Control) abortRun(ctx context.Context, run string) error {
	for _, s := range c.shards {
		status, err := s.status(ctx)
		if err == nil && status.followsBy(run) {
			err = s.abort(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
