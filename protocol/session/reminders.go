package session

import (
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// longestClaimReminder bounds how late an idle entry is claimed after cluster time has jumped forward.
const longestClaimReminder = time.Minute

// A reminder makes a queue ready, although no log entry has. A lease may be free but kept for a node that never comes,
// and this node must also say now and then that it still waits. A stream's pending entry may have become idle enough to claim.
type reminder struct {
	at    time.Time
	timer *time.Timer
}

// setReminders follows a try of w that found nothing, and gave that answer.
func (q *waitQueues) setReminders(w *waiter, wait command.Wait, answer reply.Value) {
	if wait.Mode == command.Acquiring {
		q.remind(w, w.keys[0], time.Duration(command.RetryWithin(answer))*time.Millisecond)
	} else if wait.Claims {
		for i, ms := range command.ClaimableWithin(answer) {
			if ms > 0 {
				q.remind(w, digestOf(wait.Keys[i]), time.Duration(min(ms, longestClaimReminder.Milliseconds()))*time.Millisecond)
			}
		}
	}
}

// remind has the first waiter in the queue of w at a key try again within some time.
func (q *waitQueues) remind(w *waiter, key digest, within time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	line, _ := q.queues.find(key, w.kind)
	at := time.Now().Add(within)
	// The answers to tries may come in any order, so the earliest reminder stands.
	if set, ok := q.reminders[line]; ok && !at.Before(set.at) {
		return
	}
	q.cancelReminder(line)
	if q.reminders == nil {
		q.reminders = map[*queue]reminder{}
	}
	q.reminders[line] = reminder{at, time.AfterFunc(within, func() { q.ring(line, at) })}
}

// ring does what the reminder for that time is for, unless it has been cancelled.
func (q *waitQueues) ring(line *queue, at time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.reminders[line].at.Equal(at) {
		return
	}
	delete(q.reminders, line)
	q.lastWakeup++
	q.makeReady(line, q.lastWakeup, q.lastWakeup)
	q.changed.Send()
}

// cancelReminder needs the lock.
func (q *waitQueues) cancelReminder(line *queue) {
	if set, ok := q.reminders[line]; ok {
		set.timer.Stop()
		delete(q.reminders, line)
	}
}
