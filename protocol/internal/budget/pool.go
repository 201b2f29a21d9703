// Package budget counts the memory that clients make a node hold, and keeps it within a limit.
//
// Each connection has an [Account] in the node's [Pool]. The goroutine whose charge passes the
// limit evicts connections before it goes on, so the total cannot run ahead of eviction.
//
// A command or a reply may be larger than the limit, and must still get through. So the largest
// one that is under way is exempt: it does not count for as long as its client keeps sending or
// reading.
package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

// A Pool is the memory of all of a node's clients. It is safe for concurrent use.
type Pool struct {
	limit  int64
	common *Account

	used    atomic.Int64
	leaving atomic.Int64            // the part of used that evicted connections have yet to give up
	exempt  atomic.Pointer[Account] // as of the latest sweep; may be nil
	waiting atomic.Int32            // calls of AwaitRoom

	mu       sync.Mutex
	changed  sync.Cond // an account was evicted or closed, or there is room again
	accounts map[*Account]struct{}
}

// NewPool returns an empty Pool with a limit in bytes.
func NewPool(limit int64) *Pool {
	p := &Pool{limit: limit, accounts: map[*Account]struct{}{}}
	p.common = &Account{pool: p}
	p.changed.L = &p.mu
	return p
}

// Open returns the account of a new connection.
func (p *Pool) Open(holder Holder) *Account {
	a := &Account{pool: p, holder: holder}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accounts[a] = struct{}{}
	return a
}

func (p *Pool) remove(a *Account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.accounts, a)
	p.exempt.CompareAndSwap(a, nil)
	p.changed.Broadcast()
}

// Common returns the account for what belongs to no one connection. It is never evicted, so
// those who charge it must keep to limits of their own.
func (p *Pool) Common() *Account { return p.common }

// Used returns the bytes that are counted, including those that are exempt.
func (p *Pool) Used() int64 { return p.used.Load() }

// Crowded reports whether more than half of the limit is used. Connections then give up memory
// that only makes them faster.
func (p *Pool) Crowded() bool { return p.Used() > p.limit/2 }

// Plentiful reports whether less than a quarter of the limit is used. Connections may then take
// memory that only makes them faster.
func (p *Pool) Plentiful() bool { return p.Used() < p.limit/4 }

// Run calls Review once a second, until ctx ends.
func (p *Pool) Run(ctx context.Context) {
	for notify.Sleep(ctx, time.Second) {
		p.Review()
	}
}

// Review ends the exemption of a client that has stalled. A stall makes no charge, so nothing
// else would notice it.
func (p *Pool) Review() {
	if p.staying() > p.limit {
		p.sweep()
	}
}

// enforce evicts connections if the pool is past its limit. It must follow every charge.
func (p *Pool) enforce() {
	if !p.fits(p.staying()) {
		p.sweep()
	}
}

// offerRoom wakes the calls of AwaitRoom if they can return. It must follow every refund.
func (p *Pool) offerRoom() {
	if p.waiting.Load() > 0 && p.hasRoom() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changed.Broadcast()
	}
}

// hasRoom reports whether input need not wait for evicted connections.
func (p *Pool) hasRoom() bool { return p.leaving.Load() <= 0 || p.fits(p.Used()) }

// staying returns the bytes of the connections that have not been evicted.
func (p *Pool) staying() int64 { return p.used.Load() - p.leaving.Load() }

// fits reports whether a total is within the limit, once the exempt bytes are taken off.
func (p *Pool) fits(total int64) bool {
	if total <= p.limit {
		return true
	}
	exempt := p.exempt.Load()
	return exempt != nil && total-exempt.balance().underWay <= p.limit
}
