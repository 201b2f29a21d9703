package executor

import (
	"errors"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A call can be stopped in the middle where that leaves no trace: in a read, and in a rehearsal.
// An entry that is being applied is never stopped. Stopping is a panic, so that no handler needs
// code for it.

// Why a call was stopped, besides [keyspace.ErrLong], [keyspace.ErrUnsettled] and [ErrRenewalDue].
var (
	ErrBacklog = errors.New("the call would have to feed a backlog of expiries")
	ErrReplies = errors.New("the transaction's replies take more memory than they may")
)

// A Quota is the work that a call may take.
type Quota struct {
	// Work leaves out feeding. In a rehearsal it also leaves out light calls, and scripts, which
	// have limits of their own.
	Work    keyspace.Work
	Feeding keyspace.Work
	// Cancelled, unless it is nil, returns why the call is no longer wanted, or nil.
	Cancelled func() error
}

// An activeQuota is the quota of the running call.
type activeQuota struct {
	Quota          // as the readings of the meter at which the call is stopped
	unmetered bool // the running command's work does not count
	allowsOOM bool // the running function has the flag allow-oom
}

// A stop is the value of the panic that stops a call.
type stop struct{ why error }

// RunWithin is Run, but stops the call when it passes a quota, and says why. A write may then
// be half done, so the state is of no further use.
func (x *Executor) RunWithin(call command.Call, seed uint64, q Quota) (value reply.Value, stopped error) {
	x.quota = activeQuota{Quota: Quota{x.Meter.Spent + q.Work, x.Meter.Feeding + q.Feeding, q.Cancelled}}
	x.Supervise(x)
	defer catchStop(&stopped)
	value = x.Run(call, seed)
	if x.Unsettled() {
		return reply.Value{}, keyspace.ErrUnsettled
	}
	return value, nil
}

// CheckMeter implements [keyspace.Supervisor].
func (x *Executor) CheckMeter() {
	switch {
	case x.Unsettled():
		x.stop(keyspace.ErrUnsettled)
	case x.Meter.Feeding > x.quota.Feeding:
		x.stop(ErrBacklog)
	case x.Meter.Spent > x.quota.Work && !x.quota.unmetered:
		x.stop(keyspace.ErrLong)
	case x.quota.Cancelled != nil:
		if err := x.quota.Cancelled(); err != nil {
			x.stop(err)
		}
	}
}

func (x *Executor) stop(why error) {
	x.Supervise(nil) // deferred functions go on counting work
	panic(stop{why})
}

// catchStop is to be deferred. It ends the panic of a stop, and no other.
func catchStop(why *error) {
	switch caught := recover().(type) {
	case nil:
	case stop:
		*why = caught.why
	default:
		panic(caught)
	}
}

// runUnmetered runs a call of a rehearsal without counting its work.
func (x *Executor) runUnmetered(call command.Call, seed uint64) reply.Value {
	spent, unmetered := x.Meter.Spent, x.quota.unmetered
	x.quota.unmetered = true
	value := x.runChecked(call, seed)
	x.Meter.Spent, x.quota.unmetered = spent, unmetered
	return value
}
