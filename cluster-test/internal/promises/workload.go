package promises

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// Besides those of history, a step has these outcomes. In each it changed nothing.
const (
	Unsent history.Outcome = "unsent" // the node was down, or an earlier command failed
	Taken  history.Outcome = "taken"  // the lease had another holder
)

// A Client is a connection to one node, which comes and goes.
type Client struct {
	Node   string
	Random *rand.Rand
	// Call sends one command, or those from MULTI to EXEC, and never resends. If that is Done, it returns the last
	// reply. It fails on an error reply that no fault explains, unless that is [Expected].
	Call func(commands ...[]string) (reply.Value, history.Outcome, error)
}

// Expected reports whether a reply is one of the errors that the workloads provoke.
func Expected(v reply.Value) bool { return v.Code() == stale || v.Code() == noScript }

// A Role is what one client of each node does, over and over. A step fails on a reply that it must never get.
type Role struct {
	Name string
	Step func(Client) (history.Outcome, error)
}

// A Workload is clients that share some keys for one round, and the check of what they saw.
type Workload interface {
	Roles() []Role
	// LastRead is read as one transaction, once the clients have stopped. Spaces separate a line's arguments.
	LastRead() []string
	// Check judges the history, given the replies to LastRead.
	Check(replies []reply.Value) (Counts, error)
	// Keys returns the keys that the clients may have written.
	Keys() []string
}

// A Run is what the rounds on one cluster share. The zero Run is ready for use.
type Run struct {
	// LongLease, unless it is 0, replaces the longest lease that a holder takes. It must be several round trips long, or
	// nearly every fenced write would come too late.
	LongLease time.Duration

	now   highWater // the latest time of a log entry that a client knows of
	token highWater // the highest that a client has been given
}

// Round returns new workloads, with keys that have the prefix in their names.
func (r *Run) Round(prefix string) []Workload {
	return []Workload{newLocks(r, prefix), newRequests(prefix), newSessions(r, prefix)}
}

// timed runs commands in a transaction. If that is Done, it returns their replies and the cluster time at which they ran.
func (r *Run) timed(c Client, commands ...[]string) (replies []reply.Value, now int64, outcome history.Outcome, err error) {
	v, outcome, err := c.Call(transaction(append(commands, words("TIME"))...)...)
	if outcome != history.Done || err != nil {
		return nil, 0, outcome, err
	}
	if len(v.Items) != len(commands)+1 || hasError(v) {
		return nil, 0, outcome, unexpected(commands, v)
	}
	clock := v.Items[len(commands)].Items
	now = leadingNumber(clock[0].Text)*1000 + leadingNumber(clock[1].Text)/1000
	r.now.raise(now)
	return v.Items[:len(commands)], now, outcome, nil
}

// A highWater is a number that only rises.
type highWater struct{ atomic.Int64 }

func (h *highWater) raise(to int64) {
	for old := h.Load(); old < to && !h.CompareAndSwap(old, to); {
		old = h.Load()
	}
}
