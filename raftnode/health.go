package raftnode

import (
	"maps"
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
	memoryFullAt time.Time
	foreignAt    time.Time
	differences  map[string][]string // the values of each setting
}

func (n *Node) checkHealth(logged *healthLog) {
	n.measureDisk()
	n.recount() // so that Stats has a recent count, should a long apply follow
	status := n.Status()
	n.logClocks(logged, status)
	n.logFullFeed(logged)
	n.logFullMemory(logged)
	n.logForeignNodes(logged, status.Foreign)
	n.logDifferences(logged, status.Differences)
	switch {
	case status.Ready:
		logged.waiting, logged.waitingSince = "", time.Time{}
	case logged.waitingSince.IsZero():
		logged.waitingSince = time.Now()
	case n.store.Identity().Boot == 1 && time.Since(n.listeningSince) < n.cfg.FoundingDelay+waitingGrace:
		// A new cluster takes that long.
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

// logFullMemory warns once a minute at most, as data that is near the limit crosses it often.
func (n *Node) logFullMemory(logged *healthLog) {
	bytes := n.applied.load().Bytes
	if n.cfg.MaxMemory > 0 && bytes > n.cfg.MaxMemory && time.Since(logged.memoryFullAt) > time.Minute {
		logged.memoryFullAt = time.Now()
		n.log.Warn("the data has reached --maxmemory: while this node leads, writes that could grow it get OOM",
			"data_bytes", bytes, "maxmemory_bytes", n.cfg.MaxMemory)
	}
}

// logForeignNodes repeats itself every minute, as nothing else may show that the data has split.
func (n *Node) logForeignNodes(logged *healthLog, nodes []ForeignNode) {
	if len(nodes) == 0 || time.Since(logged.foreignAt) < time.Minute {
		return
	}
	logged.foreignAt = time.Now()
	for _, node := range nodes {
		n.log.Error(node.String()+". Both may be taking writes: see \"Two clusters\" in docs/operations.md", "cluster", n.store.Identity().Cluster)
	}
}

// logDifferences names each once, and again if the values change. A member that is away changes nothing.
func (n *Node) logDifferences(logged *healthLog, differences []SettingDifference) {
	for _, d := range differences {
		values := slices.Compact(slices.Sorted(maps.Values(d.Values)))
		if !slices.Equal(logged.differences[d.Setting], values) {
			logged.differences[d.Setting] = values
			n.log.Warn("the members should have the same settings, but " + d.String())
		}
	}
}
