package promises

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// tokensPerMs relates a token to the cluster time at which it was given out. That holds as long as nobody
// raises the counter or rewinds the clock, and there are fewer grants than this in a millisecond.
const tokensPerMs = 1024

// A line is an entry of the ledger: a fenced write that took effect.
type line struct {
	serial string
	at     int64
}

func (l *locks) Check(replies []reply.Value) (Counts, error) {
	var ledger []line
	for _, entry := range replies[0].Items {
		ledger = append(ledger, line{serial: entry.Items[1].Items[1].Text, at: leadingNumber(entry.Items[0].Text)})
	}
	return checkLocks(l.tenures, ledger)
}

func checkLocks(tenures []*tenure, ledger []line) (Counts, error) {
	tenures = slices.SortedFunc(slices.Values(tenures), func(a, b *tenure) int { return cmp.Compare(a.token, b.token) })
	if err := checkTokens(tenures); err != nil {
		return nil, err
	}
	written, err := checkLedger(tenures, ledger)
	if err != nil {
		return nil, err
	}
	counts, latest := Counts{}, map[string]*hold{}
	for _, t := range tenures {
		h := newHold(t)
		if before := latest[t.key]; before != nil && h.from < before.free {
			return nil, fmt.Errorf("%s had two holders: token %d from %d, and token %d until before %d", t.key, t.token, h.from, before.token, before.free)
		}
		for _, a := range t.acts {
			if err := h.follow(a, written); err != nil {
				return nil, fmt.Errorf("token %d, which got %s at %d for %d ms: %w", t.token, t.key, h.from, t.ms, err)
			}
		}
		latest[t.key] = h
		t.count(counts)
	}
	return counts, nil
}

// checkTokens takes the tenures of all keys, in the order of their tokens.
func checkTokens(tenures []*tenure) error {
	for i, t := range tenures {
		switch {
		case i > 0 && t.token == tenures[i-1].token:
			return fmt.Errorf("token %d was given out twice", t.token)
		case t.token <= t.floor:
			return fmt.Errorf("the tokens fell: %d was asked for after %d was given out", t.token, t.floor)
		}
	}
	return nil
}

// checkLedger requires that the writes under each lease are in the order of their tokens. It returns the
// time of each write, by its serial number.
func checkLedger(tenures []*tenure, ledger []line) (written map[string]int64, err error) {
	writers := map[string]*tenure{}
	for _, t := range tenures {
		for _, a := range t.acts {
			if a.verb == write {
				writers[a.serial] = t
			}
		}
	}
	written, highest := map[string]int64{}, map[string]int64{}
	for _, line := range ledger {
		t := writers[line.serial]
		switch _, twice := written[line.serial]; {
		case t == nil || twice:
			return nil, fmt.Errorf("the fenced write %s was applied more often than it was sent", line.serial)
		case t.token < highest[t.key]:
			return nil, fmt.Errorf("token %d wrote under %s after token %d had", t.token, t.key, highest[t.key])
		}
		written[line.serial], highest[t.key] = line.at, t.token
	}
	return written, nil
}

// A hold is what the acts of a tenure have shown so far, in milliseconds of cluster time.
type hold struct {
	*tenure
	from        int64
	least, most int64 // the bounds of its deadline
	lastHeld    int64
	free        int64 // nobody else may get the lease before this
	released    bool
	over        bool // a reply has said that the token no longer holds the lease
}

func newHold(t *tenure) *hold {
	h := &hold{tenure: t, from: t.token / tokensPerMs}
	h.extend(h.from)
	return h
}

// extend follows a grant or a renewal.
func (h *hold) extend(at int64) {
	h.lastHeld, h.least, h.most, h.free = at, at+h.ms, at+h.ms, at+h.ms+1
	if h.resent {
		h.most = never
	}
}

func (h *hold) follow(a act, written map[string]int64) error {
	if a.verb == write {
		at, applied := written[a.serial]
		return h.followWrite(a, at, applied)
	}
	switch {
	case a.outcome != history.Done:
		if a.verb == release && inDoubt(a.outcome) && !h.over {
			h.free = h.lastHeld
		}
		return nil
	case !a.held && !h.released && a.at <= h.least:
		return fmt.Errorf("it had lost the lease at %d, with a deadline of %d", a.at, h.least)
	case !a.held:
		h.over = true
		return nil
	}
	if err := h.noteHeld(a.verb, a.at); err != nil {
		return err
	}
	if a.deadline < h.least || a.deadline > h.most {
		return fmt.Errorf("LEASE GET gave the deadline %d, want %d", a.deadline, h.least)
	}
	if a.verb == renew {
		h.extend(a.at)
	} else {
		h.released, h.over, h.free = true, true, a.at
	}
	return nil
}

func (h *hold) followWrite(a act, at int64, applied bool) error {
	switch {
	case applied && !a.held && !inDoubt(a.outcome):
		return errors.New("a write that was refused took effect")
	case applied:
		return h.noteHeld(write, at)
	case a.held:
		return errors.New("a write that was acknowledged is lost")
	case a.outcome == history.Done:
		h.over = true
	}
	return nil
}

// noteHeld follows an act that needed the lease, and took effect.
func (h *hold) noteHeld(v verb, at int64) error {
	switch {
	case h.over:
		return fmt.Errorf("a %s took effect at %d, after a release or a reply that it was stale", v, at)
	case at < h.lastHeld || at > h.most:
		return fmt.Errorf("a %s took effect at %d, outside the lease, whose deadline was %d", v, at, h.least)
	}
	h.lastHeld, h.free = at, max(h.free, at)
	return nil
}

func (t *tenure) count(counts Counts) {
	counts[granted]++
	if t.waited {
		counts[grantedAfterWait]++
	}
	if t.resent {
		counts[grantedOnResend]++
	}
	for _, a := range t.acts {
		switch {
		case a.outcome != history.Done:
		case a.verb == write && a.held:
			counts[fencedWrite]++
		case a.verb == write:
			counts[a.form.foundStale()]++
		case a.verb == renew && a.held:
			counts[leaseRenewed]++
		case a.verb == release && a.holder > t.token:
			counts[overtaken]++
		}
	}
}
