package raftnode

import (
	"slices"
	"time"
)

const (
	// writesPerElection is the time that a candidate allows for its votes, in writes to disk. It
	// stores its term, and then a voter stores that and its vote. The rest keeps rivals apart.
	writesPerElection = 6
	// slowDiskFactor is how many times slower than another voter's a leader's disk may be.
	slowDiskFactor = 4
)

// writeTime is how long this node's disk takes for a small write, or has taken for the one under way.
func (n *Node) writeTime() time.Duration { return max(n.store.WriteTime(), n.store.Stalled()) }

// electionTime is how long an election may take on the disks that it needs: this node's own, and
// those of the quickest majority. On most disks that is within the election timeout.
func (n *Node) electionTime(members roll) time.Duration {
	slowest := n.store.WriteTime()
	voters := members.voters()
	var others []time.Duration
	for _, m := range voters {
		if h := n.members.health(m.ID); h.reachable {
			others = append(others, h.report.WriteTime)
		}
	}
	slices.Sort(others)
	for _, took := range others[:min(len(others), len(voters)/2)] {
		slowest = max(slowest, took)
	}
	return max(n.cfg.ElectionTimeout, writesPerElection*min(slowest, stalledDisk))
}

// paceElections makes this node wait for its votes as long as the disks need, and for the end of
// a hand-over too. Otherwise each election would be given up for the next before its votes were stored.
// How soon a silent leader is noticed does not change.
func (n *Node) paceElections(members roll) {
	r := n.raft.Load()
	if cfg, wanted := r.ReloadableConfig(), n.electionTime(members); cfg.ElectionTimeout != wanted {
		cfg.ElectionTimeout = wanted
		_ = r.ReloadConfig(cfg) // it refuses only a timeout below the configured one
	}
}

// isFarSlower reports whether a disk is slow enough to matter, and another is much quicker.
// A time of 0 is unknown.
func (n *Node) isFarSlower(disk, other time.Duration) bool {
	return other > 0 && disk >= n.cfg.ElectionTimeout && disk >= slowDiskFactor*other
}
