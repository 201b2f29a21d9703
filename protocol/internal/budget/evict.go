package budget

import (
	"cmp"
	"slices"
	"time"
)

const (
	// MaxStall is how long a client may stall before its command or reply loses its exemption.
	MaxStall = 5 * time.Second
	// briefStall is the stall up to which exempt bytes do not add to their holder's weight.
	briefStall = time.Second
	// baseStall is added to every stall, so that clients that have not stalled are ordered by size.
	baseStall = 100 * time.Millisecond
	// A sweep looks at every account, and so should be rare. One that evicts small holders goes on
	// until it has freed 1/sweepShare of the limit.
	sweepShare = 64
)

// A Rank orders evictions: no connection is evicted while one of a lower rank holds memory that counts.
type Rank int8

// The ranks.
const (
	Unauthenticated Rank = iota // it has not authenticated, and is never exempt
	Ordinary                    // any other
	Protected                   // it has sent CLIENT NO-EVICT
)

// A Holder is the connection behind an account. Any goroutine may call its methods, even the one
// that applies the log, so they must neither wait nor charge an account.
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

// weight orders the evictions within a rank. It is bytes times seconds of stall. By size alone, a
// client that has just begun to read a reply would go before those that have left the same
// reply unread.
func (c candidate) weight(exempt *Account) float64 {
	bytes := c.bytes
	if c.account == exempt && c.stalled < briefStall {
		bytes -= c.underWay
	}
	return float64(bytes) * (c.stalled + baseStall).Seconds()
}

// sweep evicts connections until the rest fit.
func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	candidates := p.candidates()
	exempt := p.exemptOneOf(candidates)
	if p.fits(p.staying()) {
		return
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.weight(exempt), a.weight(exempt)))
	})
	defer p.changed.Broadcast()
	wanted := p.limit / sweepShare
	for i, c := range candidates {
		addsToMargin := i > 0 && c.bytes <= wanted && c.rank == candidates[i-1].rank
		if p.fits(p.staying()) && !addsToMargin {
			return
		}
		wanted -= c.account.evict(c.stalled)
		if c.account == exempt {
			exempt = p.exemptOneOf(candidates[i+1:])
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

// exemptOneOf chooses the account with the largest command or reply under way, if any.
func (p *Pool) exemptOneOf(candidates []candidate) *Account {
	var chosen candidate
	for _, c := range candidates {
		if c.underWay > chosen.underWay && c.rank != Unauthenticated && c.stalled < MaxStall {
			chosen = c
		}
	}
	p.exempt.Store(chosen.account)
	return chosen.account
}
