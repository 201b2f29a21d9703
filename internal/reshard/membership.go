package reshard

import (
	"context"
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// Add makes one attempt at SHARD ADD, and returns the name of the shard.
func (c *Cluster) Add(ctx context.Context, name string, peerAddrs []string) (string, error) {
	reply, err := c.send(ctx, append([]string{"SHARD", "ADD", name}, peerAddrs...)...)
	if err != nil {
		return "", err
	}
	return reply.Text()
}

// MoveFrom makes one attempt to find the move from a shard. It returns nil if there is none.
func (c *Cluster) MoveFrom(ctx context.Context, name string) (*sharding.MoveReport, error) {
	source, err := c.describe(ctx, name)
	return source.Move, err
}

// Cancel makes one attempt at SHARD CANCEL. It fails if the move has finished first.
func (c *Cluster) Cancel(ctx context.Context, from string, moving slots.Set) error {
	if _, err := c.send(ctx, "SHARD", "CANCEL", from); err != nil {
		return err
	}
	source, err := c.describe(ctx, from)
	if err == nil && !moving.Without(source.Slots).IsEmpty() {
		return errors.New("the slots had moved before the move could be cancelled. To bring them back, run tenure shard move")
	}
	return err
}

func (c *Cluster) describe(ctx context.Context, name string) (sharding.ShardReport, error) {
	report, err := c.List(ctx)
	if err != nil {
		return sharding.ShardReport{}, err
	}
	return answering(report, name)
}

// A Removal takes a shard that has no slots off the list.
type Removal struct {
	Cluster *Cluster
	Name    string
	Force   bool

	held int // the expiries that the shard held when it last answered
}

// Attempt makes one attempt at SHARD REMOVE. A shard that is not on the list is no error, because an earlier
// attempt may have lost only its reply.
func (r *Removal) Attempt(ctx context.Context) error {
	report, err := r.Cluster.List(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(report.Shards, func(s sharding.ShardReport) bool { return s.Name == r.Name }) {
		return nil
	}
	words := []string{"SHARD", "REMOVE", r.Name}
	leaving, err := answering(report, r.Name)
	if r.Force {
		words = append(words, "FORCE")
	} else if err != nil {
		return err
	}
	progresses := isMoving(report, r.Name)
	if err == nil {
		progresses = progresses || leaving.HeldExpiries < r.held
		r.held = leaving.HeldExpiries
	}
	_, err = r.Cluster.send(ctx, words...)
	return excuse(err, progresses)
}
