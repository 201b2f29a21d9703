package simulation

import (
	"sync"
	"time"
)

// servingWindow is how recently a write must have been acknowledged for the cluster to count as serving.
const servingWindow = 100 * time.Millisecond

// traffic follows the clients' writes, so that the nemesis can strike while one is in flight.
type traffic struct {
	mu           sync.Mutex
	inFlight     int
	acknowledged time.Time     // of the latest
	next         chan struct{} // closed when the next begins; nil if nobody waits for that
}

func (t *traffic) beginWrite() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight++
	if t.next != nil {
		close(t.next)
		t.next = nil
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.inFlight--
	}
}

func (t *traffic) noteAcknowledgement() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acknowledged = time.Now()
}

// awaitWrite returns when the next write begins, or after servingWindow.
func (t *traffic) awaitWrite() {
	next := make(chan struct{})
	t.mu.Lock()
	t.next = next
	t.mu.Unlock()
	select {
	case <-next:
	case <-time.After(servingWindow):
	}
}

func (t *traffic) state() (inFlight, serving bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.inFlight > 0, time.Since(t.acknowledged) <= servingWindow
}
