package command

import (
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Uses reports whether the command counts as a use of its keys, for eviction, if its client has that setting.
func (s *Spec) Uses(touch Touch) bool {
	return !s.Is(Inspects) && (touch != TouchNone || s.Is(IgnoresNoTouch))
}

const (
	adjusting = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

	errNoIdleTime  replyError = "ERR An LFU maxmemory policy is selected, idle time not tracked." + adjusting
	errNoFrequency replyError = "ERR An LFU maxmemory policy is not selected, access frequency not tracked." + adjusting
	errNoUses      replyError = "ERR Tenure does not record when or how often a key is accessed"
	errStoredUse   replyError = "ERR ONCE cannot store a key's idle time or frequency, as each node has its own"
)

// onUse serves a subcommand of OBJECT that reads the record of a key's use.
func onUse(describe func(*Tx, eviction.Use) reply.Value) handler {
	return func(tx *Tx, args Args) reply.Value {
		use, exists := tx.LastUse(args[1])
		switch {
		case !exists:
			return reply.Null()
		case tx.StoresReply && !tx.ClusterVersion.Has(versions.Eviction):
			return reply.Err(errNoUses)
		case tx.StoresReply:
			return reply.Err(errStoredUse)
		}
		return describe(tx, use)
	}
}

func countsFrequency(tx *Tx) bool {
	return tx.Shared.Memory.Policy.Order() == eviction.LeastFrequentlyUsed
}

func objectIdleTime(tx *Tx, use eviction.Use) reply.Value {
	if countsFrequency(tx) {
		return reply.Err(errNoIdleTime)
	}
	return reply.Int(use.Idle(tx.Now()) / 1000)
}

func objectFrequency(tx *Tx, use eviction.Use) reply.Value {
	if !countsFrequency(tx) {
		return reply.Err(errNoFrequency)
	}
	return reply.Int(int(tx.Shared.Memory.Frequency(use, tx.Now())))
}
