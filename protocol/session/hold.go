package session

// HoldBlocked stops giving turns to the blocked clients that would take something, or resumes that. A turn
// that has begun runs to its end. The clients keep their places in their queues, and still time out.
func (b *Blocker) HoldBlocked(hold bool) {
	q := b.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held = hold
	q.changed.Send()
}
