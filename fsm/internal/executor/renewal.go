package executor

import (
	"errors"

	"github.com/tenuredb/tenure/fsm/command"
)

// ErrRenewalDue stops a read outside the log, if it must first renew a key.
var ErrRenewalDue = errors.New("the read must go through the log, to renew a key")

// renew renews the keys of a call that has passed its checks, as far as that is due. It does so whatever
// the call answers, because most nodes do not run a read. It deletes nothing, and leaves writes turned off.
func (x *Executor) renew(call command.Call) {
	if !x.mayRenew(call) {
		return
	}
	x.AllowWrites(false)
	keys := call.Spec.KeysIn(call.Args)
	for _, key := range keys {
		timers, due := x.Renewal(key)
		if !due {
			continue
		}
		if !x.IsWritable() {
			x.stop(ErrRenewalDue)
		}
		x.tally.renewals++
		x.AllowWrites(true)
		x.SetTimers(key, timers)
		x.AllowWrites(false)
	}
}

func (x *Executor) mayRenew(call command.Call) bool {
	return x.MayRenew() && !x.SkipRenewals && call.Renews(x.TouchMode)
}

// skipRead does all that a read in the log does to the state.
func (x *Executor) skipRead(call command.Call) {
	if x.mayRenew(call) && x.check(call) == nil {
		x.renew(call)
	}
}
