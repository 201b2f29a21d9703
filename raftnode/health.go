package raftnode

import (
	"slices"
	"time"
)

// waitingGrace is how long a node may be unable to serve before it says why. An
// ordinary start or election takes less.
const waitingGrace = 2 * time.Second

// healthLog is what has been logged about the node's health, so that only changes are.
type healthLog struct {
	strays       []string
	clock        ClockState
	waiting      string
	waitingSince time.Time
	feedFullAt   time.Time
}

func (n *Node) checkHealth(logged *healthLog) {
	if free, err := n.store.FreeSpace(); err == nil {
		if low := free < n.cfg.MinFreeDisk; n.lowDisk.Swap(low) != low && low {
			n.log.Warn("the disk is nearly full: this node will not take writes as leader. Free some space",
				"dir", n.cfg.Dir, "free_bytes", free)
		}
	}
	n.recount() // so that Stats has a recent count, should a long apply follow
	status := n.Status()
	n.logClocks(logged, status)
	n.logFullFeed(logged)
	switch {
	case status.Ready:
		logged.waiting, logged.waitingSince = "", time.Time{}
	case logged.waitingSince.IsZero():
		logged.waitingSince = time.Now()
	case status.Waiting != logged.waiting && time.Since(logged.waitingSince) > waitingGrace:
		logged.waiting, logged.waitingSince = status.Waiting, time.Now()
		n.log.Warn("not serving: " + status.Waiting)
	}
}

func (n *Node) logClocks(logged *healthLog, status Status) {
	for _, m := range status.Members {
		switch is, was := slices.Contains(status.StrayClocks, m.Name), slices.Contains(logged.strays, m.Name); {
		case is && !was:
			n.log.Warn("a wall clock strays from the cluster's, and is ignored. Check that node's time service",
				"stray", m.Name, "offset", m.ClockOffset.Round(time.Millisecond))
		case was && !is && m.Reachable:
			n.log.Info("a wall clock agrees with the cluster's again", "member", m.Name)
		}
	}
	if status.Clock == ClockAhead && logged.clock != ClockAhead {
		n.log.Warn("cluster time is far ahead of most wall clocks. TTLs run true, but absolute times are off. " +
			"If the wall clocks are right, run `tenure clock rewind`")
	}
	logged.strays, logged.clock = status.StrayClocks, status.Clock
}

// logFullFeed warns once a minute at most, as a feed whose workers barely keep up fills often.
func (n *Node) logFullFeed(logged *healthLog) {
	if held := n.applied.load().Held; held > 0 && time.Since(logged.feedFullAt) > time.Minute {
		logged.feedFullAt = time.Now()
		n.log.Warn("an expiry feed is full, and its expiries are held. Its workers must delete the entries that they have handled, by XDEL or XTRIM",
			"held", held)
	}
}
