package session

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/protocol/sharding"
	"github.com/tenuredb/tenure/raftnode"
)

// cluster is the part of a [raftnode.Node] that runs requests.
type cluster interface {
	NextArrival() raftnode.Arrival
	Write(context.Context, raftnode.Request) (raftnode.Written, error)
	Read(context.Context, raftnode.Request) ([]reply.Value, error)
	ReadStale(context.Context, raftnode.Request) ([]reply.Value, error)
	Sync(context.Context) error
	AwaitDeletes(context.Context) error
	Progress() fsm.Progress
	AwaitProgress(context.Context, func(fsm.Progress) bool) (fsm.Progress, error)
	Ready() bool
	ClusterDown() error
}

// A Runner takes the commands of sessions through the cluster.
type Runner struct {
	cluster        cluster
	requestTimeout time.Duration
	sessions       atomic.Uint64 // counts those that have an ID

	shard  atomic.Pointer[shard.State] // nil unless the cluster is a shard
	shards *sharding.Service
	// replayed is set once the node has been seen to have caught up with a leader. Until then its state may be of any age.
	replayed atomic.Bool
}

// Identify returns the number by which log entries, and the changes that they report, name a session.
func (r *Runner) Identify(s *Session) uint64 {
	if s.id == 0 {
		s.id = r.sessions.Add(1)
	}
	return s.id
}

// Do runs calls, which must all have a handler, in database db. It answers at least the first, and as many
// more as suit one round trip; call it again with the rest. Failures are error replies.
//
// The node may go on reading the calls after Do has returned.
func (r *Runner) Do(ctx context.Context, s *Session, db int, calls []command.Call) []reply.Value {
	if r.shard.Load() != nil {
		return r.doOnShard(ctx, s, db, calls)
	}
	return r.doFrom(ctx, s, db, calls, nil)
}

// doFrom is Do for writes that have a seat in a group, which it leaves. The seat may be nil.
func (r *Runner) doFrom(ctx context.Context, s *Session, db int, calls []command.Call, seat *raftnode.Seat) []reply.Value {
	defer seat.Leave()
	req := raftnode.Request{Arrival: r.cluster.NextArrival(), Seat: seat, OnLongRead: s.OnLongRead, Uncounted: s.Uncounted}
	req.Conn, req.DB = r.Identify(s), db
	var moveDeadline time.Time
	for {
		answer := r.roundTrip(ctx, s, req, calls)
		s.adjustWindow(answer, len(calls))
		if len(answer.Replies) > 0 {
			return answer.Replies
		}
		if answer.Deferred == command.UntilDeletes || answer.Deferred == command.UntilMoved {
			seat.Leave() // the others must not wait for a backlog or a move that is not theirs
			req.Seat = nil
		}
		if answer.Deferred == command.UntilMoved {
			moveDeadline = cmp.Or(moveDeadline, time.Now().Add(r.requestTimeout))
			if err := r.awaitMove(ctx, s, moveDeadline); err != nil {
				return failAll(calls, err)
			}
		}
		// The leader deferred them all. The cluster works, so the next round trip has a new deadline.
		if answer.Deferred == command.UntilDeletes && r.cluster.AwaitDeletes(ctx) != nil || ctx.Err() != nil {
			return failAll(calls, r.cluster.ClusterDown())
		}
	}
}

// roundTrip sends the first of the calls. If that fails, the rest fail too, rather than wait out one timeout
// after another.
func (r *Runner) roundTrip(ctx context.Context, s *Session, req raftnode.Request, calls []command.Call) fsm.Answer {
	req.Deadline, req.Seed = time.Now().Add(r.requestTimeout), rand.Uint64()
	next, writes := s.nextRoundTrip(calls)
	version, err := r.clusterVersion(ctx, s, next)
	if err != nil {
		return fsm.Answer{Replies: failAll(calls, err)}
	}
	req.Calls = takeWhile(next, func(call command.Call) bool { return call.CheckVersion(version) == nil })
	if len(req.Calls) == 0 {
		return fsm.Answer{Replies: failAll(next[:1], next[0].CheckVersion(version))}
	}
	if version.Has(versions.Users) {
		req.User = s.User
	}
	if version.Has(versions.KeyTimers) {
		req.Touch = s.touch()
	}

	var answer fsm.Answer
	stale := !writes && s.Stale && !s.needsFence && r.cluster.Progress().Index >= s.lastWrite
	switch {
	case writes:
		answer, err = r.write(ctx, s, req)
	case stale:
		answer.Replies, err = r.cluster.ReadStale(ctx, req)
	default:
		answer.Replies, err = r.read(ctx, s, req)
	}
	if errors.Is(err, fsm.ErrRenewalDue) {
		answer, err = r.renewAndRead(ctx, s, req)
	}
	if errors.Is(err, fsm.ErrFrozen) {
		return fsm.Answer{Deferred: command.UntilMoved}
	}
	if err != nil {
		return fsm.Answer{Replies: r.failure(calls, len(req.Calls), err)}
	}
	if s.User == acl.Anonymous && !stale && wasLetIn(req.Calls[0], answer) {
		s.User = acl.Default
	}
	return answer
}

