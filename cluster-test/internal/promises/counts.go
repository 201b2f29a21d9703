package promises

import (
	"maps"
	"slices"
)

// A Feat is something in a history that gave a check the chance to fail.
type Feat string

const (
	granted          Feat = "lease granted"
	grantedAfterWait Feat = "lease granted after a wait"
	grantedOnResend  Feat = "lease granted to a resent ACQUIRE"
	leaseRenewed     Feat = "lease renewed"
	fencedWrite      Feat = "fenced write applied"
	overtaken        Feat = "holder stalled until another held"

	resentAfterRefusal Feat = "ONCE resent after CLUSTERDOWN"
	resentAfterLoss    Feat = "ONCE resent after a broken connection"
	// ResentAfterUncertain has no minimum, because it takes real processes minutes to get there for certain.
	ResentAfterUncertain Feat = "ONCE resent after UNCERTAIN"
	fellBackToEval       Feat = "ONCE fell back to EVAL"

	keptByGet     Feat = "session kept alive by GET"
	keptByHGetAll Feat = "session kept alive by HGETALL"
	endedIdle     Feat = "session ended idle while polled"
	endedInUse    Feat = "session ended at its lifetime"
	endedWritten  Feat = "overwritten session ended at its lifetime"
)

// A form is what a guard, FENCED or ONCE, governs.
type form string

const (
	plain    form = "command"
	scripted form = "script"
	multi    form = "MULTI"
)

var forms = []form{plain, scripted, multi}

func (f form) foundStale() Feat { return Feat("stale fenced " + f) }
func (f form) repeated() Feat   { return Feat("ONCE " + f + " repeated") }

var minimums = Counts{
	granted: 50, grantedAfterWait: 5, leaseRenewed: 5, fencedWrite: 50, overtaken: 3,
	plain.foundStale(): 3, scripted.foundStale(): 3, multi.foundStale(): 3,

	plain.repeated(): 10, scripted.repeated(): 10, multi.repeated(): 10,
	resentAfterRefusal: 1, resentAfterLoss: 1, fellBackToEval: 3,

	keptByGet: 2, keptByHGetAll: 2, endedIdle: 3, endedInUse: 3, endedWritten: 1,
}

// Counts says how often each feat occurred.
type Counts map[Feat]int

// Add adds other counts to these.
func (c Counts) Add(other Counts) {
	for feat, count := range other {
		c[feat] += count
	}
}

// Missing lists the feats that have yet to occur often enough.
func (c Counts) Missing() (names []string) {
	for _, feat := range slices.Sorted(maps.Keys(minimums)) {
		if c[feat] < minimums[feat] {
			names = append(names, string(feat))
		}
	}
	return names
}
