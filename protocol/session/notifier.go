package session

import (
	"context"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode"
)

// Subscribers are a node's pub/sub clients. These methods are called from the goroutine that applies the log,
// and must not wait.
type Subscribers interface {
	// Deliver passes on the messages of one entry. Each entry's come once, in log order.
	Deliver(messages []events.Message)
	// Gap reports that messages were missed, because a snapshot took the place of their entries.
	Gap()
}

// A Tracker knows what a node's clients cache.
type Tracker interface {
	// Invalidate passes on what the entry at index changed. It is called in log order, from the goroutine
	// that applies the log. It must not wait, nor keep the keys' memory.
	Invalidate(index uint64, changes events.Changes)
}

// Replicas are a node's Redis replicas. These methods are called in log order, from the goroutine that applies
// the log, and must not wait.
type Replicas interface {
	// Replicate passes on the effects of the entry at index; see [raftnode.Node.RecordEffects].
	Replicate(index uint64, streams []effects.Stream)
	// SnapshotLoaded reports that effects were missed, because a snapshot took the place of the entries up to index.
	SnapshotLoaded(index uint64)
}

// An Auditor logs what a node's clients have done.
type Auditor interface {
	// Flushed passes on the flushes of one entry. It is called from the goroutine that applies the log, and must not wait.
	Flushed(flushes events.Flushes)
}

// A Notifier passes the effects of each log entry on to the clients of this node that care.
type Notifier struct {
	node   *raftnode.Node
	queues *waitQueues

	subscribers atomic.Pointer[Subscribers]
	tracker     atomic.Pointer[Tracker] // nil unless a client caches
	replicas    atomic.Pointer[Replicas]
	auditor     atomic.Pointer[Auditor]

	users        atomic.Pointer[acl.Users] // read for every command, and so without a lock
	usersChanged notify.Value[struct{}]
	shardChanged notify.Value[struct{}]

	runner *Runner
}

func (n *Notifier) attach(node *raftnode.Node, runner *Runner) {
	n.node, n.runner = node, runner
	n.refresh()
}

// SetSubscribers names who hears what is published from now on. A subscriber that registers after
// [raftnode.Node.Sync] hears nothing old, not even from the replay of the log after a restart.
func (n *Notifier) SetSubscribers(s Subscribers) { n.subscribers.Store(&s) }

// SetReplicas names who hears of the effects that the node records.
func (n *Notifier) SetReplicas(r Replicas) { n.replicas.Store(&r) }

// SetAuditor names who hears of the flushes by this node's clients.
func (n *Notifier) SetAuditor(a Auditor) { n.auditor.Store(&a) }

// SetTracker names who hears of changed keys. With nil, the state machine is spared listing them. A read that
// begins afterwards sees every change of which the tracker does not hear. Calls must not overlap.
func (n *Notifier) SetTracker(t Tracker) {
	if t == nil {
		n.node.ReportChanges(false)
		n.tracker.Store(nil)
		return
	}
	n.tracker.Store(&t)
	n.node.ReportChanges(true)
}

// Users returns this node's copy of the users. It is as new as any message that the subscribers have been
// given, and after [raftnode.Node.Sync] as new as the cluster's.
func (n *Notifier) Users() *acl.Users { return n.users.Load() }

// AwaitUsers returns the users once they differ from known, or when ctx ends.
func (n *Notifier) AwaitUsers(ctx context.Context, known *acl.Users) *acl.Users {
	_, _ = n.usersChanged.Await(ctx, func(struct{}) bool { return n.Users() != known })
	return n.Users()
}

// Shard returns this node's copy of its shard's state, or nil if the cluster has no shards. It is as new as [Notifier.Users].
func (n *Notifier) Shard() *shard.State { return n.runner.shard.Load() }

// AwaitShard returns the shard's state once that is not the known one, or when ctx ends.
func (n *Notifier) AwaitShard(ctx context.Context, known *shard.State) *shard.State {
	_, _ = n.shardChanged.Await(ctx, func(struct{}) bool { return n.Shard() != known })
	return n.Shard()
}

// refresh copies the parts of the state that connections read without a lock.
func (n *Notifier) refresh() {
	if s := n.node.LocalState().Shard(); s != n.Shard() {
		n.runner.shards.Changed(s)
		n.runner.shard.Store(s)
		n.shardChanged.Store(struct{}{})
	}
	users := n.node.LocalState().Users()
	if n.users.Swap(users) != users {
		n.usersChanged.Store(struct{}{})
	}
}

// Applied implements [raftnode.Service].
func (n *Notifier) Applied(index uint64, notices events.Notices) {
	n.refresh()
	if s := n.subscribers.Load(); s != nil && len(notices.Messages) > 0 {
		(*s).Deliver(notices.Messages)
	}
	if len(notices.Relayed) > 0 {
		n.runner.shards.Relay(notices.Relayed)
	}
	if notices.Swapped || notices.Emptied || len(notices.Filled)+len(notices.Dropped) > 0 {
		n.queues.wake(notices)
	}
	if t := n.tracker.Load(); t != nil && (notices.Changes.All || len(notices.Changes.Keys) > 0) {
		(*t).Invalidate(index, notices.Changes)
	}
	if r := n.replicas.Load(); r != nil && len(notices.Effects) > 0 {
		(*r).Replicate(index, notices.Effects)
	}
	if a := n.auditor.Load(); a != nil && len(notices.Flushes.Listed) > 0 {
		(*a).Flushed(notices.Flushes)
	}
}

// SnapshotLoaded implements [raftnode.Service]. Any key may have changed.
func (n *Notifier) SnapshotLoaded(index uint64) {
	n.refresh()
	if s := n.subscribers.Load(); s != nil {
		(*s).Gap()
	}
	if r := n.replicas.Load(); r != nil {
		(*r).SnapshotLoaded(index)
	}
	n.Applied(index, events.Notices{Swapped: true, Changes: events.Changes{All: true}})
}
