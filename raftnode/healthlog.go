package raftnode

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm"
)

// waitingGrace is how long a node may be unable to serve before it logs why. An ordinary start or election
// takes less.
const waitingGrace = 2 * time.Second

// A healthLog logs what needs an operator's attention. It remembers what it has logged, so that it
// does not repeat itself at every look.
type healthLog struct {
	logger *slog.Logger
	memory memoryLog
	// quietUntil is when a new cluster should have been founded.
	quietUntil time.Time

	strays       []string
	clock        ClockState
	waiting      string
	waitingSince time.Time
	pastHold     bool
	differences  map[string][]string // the values of each setting

	feedFull, feedUnfit, foreign everyMinute
}

// everyMinute limits a message to once a minute. It is the time of the latest.
type everyMinute time.Time

func (last *everyMinute) isDue() bool {
	due := time.Since(time.Time(*last)) >= time.Minute
	if due {
		*last = everyMinute(time.Now())
	}
	return due
}

func newHealthLog(cfg Config, firstBoot bool) *healthLog {
	h := &healthLog{logger: cfg.Logger, memory: newMemoryLog(cfg), differences: map[string][]string{}}
	if firstBoot {
		h.quietUntil = time.Now().Add(cfg.FoundingDelay + waitingGrace)
	}
	return h
}

func (h *healthLog) log(status Status, progress fsm.Progress, stats fsm.Stats) {
	h.logClocks(status)
	h.logFeeds(stats)
	h.memory.log(progress)
	// This one is repeated because nothing else may show that the data has split.
	if len(status.Foreign) > 0 && h.foreign.isDue() {
		for _, node := range status.Foreign {
			h.logger.Error(node.String()+". Both may be taking writes: see \"Two clusters\" in docs/operations.md", "cluster", status.ClusterID)
		}
	}
	if status.HoldVersion != 0 && status.ClusterVersion > status.HoldVersion && !h.pastHold {
		h.pastHold = true
		h.logger.Warn("the cluster is past --hold-version, and cannot go back to a release that has only that version",
			"hold_version", status.HoldVersion, "cluster_version", status.ClusterVersion)
	}
	h.logDifferences(status.Differences)
	h.logWaiting(status)
}

func (h *healthLog) logFeeds(stats fsm.Stats) {
	if stats.UnfitExpiries > 0 && h.feedUnfit.isDue() {
		h.logger.Warn("the key of an expiry feed holds another type, or a stream that has used up its IDs, so its expiries are held. Delete that key",
			"feed", stats.UnfitFeed, "held", stats.UnfitExpiries)
	}
	// A feed whose workers barely keep up fills often.
	forRoom := stats.HeldExpiries - stats.UnfitExpiries
	if forRoom > 0 && h.feedFull.isDue() {
		h.logger.Warn("an expiry feed is full, and its expiries are held. Its workers must delete the entries that they have handled, by XACKDEL, XDEL or XTRIM",
			"held", forRoom)
	}
}

func (h *healthLog) logClocks(status Status) {
	for _, m := range status.Members {
		strays, strayed := slices.Contains(status.StrayClocks, m.Name), slices.Contains(h.strays, m.Name)
		switch {
		case strays && !strayed:
			h.logger.Warn("a wall clock strays from the cluster's, and is ignored. Check that node's time service",
				"stray", m.Name, "offset", m.ClockOffset.Round(time.Millisecond))
		case strayed && !strays && m.Reachable:
			h.logger.Info("a wall clock agrees with the cluster's again", "member", m.Name)
		}
	}
	if status.Clock == ClockAhead && h.clock != ClockAhead {
		h.logger.Warn("cluster time is far ahead of most wall clocks. TTLs run true, but absolute times are off. " +
			"If the wall clocks are right, run `tenure clock rewind`")
	}
	h.strays, h.clock = status.StrayClocks, status.Clock
}

// logDifferences names each difference once, and again if its values change.
func (h *healthLog) logDifferences(differences []SettingDifference) {
	for _, d := range differences {
		values := slices.Compact(slices.Sorted(maps.Values(d.Values)))
		if !slices.Equal(h.differences[d.Setting], values) {
			h.differences[d.Setting] = values
			h.logger.Warn("the members should have the same settings, but " + d.String())
		}
	}
}

func (h *healthLog) logWaiting(status Status) {
	switch {
	case status.Ready:
		h.waiting, h.waitingSince = "", time.Time{}
	case h.waitingSince.IsZero():
		h.waitingSince = time.Now()
	case status.Waiting != h.waiting && time.Since(h.waitingSince) > waitingGrace && time.Now().After(h.quietUntil):
		h.waiting, h.waitingSince = status.Waiting, time.Now()
		h.logger.Warn("not serving: " + status.Waiting)
	}
}
