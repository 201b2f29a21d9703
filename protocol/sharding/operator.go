// Package sharding runs a node's part in a sharded cluster.
package sharding

import (
	"context"
	"errors"
	"time"

	"github.com/tenuredb/tenure/fsm/slots"
)

// An Operator carries out the subcommands of SHARD, from any node of any shard. Its errors are replies.
type Operator struct{}

var errUnwritten = errors.New("ERR not written yet")

// Init makes this cluster the first shard. An empty name stands for s1. A repeat does nothing.
func (o *Operator) Init(ctx context.Context, name string) error { return errUnwritten }

// Add makes the empty cluster with those peer ports a shard, and returns its name. For a cluster that is a shard already,
// it records where that is now.
func (o *Operator) Add(ctx context.Context, name string, peerAddrs []string) (string, error) {
	return "", errUnwritten
}

// Move begins a move, and does not wait for it. Those of the slots that the target lacks must all be one shard's.
func (o *Operator) Move(ctx context.Context, moving slots.Set, to string) error { return errUnwritten }

// Cancel ends the move from a shard.
func (o *Operator) Cancel(ctx context.Context, from string) error { return errUnwritten }

// Remove takes a shard without slots off the list.
func (o *Operator) Remove(ctx context.Context, name string, force bool) error { return errUnwritten }

// List asks every shard about itself.
func (o *Operator) List(ctx context.Context) (Report, error) { return Report{}, errUnwritten }

// Pause keeps slots and expiries from passing between shards, for a while.
func (o *Operator) Pause(ctx context.Context, token string, d time.Duration) error {
	return errUnwritten
}

// Resume ends a pause.
func (o *Operator) Resume(ctx context.Context, token string) error { return errUnwritten }
