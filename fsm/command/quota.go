package command

import (
	"errors"
	"math"

	"github.com/tenuredb/tenure/fsm/reply"
)

// A call can be stopped in the middle, where that leaves no trace: in a read, and in a
// rehearsal. An entry that is being applied is never stopped.

// Why a call was stopped.
var (
	ErrLong      = errors.New("the call takes more work than it may")
	ErrBacklog   = errors.New("the call would have to feed a backlog of expiries")
	ErrUnsettled = errors.New("the call depends on a deadline that state time has not reached")
	ErrReplies   = errors.New("the transaction's replies take more memory than they may")
)

// A Quota is the work that a call may take.
type Quota struct {
	// Work leaves out feeding. In a rehearsal it also leaves out scripts, which have limits of
	// their own, and calls that are light.
	Work    Work
	Feeding Work
	// Cancelled, unless it is nil, returns why the call is no longer wanted, or nil.
	Cancelled func() error
}

// Unlimited is more work than any call takes.
const Unlimited Work = math.MaxInt64 / 2

// A stop is what a transaction panics with to stop a call.
type stop struct{ why error }

// supervision is the state of a call that may be stopped.
type supervision struct {
	until  Quota // with readings of the meter
	exempt bool  // the running command's work does not count
}

// RunWithin is Run, but stops the call when it passes a quota, and says why. A write may then
// be half done, so the state is of no further use.
func (tx *Tx) RunWithin(call Call, seed uint64, q Quota) (value reply.Value, stopped error) {
	tx.supervision = supervision{until: Quota{tx.Meter.Spent + q.Work, tx.Meter.Feeding + q.Feeding, q.Cancelled}}
	tx.Supervise(tx)
	defer catchStop(&stopped)
	value = tx.Run(call, seed)
	if tx.Unsettled() {
		return reply.Value{}, ErrUnsettled
	}
	return value, nil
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

// CheckMeter implements [keyspace.Supervisor].
func (tx *Tx) CheckMeter() {
	s := &tx.supervision
	switch {
	case tx.Unsettled():
		tx.stop(ErrUnsettled)
	case tx.Meter.Feeding > s.until.Feeding:
		tx.stop(ErrBacklog)
	case tx.Meter.Spent > s.until.Work && !s.exempt:
		tx.stop(ErrLong)
	case s.until.Cancelled != nil:
		tx.stopIf(s.until.Cancelled())
	}
}

func (tx *Tx) stopIf(why error) {
	if why != nil {
		tx.stop(why)
	}
}

func (tx *Tx) stop(why error) {
	tx.Supervise(nil) // deferred functions go on counting work
	panic(stop{why})
}

// runExempt runs a call of a rehearsal without counting its work.
func (tx *Tx) runExempt(call Call) reply.Value {
	spent, exempt := tx.Meter.Spent, tx.supervision.exempt
	tx.supervision.exempt = true
	value := tx.runAllowed(call)
	tx.Meter.Spent, tx.supervision.exempt = spent, exempt
	return value
}
