package raftnode

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// Block runs a Blocking command, and waits as its arguments say if there is nothing to take.
// Waiting does not count toward the request timeout.
//
// End ctx when the client leaves: nothing is taken for it unless that is already under way.
// If the client is still there, closing release ends the wait like a timeout, and lets a
// try that is under way finish.
func (n *Node) Block(ctx context.Context, s *Session, db int, call command.Call, release <-chan struct{}) reply.Value {
	try := func() reply.Value { return n.Do(ctx, s, db, []command.Call{call})[0] }
	wait := call.Waits(db)
	if len(wait.Places) == 0 {
		return try()
	}
	var timeout <-chan time.Time
	if wait.Timeout > 0 {
		const century = 100 * 365 * 24 * time.Hour // more would overflow
		timeout = time.After(time.Duration(min(wait.Timeout, century.Milliseconds())) * time.Millisecond)
	}
	w := newWaiter(wait)
	if err := n.yieldToSleepers(ctx, w); err != nil {
		return reply.Err(err)
	}
	n.waiters.join(w)
	took := false
	defer func() { n.waiters.leave(w, took) }()
	for woken, last := false, false; ctx.Err() == nil; woken = true {
		// What woke the waiter is in this node's copy, and whatever changes that calls again.
		// So a try that the copy shows to be in vain need not trouble the cluster.
		if n.waiters.begin(w); !woken || !n.machine.FindsNothing(db, call) {
			value := try()
			if woken && isWrongType(value) && w.rivals.manner != command.Consuming {
				value = n.tryPastOtherTypes(ctx, s, db, call, value)
			}
			next, waits := call.Retry(value)
			if call, took = next, !waits; took {
				return value
			}
		}
		if n.waiters.sleep(w); last {
			break
		}
		called := false
		select {
		case <-w.wake:
			called = true
		case <-timeout:
			called, last = n.waiters.awaitTurn(ctx, w, n.cfg.RequestTimeout), true
		case <-release:
		case <-ctx.Done():
		}
		if !called || isClosed(release) {
			break
		}
	}
	return reply.NullArray()
}

// WaitMemory returns about how many bytes Block keeps for a call, beside the call itself.
func WaitMemory(call command.Call) int { return placeMemory * len(call.Args) }

// tryPastOtherTypes is a try that answers null if no place is filled. As in Redis, a key
// that has meanwhile taken another type does not end a wait by itself, except that of
// a consumer, whose group went with the stream.
//
// It asks for the types in the trip of the try, so that all is of one moment. If there are too
// many keys for one trip, the refusal of the previous try stands.
func (n *Node) tryPastOtherTypes(ctx context.Context, s *Session, db int, call command.Call, refusal reply.Value) reply.Value {
	places, calls, size := call.Waits(db).Places, []command.Call{call}, call.Size()
	for _, p := range places {
		question := command.Call{Spec: command.Lookup("type"), Args: []string{"TYPE", p.Key}}
		calls, size = append(calls, question), size+question.Size()
		if size > maxEntryBytes {
			return refusal
		}
	}
	replies := n.Do(ctx, s, db, calls)
	// A user may be refused TYPE. To sleep on a place that is filled would hold up its line.
	filled := func(held reply.Value) bool { return held.IsError() || held.Text == places[0].Type.String() }
	if isWrongType(replies[0]) && len(replies) == len(calls) && !slices.ContainsFunc(replies[1:], filled) {
		return reply.Null()
	}
	return replies[0]
}

func isWrongType(v reply.Value) bool { return v.IsError() && strings.HasPrefix(v.Text, "WRONGTYPE ") }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// yieldToSleepers keeps a newcomer from taking what was pushed for those who waited before it.
func (n *Node) yieldToSleepers(ctx context.Context, newcomer *waiter) error {
	if !n.waiters.someAhead(newcomer, func(w *waiter) bool { return w.asleep }) {
		return nil
	}
	if err := n.Sync(ctx); err != nil {
		return err
	}
	// While a line is busy for good, the newcomer has to try some time.
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	n.waiters.await(ctx, func() bool {
		return !n.waiters.someAhead(newcomer, func(w *waiter) bool { return w.asleep && w.owes() != 0 })
	})
	return nil
}

// BlockedClients counts the clients that wait in a blocking command.
func (n *Node) BlockedClients() int { return n.waiters.count() }
