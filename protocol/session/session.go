package session

import (
	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/raftnode"
)

// A Session is what a node remembers about one client connection. The zero Session is ready for use, by one
// goroutine at a time.
type Session struct {
	// Stale lets reads be answered from this node's own state, without the leader. They still see the
	// session's own writes.
	Stale bool
	// NoTouch keeps the session's commands from renewing keys.
	NoTouch bool
	// Uncounted keeps the session's stale reads out of the node's hits and misses.
	Uncounted bool
	// User is whom the connection acts as. Anonymous becomes Default once the cluster, and not just this
	// node's copy of the users, has let it in without a password.
	User acl.ID
	// OnLongRead, unless it is nil, is told of a read that proves long, and can stop it.
	OnLongRead raftnode.LongReadHook

	id        uint64 // 0 until the session is first used
	lastWrite uint64 // a state that has applied this log entry includes all the session's writes
	// needsFence is set after UNCERTAIN, because that write might still be applied. Nothing is read for
	// the session until a later write has committed, after which the uncertain one never can.
	needsFence bool
	// window, unless it is 0, is the most calls for one round trip. It follows how many the leader takes,
	// so that a long, costly pipeline is not sent whole for each few of its calls.
	window int
}

const minWindow = 16

// adjustWindow follows the answer to the first of so many calls.
func (s *Session) adjustWindow(answer fsm.Answer, calls int) {
	answered := len(answer.Replies)
	switch {
	case answer.Deferred != command.NotDeferred:
		s.window = 2*answered + minWindow
	case answered == calls:
		s.window = 0
	case answered == s.window:
		s.window *= 2
	}
}

// nextRoundTrip returns the calls that go first, and whether they go through the log.
//
// Reads go through the log with the writes around them only if they are fast. Any other read may be long,
// and then has to run on a fork.
func (s *Session) nextRoundTrip(calls []command.Call) (next []command.Call, writes bool) {
	if s.window > 0 {
		calls = calls[:min(len(calls), s.window)]
	}
	size := 0
	calls = takeWhile(calls, func(call command.Call) bool {
		first := size == 0
		size += call.Size() + len(call.Args)
		return first || size <= raftnode.MaxRequestBytes
	})
	reads := takeWhile(calls, isRead)
	loggable := takeWhile(calls, func(call command.Call) bool { return !isRead(call) || isFast(call) })
	if len(loggable) > len(reads) {
		return loggable, true
	}
	return reads, false
}

func isRead(call command.Call) bool { return !call.IsLogged() }

func isFast(call command.Call) bool { return call.Spec.Is(command.Fast) }

// touch returns which of the session's calls renew keys.
func (s *Session) touch() command.Touch {
	switch {
	case s.NoTouch:
		return command.TouchNone
	case s.Stale:
		return command.TouchWrites
	}
	return command.TouchAll
}

func takeWhile(calls []command.Call, ok func(command.Call) bool) []command.Call {
	for i, call := range calls {
		if !ok(call) {
			return calls[:i]
		}
	}
	return calls
}
