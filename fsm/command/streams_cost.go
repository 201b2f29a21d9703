package command

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// The costs of streams.
var (
	byDropping = &Cost{OnKey: removing(keyspace.SeekWork, anyNumber)}
	// byEntries is for a command that answers with entries, or describes a stream.
	byEntries = &Cost{OnKey: func(args Args, key *KeyState) Work { return onEntries(key, countOption(args)) }}
	// XCLAIM may name one entry many times, and XAUTOCLAIM looks at ten for each that it takes.
	byClaiming     = &Cost{OnKey: func(args Args, key *KeyState) Work { return entryWork(key).Times(len(args)) }}
	byAutoClaiming = &Cost{OnKey: func(args Args, key *KeyState) Work {
		return onEntries(key, autoClaimLooks*min(countOption(args), key.Elements))
	}}
	byDescribing = &Cost{OnKey: func(_ Args, key *KeyState) Work { return 2 * onEntries(key, math.MaxInt) }}
)

// The costs of the commands whose work can grow with a stream's groups, or with all its pending entries.
var (
	// byAddingGroup is byArgs, but the calls that follow cannot rely on the number of groups that the entry began with.
	byAddingGroup = &Cost{Resizes: true}

	byAddAndTrim = &Cost{OnKey: trimmingWithRule, only: addTrims}
	byStreamTrim = &Cost{OnKey: trimmingWithRule}

	byDeletingEntries = &Cost{OnKey: func(args Args, key *KeyState) Work { return onReferences(key, len(args)) }, only: namesVisitingRule}
	byGroupReading    = &Cost{OnKey: groupReading}
)

func trimmingStream(_ Args, key *KeyState) Work {
	return keyspace.StepWork.Times(min(key.Elements, blockEntries)) + key.remove(math.MaxInt, popWork)
}

// entryWork is the work of finding a stream's entry, handing it to a consumer, and answering with it.
func entryWork(key *KeyState) Work { return 4*keyspace.EditWork + keyspace.StepWork.Times(key.Widest) }

func onEntries(key *KeyState, count int) Work { return entryWork(key).Times(min(count, key.Elements)) }

// addTrims reports whether an XADD has the option MAXLEN or MINID.
func addTrims(args Args) bool {
	if args[1] == "*" {
		return false
	}
	a, _ := parseXaddOptions(args[1:], true, true)
	return a.strategy != ""
}

// namesVisitingRule reports whether any argument after the key reads DELREF or ACKED.
func namesVisitingRule(args Args) bool {
	return slices.ContainsFunc(args[1:], func(arg string) bool {
		return len(arg) <= len(deleteReferences) && referenceRule(Keyword(arg)).visitsGroups()
	})
}

// onReferences is the work of finding count IDs in every group, and of releasing them.
func onReferences(key *KeyState, count int) Work {
	return 3*keyspace.SeekWork.Times(key.Groups) + 2*keyspace.EditWork.Times(min(key.Groups*count, key.Elements))
}

func trimmingWithRule(args Args, key *KeyState) Work {
	if !namesVisitingRule(args) {
		return trimmingStream(args, key)
	}
	runs := Work(bits.Len(uint(key.Elements))) // of oldestAcknowledged
	return 2*keyspace.EditWork.Times(key.Elements) + runs*onReferences(key, 0) + onReferences(key, key.Elements)
}

// groupReading allows for CLAIM, which passes over the pending entries that were deleted, whatever the COUNT.
func groupReading(args Args, key *KeyState) Work {
	work := byEntries.OnKey(args, key)
	if slices.ContainsFunc(args, func(arg string) bool { return Keyword(arg) == "CLAIM" }) {
		work += 2 * keyspace.SeekWork.Times(key.Elements)
	}
	return work
}
