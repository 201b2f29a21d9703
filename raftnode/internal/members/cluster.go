package members

import (
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Health is what the latest poll of a member showed.
type Health struct {
	Reachable bool
	// Report is the member's latest answer, even if it is no longer reachable.
	Report wire.Report
	// Other is the node that answered in the member's place, at OtherAddr. It is zero if none did.
	Other     peer.Greeting
	OtherAddr string
}

// A Cluster is what one node knows about the members at one moment. It must not be changed.
type Cluster struct {
	Self    peer.ID
	Members Configuration
	// Health has no item for Self, which therefore reads as unreachable.
	Health map[peer.ID]Health
	// ElectionTimeout is the configured one.
	ElectionTimeout time.Duration
}

// Unreachable returns the other members that did not answer their latest poll.
func (c Cluster) Unreachable() Configuration {
	return c.Members.Where(func(m Member) bool { return m.ID != c.Self && !c.Health[m.ID].Reachable })
}

// SupportedVersion returns the highest cluster version that every member is known to support,
// or 0 if one is unreachable.
func (c Cluster) SupportedVersion() versions.Version {
	if len(c.Unreachable()) > 0 {
		return 0
	}
	version := command.LatestVersion()
	for _, m := range c.Members {
		if m.ID != c.Self {
			version = min(version, c.Health[m.ID].Report.Version)
		}
	}
	return version
}

// LeaderReport returns the report of the reachable member that leads the latest term, if any does.
func (c Cluster) LeaderReport() (latest wire.Report) {
	for _, h := range c.Health {
		if h.Reachable && h.Report.Leads > latest.Leads {
			latest = h.Report
		}
	}
	return latest
}

// Successor picks the voter that is best placed to take over from this node. Of those whose disks
// are not slow, that is the one that has applied the most.
func (c Cluster) Successor() (best Member, ok bool) {
	var bestReport wire.Report
	for _, m := range c.Members.Voters() {
		h := c.Health[m.ID]
		if !h.Reachable || h.Report.Unfit || c.IsFarSlower(h.Report.WriteTime, bestReport.WriteTime) {
			continue
		}
		if h.Report.Applied >= bestReport.Applied || c.IsFarSlower(bestReport.WriteTime, h.Report.WriteTime) {
			best, bestReport, ok = m, h.Report, true
		}
	}
	return best, ok
}

const (
	// StalledDisk is how long one append may take before a leader stops sending heartbeats, so
	// that the others elect a new one.
	StalledDisk = 3 * time.Second
	// writesPerElection is the time that a candidate allows for its votes, in writes to disk. The
	// candidate stores its term, and each voter then stores the term and its vote. The other
	// three keep rival candidates apart.
	writesPerElection = 6
	// slowDiskFactor is how many times slower than another voter's a leader's disk may be.
	slowDiskFactor = 4
)

// IsFarSlower compares the write times of two disks, of which 0 is unknown. It reports whether the
// first is slow enough to matter, and the second is much quicker.
func (c Cluster) IsFarSlower(disk, other time.Duration) bool {
	return other > 0 && disk >= c.ElectionTimeout && disk >= slowDiskFactor*other
}

// ElectionTime is how long an election may take on the disks that it needs: this node's own, and
// those of the quickest majority. On most disks that is just the election timeout.
func (c Cluster) ElectionTime(ownWriteTime time.Duration) time.Duration {
	voters := c.Members.Voters()
	var others []time.Duration
	for _, m := range voters {
		if h := c.Health[m.ID]; h.Reachable {
			others = append(others, h.Report.WriteTime)
		}
	}
	slices.Sort(others)
	needed := others[:min(len(others), len(voters)/2)]
	slowest := slices.Max(append(needed, ownWriteTime))
	return max(c.ElectionTimeout, writesPerElection*min(slowest, StalledDisk))
}
