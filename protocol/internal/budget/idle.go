package budget

import (
	"sync"
	"time"
)

// An IdleCharge counts bytes as State only while its owner has been idle for longer than a delay.
type IdleCharge struct {
	account *Account
	delay   time.Duration
	bytes   int

	mu       sync.Mutex
	timer    *time.Timer
	charged  bool
	canceled bool
}

// ChargeWhenIdle returns an IdleCharge whose delay begins now. The caller must Cancel it.
func (a *Account) ChargeWhenIdle(delay time.Duration, bytes int) *IdleCharge {
	c := &IdleCharge{account: a, delay: delay, bytes: bytes}
	c.timer = time.AfterFunc(delay, c.charge)
	return c
}

// Postpone gives back the bytes if they are counted, and begins the delay again.
func (c *IdleCharge) Postpone() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Reset(c.delay)
	c.refund()
}

// Cancel gives back the bytes permanently.
func (c *IdleCharge) Cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	c.canceled = true
	c.refund()
}

func (c *IdleCharge) charge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.charged && !c.canceled {
		c.charged = true
		c.account.Add(State, c.bytes)
	}
}

func (c *IdleCharge) refund() {
	if c.charged {
		c.charged = false
		c.account.Add(State, -c.bytes)
	}
}