// wasLetIn reports whether the cluster ran a call that needs a user.
func wasLetIn(first command.Call, answer fsm.Answer) bool {
	return !first.Spec.Is(command.EndsWatches) && len(answer.Replies) > 0 && answer.Replies[0].Code() != reply.NoAuth
}

func (r *Runner) write(ctx context.Context, s *Session, req raftnode.Request) (fsm.Answer, error) {
	written, err := r.cluster.Write(ctx, req)
	if err == nil {
		s.needsFence, s.lastWrite = false, max(s.lastWrite, written.Index)
	} else if reply.CodeOf(err) == reply.Uncertain {
		s.needsFence = true
	}
	return written.Answer, err
}

func (r *Runner) read(ctx context.Context, s *Session, req raftnode.Request) ([]reply.Value, error) {
	if s.needsFence {
		fence := raftnode.Request{Deadline: req.Deadline, Arrival: req.Arrival} // a write of no calls
		if _, err := r.write(ctx, s, fence); err != nil {
			return nil, err
		}
	}
	return r.cluster.Read(ctx, req)
}

// renewAndRead answers reads of which the first must renew a key. Fast reads run in the log entry that renews
// their keys. Any other may be long, and so follows that entry. An answer without replies asks for another round
// trip.
func (r *Runner) renewAndRead(ctx context.Context, s *Session, req raftnode.Request) (fsm.Answer, error) {
	if req.Touch != s.touch() {
		return fsm.Answer{}, nil // the cluster's version has just risen
	}
	if isFast(req.Calls[0]) {
		req.Calls = takeWhile(req.Calls, isFast)
		return r.write(ctx, s, req)
	}
	// The renewals all come before the reads, so they end at the first call that could tell.
	req.Calls = takeWhile(req.Calls, func(call command.Call) bool { return call.Renews(req.Touch) && len(call.Keys()) > 0 })
	renewal := req
	renewal.Calls = []command.Call{command.Renewal(req.Calls)}
	answer, err := r.write(ctx, s, renewal)
	if err != nil || answer.Deferred != command.NotDeferred {
		return answer, err
	}
	req.Touch = command.TouchNone // or an IDLE of a few milliseconds would have it renew for ever
	replies, err := r.read(ctx, s, req)
	return fsm.Answer{Replies: replies}, err
}

// failure answers all the calls after err. Only calls[:sent] went to the cluster, so only the writes among
// those can be uncertain.
func (r *Runner) failure(calls []command.Call, sent int, err error) []reply.Value {
	if reply.CodeOf(err) != reply.Uncertain {
		return failAll(calls, err)
	}
	replies := failAll(calls, r.cluster.ClusterDown())
	for i, call := range calls[:sent] {
		if !isRead(call) {
			replies[i] = reply.Err(err)
		}
	}
	return replies
}

func failAll(calls []command.Call, err error) []reply.Value {
	return slices.Repeat([]reply.Value{reply.Err(err)}, len(calls))
}

// clusterVersion returns the version to send calls by. This node's state may be behind, as after a restart,
// so it first catches up if a higher version would make a difference to them.
func (r *Runner) clusterVersion(ctx context.Context, s *Session, calls []command.Call) (versions.Version, error) {
	version := r.cluster.Progress().ClusterVersion
	if version == command.LatestVersion() {
		return version, nil
	}
	tooNew := slices.ContainsFunc(calls, func(call command.Call) bool { return call.CheckVersion(version) != nil })
	losesUser := !version.Has(versions.Users) && s.User != acl.Anonymous
	losesTouch := !version.Has(versions.KeyTimers) && s.NoTouch
	mayBeBehind := !s.Stale && !r.cluster.Ready()
	matters := tooNew || mayBeBehind && (losesUser || losesTouch)
	if !matters {
		return version, nil
	}
	err := r.cluster.Sync(ctx)
	return r.cluster.Progress().ClusterVersion, err
}
