package budget

import (
	"sync"
	"time"
)

// A LateCharge counts bytes as State only while its owner has been idle for a time.
type LateCharge struct {
	account *Account
	delay   time.Duration
	bytes   int

	mu       sync.Mutex
	timer    *time.Timer
	charged  bool
	canceled bool
}

// ChargeAfter returns a LateCharge whose delay begins now. The caller must Cancel it.
func (a *Account) ChargeAfter(delay time.Duration, bytes int) *LateCharge {
	l := &LateCharge{account: a, delay: delay, bytes: bytes}
	l.timer = time.AfterFunc(delay, l.charge)
	return l
}

// Postpone gives back the bytes if they are counted, and begins the delay again.
func (l *LateCharge) Postpone() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer.Reset(l.delay)
	l.refund()
}

// Cancel gives back the bytes for good.
func (l *LateCharge) Cancel() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer.Stop()
	l.canceled = true
	l.refund()
}

func (l *LateCharge) charge() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.charged && !l.canceled {
		l.charged = true
		l.account.Add(State, l.bytes)
	}
}

func (l *LateCharge) refund() {
	if l.charged {
		l.charged = false
		l.account.Add(State, -l.bytes)
	}
}
