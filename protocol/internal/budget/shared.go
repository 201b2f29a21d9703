package budget

import "sync/atomic"

// A Shared is memory that several connections may keep alive, such as a message that waits for
// many subscribers. The pool counts it once, for as long as any account has it pinned.
type Shared struct {
	bytes int64
	pins  atomic.Int32
}

// NewShared returns a Shared of that size, which nobody has pinned.
func NewShared(bytes int) *Shared { return &Shared{bytes: int64(bytes)} }

// Pin counts s until Unpin. Like Add, it may evict any connection.
func (a *Account) Pin(s *Shared) {
	if s.pins.Add(1) > 1 {
		a.addPinned(s.bytes, 0)
		return
	}
	a.addPinned(s.bytes, s.bytes)
	a.pool.enforce()
}

// Unpin undoes one Pin.
func (a *Account) Unpin(s *Shared) {
	if s.pins.Add(-1) > 0 {
		a.addPinned(-s.bytes, 0)
		return
	}
	a.addPinned(-s.bytes, -s.bytes)
	a.pool.offerRoom()
}

func (a *Account) addPinned(bytes, toTotal int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pinned += bytes
	a.updatePool(toTotal, bytes)
}
