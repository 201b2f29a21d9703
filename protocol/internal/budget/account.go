package budget

import (
	"sync"
	"sync/atomic"
	"time"
)

// Allowance is how many bytes an account may hold before any count toward the pool. Ordinary
// traffic thus never touches the counter that all connections share, and is never evicted.
const Allowance = 64 << 10

// A Kind says what memory is used for, which decides whether it can be exempt from the limit.
type Kind uint8

// The kinds.
const (
	Command Kind = iota // the command or transaction that is being received or run
	Reply               // the typed replies that are being rendered
	Output              // what the client has yet to read; exempt up to [Account.Expect]
	Input               // what the client has sent behind a command that waits; never exempt
	State               // everything else; never exempt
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
	reply   int64 // the largest reply announced by Expect since Output was last empty
	closed  bool
	atClose []func()
}

// Add counts bytes, or gives them back if negative. It may evict any connection, including
// this one. It does no I/O and waits for no client.
func (a *Account) Add(kind Kind, bytes int) {
	a.mu.Lock()
	before := a.counted()
	a.held[kind] += int64(bytes)
	if kind == Output && a.held[Output] == 0 {
		a.reply = 0
	}
	growth := a.counted() - before
	a.updatePool(growth, growth)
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

// Held returns all the bytes that the account holds, including its allowance and what it has pinned.
func (a *Account) Held() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.own() + a.pinned
}

// Holdings is an account at one moment.
type Holdings struct {
	Held   [kinds]int64 // bytes, by Kind
	Pinned int64        // bytes of Shared values
	Total  int64        // as [Account.Held] returns it
}

// Holdings returns what the account holds, in detail.
func (a *Account) Holdings() Holdings {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Holdings{a.held, a.pinned, a.own() + a.pinned}
}

// An Eviction is an account as it was when its connection was evicted.
type Eviction struct {
	Held    [kinds]int64 // bytes, by Kind
	Pinned  int64        // bytes of Shared values
	Stalled time.Duration
}

// Eviction returns nil unless the connection was evicted.
func (a *Account) Eviction() *Eviction { return a.evicted.Load() }

// AwaitRoom waits while the pool is past its limit because evicted connections have yet to free
// their memory. A command that has gone to the cluster stays in memory until it is answered, so
// without this wait new input could pile up behind any number of evictions.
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

// AtClose makes Close call release. Whoever pins memory must use it to unpin what is left.
func (a *Account) AtClose(release func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.atClose = append(a.atClose, release)
}

// Close gives back all that the account holds. Later charges count for nothing.
func (a *Account) Close() {
	a.mu.Lock()
	counted, releases := a.counted(), a.atClose
	a.updatePool(-counted, -counted)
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
	bytes    int64 // that an eviction may free
	underWay int64 // of those, the current command and reply, which may be exempt
}

func (a *Account) balance() balance {
	a.mu.Lock()
	defer a.mu.Unlock()
	current := a.held[Command] + a.held[Reply] + min(a.held[Output], a.reply)
	return balance{bytes: a.counted() + a.pinned, underWay: min(current, a.counted())}
}

// evict ends the connection, and returns how many bytes that will free. If that is none, it leaves
// the connection alone.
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

// The caller of the methods below holds a.mu.

func (a *Account) own() int64 {
	return a.held[Command] + a.held[Reply] + a.held[Output] + a.held[Input] + a.held[State]
}

func (a *Account) counted() int64 {
	if a.closed {
		return 0
	}
	return max(0, a.own()-Allowance)
}

// updatePool tells the pool by how much its total and this account's balance have changed.
func (a *Account) updatePool(total, balance int64) {
	if total != 0 {
		a.pool.used.Add(total)
	}
	if a.Eviction() != nil {
		a.pool.leaving.Add(balance)
	}
}
