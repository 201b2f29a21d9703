package raftnode

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Session is what a node remembers about one client connection. The zero Session
// is ready for use, by one goroutine at a time.
type Session struct {
	// Stale lets reads be answered from this node's own state, without the leader. They
	// still see the session's own writes.
	Stale bool
	// User is whom the connection acts as. Anonymous becomes Default once the cluster itself,
	// and not just this node's copy, has let it in without a password.
	User acl.ID
	// OnLongRead, unless it is nil, is called when a read proves long, and ended when that read is
	// over. Meanwhile any goroutine may stop the read, and the cause becomes its reply.
	OnLongRead func(call command.Call, stop context.CancelCauseFunc) (ended func())

	conn  uint64 // its number, once it has been used
	wrote uint64 // an index at or after that of its latest write
	// unfenced is set after UNCERTAIN: the write might still land. Nothing is read
	// for the session until a later mark has committed and shut it out.
	unfenced bool
	// stride, unless it is 0, is the most calls for one trip. It follows how many the leader
	// takes, so that a long, costly pipeline is not sent whole for each few of its calls.
	stride int
}

const minStride = 16

// errUncertain reports a write that may have been applied. Any other error from
// write means that it was not, and never will be.
var errUncertain = errors.New("UNCERTAIN no majority confirmed the write in time: it may or may not have been applied")

// Do runs calls, which must all have a handler, in database db. It answers at least the
// first, and as many more as suit one trip through the cluster; call it again with
// the rest. Failures are error replies.
//
// The node may go on reading calls after Do has returned.
func (n *Node) Do(ctx context.Context, s *Session, db int, calls []command.Call) []reply.Value {
	since := n.batcher.arrivals.Add(1)
	for {
		replies := n.try(ctx, s, db, calls, since)
		done := countWhile(replies, func(v reply.Value) bool { return !command.IsDeferred(v) })
		switch {
		case done < len(replies):
			s.stride = 2*done + minStride
		case done == len(calls):
			s.stride = 0
		case done == s.stride:
			s.stride *= 2
		}
		if done > 0 {
			return replies[:done]
		}
		// The cluster works, and these calls wait their turn. That takes no part of their timeout.
		if command.AwaitsDeletes(replies[0]) && n.yieldToDeletes(ctx) != nil || ctx.Err() != nil {
			return slices.Repeat([]reply.Value{reply.Err(n.clusterDown())}, len(calls))
		}
	}
}

// try is one trip of Do, whose calls the leader may defer. They have waited since that arrival.
func (n *Node) try(patient context.Context, s *Session, db int, calls []command.Call, since uint64) []reply.Value {
	trip, writes := nextTrip(calls[:min(len(calls), cmp.Or(s.stride, len(calls)))])
	ctx, cancel := context.WithTimeout(patient, n.cfg.RequestTimeout)
	defer cancel()
	version, err := n.versionFor(ctx, s, trip)
	if fitting := countWhile(trip, func(call command.Call) bool { return call.CheckVersion(version) == nil }); fitting > 0 {
		trip = trip[:fitting]
	} else if err == nil {
		return []reply.Value{reply.Err(trip[0].CheckVersion(version))}
	}
	p := fsm.Pipeline{Conn: n.Identify(s), DB: db, Seed: rand.Uint64(), Calls: trip}
	if version >= versions.Operations {
		p.User = s.User
	}

	var replies []reply.Value
	switch {
	case err != nil:
	case writes:
		replies, err = n.write(ctx, p, since)
		s.unfenced = errors.Is(err, errUncertain) || err != nil && s.unfenced
		s.wrote = n.batcher.landed.Load()
	case s.Stale && !s.unfenced && n.applied.load().Index >= s.wrote:
		now, _, _ := n.clock.Now()
		if replies, err = n.answer(patient, s, fsm.Query{Pipeline: p, At: fsm.Moment{Time: now}, Stale: true, Limits: n.cfg.Limits}); err == nil {
			return replies
		}
	case s.unfenced:
		if _, err = n.write(ctx, fsm.Pipeline{}, since); err != nil {
			break
		}
		s.unfenced, s.wrote = false, n.batcher.landed.Load()
		fallthrough
	default:
		replies, err = n.read(ctx, patient, s, p)
	}
	if err == nil {
		if s.User == acl.Anonymous && !trip[0].Spec.IsFree() && !command.IsDeferred(replies[0]) && replies[0].Text != acl.ErrNoAuth.Error() {
			s.User = acl.Default
		}
		return replies
	}
	// The rest fails too, rather than wait out one timeout after another.
	failure := n.clusterDown()
	if errors.Is(err, errTooLargeForDisk) {
		failure = err
	}
	replies = slices.Repeat([]reply.Value{reply.Err(failure)}, len(calls))
	for i, call := range trip {
		if errors.Is(err, errUncertain) && !isRead(call) {
			replies[i] = reply.Err(n.uncertain())
		}
	}
	return replies
}

// versionFor returns the cluster version. This node's copy may be behind, as after a restart,
// so it catches up if a higher one would make a difference to the trip.
func (n *Node) versionFor(ctx context.Context, s *Session, trip []command.Call) (versions.Version, error) {
	version := n.applied.load().ClusterVersion
	if version == versions.Latest {
		return version, nil
	}
	tooNew := slices.ContainsFunc(trip, func(call command.Call) bool { return call.CheckVersion(version) != nil })
	losesUser := version < versions.Operations && s.User != acl.Anonymous && !s.Stale && !n.Ready()
	if !tooNew && !losesUser {
		return version, nil
	}
	err := n.Sync(ctx)
	return n.applied.load().ClusterVersion, err
}

// nextTrip returns the calls that go first, and whether they go through the log.
//
// Reads ride along with the writes around them only if they are fast. Any other may be long,
// and then has to run on a fork.
func nextTrip(calls []command.Call) (trip []command.Call, writes bool) {
	size := 0
	calls = calls[:countWhile(calls, func(call command.Call) bool {
		first := size == 0
		size += call.Size() + len(call.Args)
		return first || size <= maxEntryBytes
	})]
	reads := countWhile(calls, isRead)
	loggable := countWhile(calls, isLoggable)
	if loggable > reads {
		return calls[:loggable], true
	}
	return calls[:reads], false
}

func isLoggable(call command.Call) bool { return !isRead(call) || call.Spec.Is(command.Fast) }

func countWhile[T any](items []T, ok func(T) bool) int {
	for i, item := range items {
		if !ok(item) {
			return i
		}
	}
	return len(items)
}

// uncertain is the reply to a write that may have been applied.
func (n *Node) uncertain() error {
	if delay := n.applying.delay(); delay != "" {
		return errors.New("UNCERTAIN " + delay + ": the write may or may not have been applied")
	}
	return errUncertain
}

// clusterDown is the reply to a command that had no effect.
func (n *Node) clusterDown() error {
	why := "no leader answered with a majority behind it"
	if v := n.view.load(); n.ctx.Err() != nil {
		why = "this node is shutting down"
	} else if delay := n.applying.delay(); delay != "" {
		why = delay
	} else if !n.ready(v) {
		why = n.waitingFor(v)
	} else if n.batcher.outOfSpace.Load() {
		why = outOfSpace
	} else if refusal := n.batcher.refusal.load(); refusal != "" {
		why = refusal
	}
	return errors.New("CLUSTERDOWN not applied: " + why)
}
