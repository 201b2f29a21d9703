package budget

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Patience is how long a client may stall before its command or reply is no longer excused.
	Patience = 5 * time.Second
	// keepingUp is the stall up to which excused bytes do not make their holder a likelier victim.
	keepingUp = time.Second
	// leastStall is added to every stall, so that those who keep up are ordered by size.
	leastStall = 100 * time.Millisecond
	// A sweep looks at every account. So that sweeps are rare, one that evicts small holders
	// goes on until it has freed 1/sweepShare of the limit.
	sweepShare = 64
)

// A Rank orders evictions: no connection goes while one of a lower rank is counted for anything.
type Rank int8

// The ranks.
const (
	Stranger  Rank = iota // it has not authenticated, and is never excused
	Ordinary              // any other
	Protected             // it has sent CLIENT NO-EVICT
)

// A Holder is the connection behind an account. Any goroutine may call its methods, the one that
// applies the log too, so they must neither wait nor charge an account.
type Holder interface {
	Rank() Rank
	// Stalled returns for how long the client has failed to read its output, or to send the
	// rest of a command.
	Stalled() time.Duration
	// Evict makes the connection end, and close its account.
	Evict()
}

// A candidate is an account that a sweep may evict.
type candidate struct {
	account *Account
	balance
	rank    Rank
	stalled time.Duration
}

// weight is bytes times seconds. By size alone, a client that has just begun to read a reply
// would go before those that have left the same reply unread.
func (c candidate) weight(excused *Account) float64 {
	bytes := c.bytes
	if c.account == excused && c.stalled < keepingUp {
		bytes -= c.excusable
	}
	return float64(bytes) * (c.stalled + leastStall).Seconds()
}

// sweep evicts connections until the rest fit.
func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	candidates := p.candidates()
	excused := p.excuseOneOf(candidates)
	if p.fits(p.staying()) {
		return
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.weight(excused), a.weight(excused)))
	})
	defer p.changed.Broadcast()
	wanted := p.limit / sweepShare
	for i, c := range candidates {
		addsToMargin := i > 0 && c.bytes <= wanted && c.rank == candidates[i-1].rank
		if p.fits(p.staying()) && !addsToMargin {
			return
		}
		wanted -= c.account.evict(c.stalled)
		if c.account == excused {
			excused = p.excuseOneOf(candidates[i+1:])
		}
	}
}

func (p *Pool) candidates() (all []candidate) {
	for a := range p.accounts {
		b := a.balance()
		if b.bytes > 0 && a.Eviction() == nil {
			all = append(all, candidate{a, b, a.holder.Rank(), a.holder.Stalled()})
		}
	}
	return all
}

// excuseOneOf chooses the account with the largest command or reply under way, if any.
func (p *Pool) excuseOneOf(candidates []candidate) *Account {
	var chosen candidate
	for _, c := range candidates {
		if c.excusable > chosen.excusable && c.rank != Stranger && c.stalled < Patience {
			chosen = c
		}
	}
	p.excused.Store(chosen.account)
	return chosen.account
}
