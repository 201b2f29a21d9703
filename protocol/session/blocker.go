package session

import (
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode"
)

// maxYield is how long a new client lets those ahead of it take what was pushed after it came. A queue may
// be busy for good.
const maxYield = 100 * time.Millisecond

// A Blocker serves blocking commands, such as BLPOP.
//
// Blocked clients are local to their node, and the log knows nothing of them. Each waits in a queue at each
// of its keys. When an entry fills a key, the first clients in its queue get a turn: they try their commands
// again, without blocking, in order and in one log entry. Turns go on until a try finds nothing. So a dead
// node's clients take nothing, and a failover disturbs nobody.
type Blocker struct {
	runner *Runner
	state  raftnode.LocalState
	queues *waitQueues
}

// BlockedClients counts the clients that wait in a blocking command.
func (b *Blocker) BlockedClients() int { return b.queues.countAsleep() }

// WaitMemory returns about how many bytes Block keeps for a call, beside the call itself.
func WaitMemory(call command.Call) int { return memoryPerKey * len(call.Args) }

// Block runs a blocking command, and waits as its arguments say if there is nothing to take. Waiting does not
// count toward the request timeout.
//
// End ctx when the client leaves: nothing is then taken for it, unless a try is already under way. While the
// client is still there, closing release ends the wait like a timeout, and lets such a try finish.
func (b *Blocker) Block(ctx context.Context, s *Session, db int, call command.Call, release <-chan struct{}) reply.Value {
	wait := call.Waits(db)
	if len(wait.Keys) == 0 {
		return b.try(ctx, s, db, call)
	}
	timeout, began := timeoutOf(wait), time.Now()
	w := newWaiter(wait, call.Size())
	if err := b.yieldToEarlier(ctx, w); err != nil {
		return reply.Err(err)
	}
	b.queues.join(w)
	served := false
	defer func() { b.queues.leave(w, served) }()
	for woken, timedOut := false, false; ctx.Err() == nil; woken = true {
		var value reply.Value
		part := b.queues.beginTry(w)
		if wait.Mode == command.Acquiring && wait.Timeout > 0 {
			call = call.WithTimeout(wait.Timeout - time.Since(began).Milliseconds())
		}
		if woken {
			value = b.tryAgain(ctx, s, db, call, w.kind.mode, part)
		} else {
			value = b.try(ctx, s, db, call)
		}
		next, waits := call.Retry(value)
		if !waits {
			served = value.Code() != reply.ClusterDown && value.Code() != reply.Uncertain
			return value
		}
		call = next
		b.queues.sleep(w)
		b.queues.setReminders(w, wait, value)
		if timedOut {
			break
		}
		tryAgain := false
		select {
		case <-w.wake:
			tryAgain = true
		case <-timeout:
			timedOut = true
			tryAgain = b.queues.awaitLastTurn(ctx, w, b.runner.requestTimeout)
		case <-release:
		case <-ctx.Done():
		}
		if !tryAgain || isClosed(release) {
			break
		}
	}
	return reply.NullArray()
}

// timeoutOf returns nil for a wait without one.
func timeoutOf(wait command.Wait) <-chan time.Time {
	const century = 100 * 365 * 24 * time.Hour // much more would overflow
	if wait.Timeout <= 0 {
		return nil
	}
	return time.After(time.Duration(min(wait.Timeout, century.Milliseconds())) * time.Millisecond)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (b *Blocker) try(ctx context.Context, s *Session, db int, call command.Call) reply.Value {
	return b.runner.Do(ctx, s, db, []command.Call{call})[0]
}

// tryAgain is the try of a waiter that has been woken. A plain reader has no part in a turn.
func (b *Blocker) tryAgain(ctx context.Context, s *Session, db int, call command.Call, mode command.WaitMode, part turnPart) reply.Value {
	// What woke the waiter is in this node's state, and whatever changes that wakes it again. So if the state
	// shows that a try would find nothing, the cluster need not be asked. But a waiter that is followed in its
	// turn must ask, or the next one could take what has been added meanwhile.
	if !part.followed && b.state.FindsNothing(db, call) {
		part.seat.Leave()
		return reply.NullArray()
	}
	value := b.runner.doFrom(ctx, s, db, []command.Call{call}, part.seat)[0]
	if value.Code() == reply.WrongType && (mode == command.Popping || mode == command.Reading) {
		return b.tryPastOtherTypes(ctx, s, db, call, value)
	}
	return value
}

// tryPastOtherTypes follows a try that was refused with WRONGTYPE. It tries again, and answers null if no key
// has the type that the call waits for. As in Redis, a key that has meanwhile taken another type does not end
// a wait by itself. The exception is a stream's consumer, whose group went with the stream.
//
// It asks for the types in the same round trip as the try, so that all is of one moment. If there are too many
// keys for one round trip, the refusal stands.
func (b *Blocker) tryPastOtherTypes(ctx context.Context, s *Session, db int, call command.Call, refusal reply.Value) reply.Value {
	keys := call.Waits(db).Keys
	calls, size := []command.Call{call}, call.Size()
	for _, key := range keys {
		typeOf := command.TypeOf(key.Key)
		calls = append(calls, typeOf)
		size += typeOf.Size()
		if size > raftnode.MaxRequestBytes {
			return refusal
		}
	}
	replies := b.runner.Do(ctx, s, db, calls)
	// The user may not be allowed TYPE. That counts as filled: to sleep on a filled key would hold up its queue.
	isFilled := func(typeName reply.Value) bool { return typeName.IsError() || typeName.Text == keys[0].Type.String() }
	if replies[0].Code() == reply.WrongType && len(replies) == len(calls) && !slices.ContainsFunc(replies[1:], isFilled) {
		return reply.Null()
	}
	return replies[0]
}

// yieldToEarlier keeps a new client from taking what was pushed for those who waited before it.
func (b *Blocker) yieldToEarlier(ctx context.Context, newcomer *waiter) error {
	if !b.queues.anyAsleepAhead(newcomer) {
		return nil
	}
	if err := b.runner.cluster.Sync(ctx); err != nil {
		return err
	}
	cutoff := b.queues.latestWakeup()
	b.queues.await(ctx, maxYield, func() bool { return !b.queues.anyReady(newcomer, anyWakeup) })
	b.queues.await(ctx, b.runner.requestTimeout, func() bool { return !b.queues.anyReady(newcomer, cutoff) })
	return nil
}
