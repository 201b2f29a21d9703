package raftnode

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/reader"
)

// MaxRequestBytes is the size up to which a pipeline may be one [Request], unless its first call alone is larger.
const MaxRequestBytes = batch.MaxBytes

type (
	// An Arrival is a place in the queue of this node's writes.
	Arrival = batch.Arrival
	// A Seat is a place in a group of writes; see [Node.NewGroup].
	Seat = batch.Seat
	// Written is the outcome of a write.
	Written = batch.Written
	// A LongReadHook is told of a read that proves long, and can stop it.
	LongReadHook = reader.LongReadHook
)

// A Request is some of a client's calls, for one round trip through the cluster. The node may go on
// reading the calls after it has answered.
type Request struct {
	fsm.Pipeline
	// Deadline ends the wait for a leader and a majority.
	Deadline time.Time
	// Arrival orders a write among those that wait; see [Node.NextArrival].
	Arrival Arrival
	// Seat, unless it is nil, orders a write in place of Arrival.
	Seat *Seat
	// OnLongRead may be nil.
	OnLongRead LongReadHook
	// Uncounted keeps a stale read out of [Node.Lookups].
	Uncounted bool
}

// NextArrival returns the place behind all writes so far. A client whose calls are deferred sends them
// again with the same Arrival, and so keeps its place.
func (n *Node) NextArrival() Arrival { return n.batcher.NextArrival() }

// NewGroup returns so many seats, whose writes are applied in that order, in one log entry and with no other
// write between them. Their calls are to fit in MaxRequestBytes together. Each seat must be left soon.
func (n *Node) NewGroup(size int) []Seat { return n.batcher.NewGroup(size) }

// Write commits a request. Its error is a [reply.Error], with the code CLUSTERDOWN or UNCERTAIN. After
// UNCERTAIN, the request may still be applied, but only until a later Write on this node has succeeded.
func (n *Node) Write(ctx context.Context, r Request) (Written, error) {
	ctx, cancel := context.WithDeadline(ctx, r.Deadline)
	defer cancel()
	if r.Seat != nil {
		written, err := r.Seat.Write(ctx, r.Pipeline)
		return written, n.readiness.Explain(err)
	}
	written, err := n.batcher.Write(ctx, r.Pipeline, r.Arrival)
	return written, n.readiness.Explain(err)
}

// Read answers the first calls of a request, at least one, linearizably. None may be a write.
// It fails with [fsm.ErrRenewalDue] if the first must go through the log, and with [fsm.ErrFrozen] if it must
// wait for a move. Any other error has the code CLUSTERDOWN, as have those of the methods below.
func (n *Node) Read(ctx context.Context, r Request) ([]reply.Value, error) {
	replies, err := n.reader.Read(ctx, r.Deadline, r.Pipeline, r.OnLongRead)
	if errors.Is(err, fsm.ErrRenewalDue) || errors.Is(err, fsm.ErrFrozen) {
		return nil, err
	}
	return replies, n.readiness.Explain(err)
}

// ReadStale is Read from this node's state as it is, without the leader.
func (n *Node) ReadStale(ctx context.Context, r Request) ([]reply.Value, error) {
	query := fsm.Query{Pipeline: r.Pipeline}
	if r.Uncounted {
		query.Counted = func(fsm.Lookups) {}
	}
	replies, err := n.reader.ReadStale(ctx, query, r.OnLongRead)
	return replies, n.readiness.Explain(err)
}

// Sync returns once this node has applied all that was committed before the call.
func (n *Node) Sync(ctx context.Context) error { return n.readiness.Explain(n.reader.Sync(ctx)) }

// AwaitDeletes returns once delete entries have removed all that is overdue now, or have stalled.
func (n *Node) AwaitDeletes(ctx context.Context) error {
	return n.readiness.Explain(n.reader.AwaitDeletes(ctx))
}

// ClusterDown returns the error for a command that was not tried, with the likely cause.
func (n *Node) ClusterDown() error { return n.readiness.ClusterDown() }

// Fork returns a copy of the state. It has every write that was acknowledged before Fork was called, and
// stays the same while more follow.
func (n *Node) Fork(ctx context.Context) (*fsm.Machine, error) {
	if err := n.Sync(ctx); err != nil {
		return nil, err
	}
	return n.machine.Fork(), nil
}

// Freeze returns a function that writes a [Node.Fork] as a backup.
func (n *Node) Freeze(ctx context.Context) (write func(io.Writer) error, err error) {
	fork, err := n.Fork(ctx)
	if err != nil {
		return nil, err
	}
	return fork.WriteBackup, nil
}

// Horizon returns a log index that every linearizable read sees, if it begins afterwards. On a follower
// that is beyond what the node has applied, because its reads may be answered by the leader. So a follower
// asks the leader, but does not wait for an election.
func (n *Node) Horizon(ctx context.Context) uint64 {
	if !n.leader.IsServing() {
		ctx, cancel := context.WithTimeout(ctx, members.PollInterval)
		defer cancel()
		if index, err := n.readIndexes.Await(ctx); err == nil {
			return index.Index
		}
	}
	return n.machine.Progress().Index
}

// AwaitCopies counts the nodes that have synced all writes acknowledged before the call, until there are
// enough or ctx ends.
func (n *Node) AwaitCopies(ctx context.Context, enough func(Copies) bool) Copies {
	return n.copies.await(ctx, enough)
}

// Progress returns how far this node has applied the log. It never waits for an entry.
func (n *Node) Progress() fsm.Progress { return n.applied.Load() }

// AwaitProgress returns the Progress as soon as it satisfies ready, or as it is when ctx ends. The function ready must look only at its argument.
func (n *Node) AwaitProgress(ctx context.Context, ready func(fsm.Progress) bool) (fsm.Progress, error) {
	return n.applied.Await(ctx, ready)
}

// Memory returns the settings about memory that are in force, as far as this node has applied the log.
func (n *Node) Memory() eviction.Settings { return n.Progress().MemorySettings(n.cfg.MaxMemory) }

// Lookups counts the hits and misses of this node's clients, and of the scripts that it has run.
func (n *Node) Lookups() fsm.Lookups { return n.machine.Reads().Lookups() }

// LocalState is what may be asked of a node's state machine without the cluster; see [fsm.Machine].
type LocalState interface {
	Users() *acl.Users
	FindsNothing(db int, call command.Call) bool

	Shard() *shard.State
	CheckJoinable() error
	Adoption() shard.Adopt
	Ledger() shard.Ledger
	Delivery(feed string) (shard.Deliver, bool)
	MovingKeys() fsm.MovingKeys
}

// LocalState returns this node's state machine, which may be behind the cluster.
func (n *Node) LocalState() LocalState { return n.machine }

// ReportChanges makes the notices that the [Service] gets list the changed keys, or stops that.
// Once it has returned, each entry is either listed or seen by every read.
func (n *Node) ReportChanges(on bool) { n.machine.ReportChanges(on) }

// RecordEffects makes the notices that the [Service] gets hold each entry's effects, for Redis replicas. It returns a
// copy of the state from which they follow on; see [fsm.Machine.RecordEffects].
func (n *Node) RecordEffects(o effects.Options) *fsm.Machine { return n.machine.RecordEffects(o) }

// CheckReplica is [fsm.Machine.CheckReplica] on this node's state.
func (n *Node) CheckReplica(replicationID string) error { return n.machine.CheckReplica(replicationID) }
