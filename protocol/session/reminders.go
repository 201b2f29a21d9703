package session

import "time"

// A reminder makes the queue of a lease ready, although no log entry has. The lease may be free but kept for a
// node that never comes, and this node must also say now and then that it still waits.
type reminder struct {
	at    time.Time
	timer *time.Timer
}

// remind has the first waiter in the queue of w try again within some time.
func (q *waitQueues) remind(w *waiter, within time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	line, _ := q.queues.find(w.keys[0], w.kind)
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
