package budget

import (
	"sync"
	"sync/atomic"
	"time"
)

// Allowance is the bytes that an account holds without being counted. It keeps ordinary
// traffic off the counter that all connections share, and safe from eviction.
const Allowance = 64 << 10

// A Kind says what memory is used for, which decides whether it can be excused.
type Kind uint8

// The kinds.
const (
	Command Kind = iota // the command or transaction that is being received or run
	Reply               // the typed replies that are being rendered
	Output              // what the client has yet to read; excused up to [Account.Expect]
	Input               // what the client has sent behind a command that waits; never excused
	State               // everything else; never excused
	kinds
)

// An Account is the memory of one connection. It is safe for concurrent use.
type Account struct {
	pool    *Pool
	holder  Holder
	evicted atomic.Pointer[Eviction]

	mu      sync.Mutex
	held    [kinds]int64
	pinned  int64 // bytes of Shared values
	reply   int64 // the largest that was expected since Output was last empty
	closed  bool
	atClose []func()
}

// Add counts bytes, or if negative gives them back. It may evict any connection, this one too.
// It does no I/O and waits for no client.
func (a *Account) Add(kind Kind, bytes int) {
	a.mu.Lock()
	before := a.counted()
	a.held[kind] += int64(bytes)
	if kind == Output && a.held[Output] == 0 {
		a.reply = 0
	}
	growth := a.counted() - before
	a.book(growth, growth)
	a.mu.Unlock()
	if growth > 0 {
		a.pool.enforce()
	} else if growth < 0 {
		a.pool.offerRoom()
	}
}

// Expect says that the next Output is part of one reply of that many bytes.
func (a *Account) Expect(bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reply = max(a.reply, int64(bytes))
}

// Held returns the bytes that the account holds, with its allowance and what it shares.
func (a *Account) Held() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.own() + a.pinned
}

// An Eviction is an account as it was when its connection was evicted.
type Eviction struct {
	Held    [kinds]int64 // bytes, by Kind
	Pinned  int64        // bytes of Shared values
	Stalled time.Duration
}

// Eviction returns nil unless the connection was evicted.
func (a *Account) Eviction() *Eviction { return a.evicted.Load() }

// AwaitRoom waits while memory that evicted connections still hold keeps the pool past its limit.
// A command that has gone to the cluster stays in memory until it is answered, so without
// this wait new input could pile up behind any number of evictions.
func (a *Account) AwaitRoom() {
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	for !p.hasRoom() && a.Eviction() == nil {
		p.changed.Wait()
	}
}

// AtClose has Close call release, which must unpin what its owner has pinned.
func (a *Account) AtClose(release func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.atClose = append(a.atClose, release)
}

// Close gives back all that the account holds. Later charges count for nothing.
func (a *Account) Close() {
	a.mu.Lock()
	counted, releases := a.counted(), a.atClose
	a.book(-counted, -counted)
	a.closed, a.atClose = true, nil
	a.mu.Unlock()
	for _, release := range releases {
		release()
	}
	a.pool.remove(a)
	a.pool.enforce() // an eviction frees less than was hoped, if others pin the same values
}

// A balance is an account as a sweep sees it.
type balance struct {
	bytes     int64 // that an eviction may free
	excusable int64 // of those, the command and the reply that are under way
}

func (a *Account) balance() balance {
	a.mu.Lock()
	defer a.mu.Unlock()
	underWay := a.held[Command] + a.held[Reply] + min(a.held[Output], a.reply)
	return balance{bytes: a.counted() + a.pinned, excusable: min(underWay, a.counted())}
}

// evict reports the bytes that will be freed. If there are none, it spares the connection.
func (a *Account) evict(stalled time.Duration) (bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	bytes = a.counted() + a.pinned
	if bytes > 0 {
		a.evicted.Store(&Eviction{a.held, a.pinned, stalled})
		a.pool.leaving.Add(bytes)
		a.holder.Evict()
	}
	return bytes
}

// The rest is for the holder of a.mu.

func (a *Account) own() int64 {
	return a.held[Command] + a.held[Reply] + a.held[Output] + a.held[Input] + a.held[State]
}

func (a *Account) counted() int64 {
	if a.closed {
		return 0
	}
	return max(0, a.own()-Allowance)
}

// book passes on by how much the pool's total and the account's balance have changed.
func (a *Account) book(total, balance int64) {
	if total != 0 {
		a.pool.used.Add(total)
	}
	if a.Eviction() != nil {
		a.pool.leaving.Add(balance)
	}
}
