package raftnode

import (
	"log/slog"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/versions"
)

// fullGrace is how long the data may be past maxmemory, with nothing evicted, before a policy that evicts is taken to be stuck.
const fullGrace = 2 * time.Second

// A memoryLog is the part of the [healthLog] that is about maxmemory.
type memoryLog struct {
	logger *slog.Logger
	own    eviction.Flags
	logged eviction.Flags // the latest limit in the log, where the node's own flags come first

	evicted   uint64
	fullSince time.Time // when the data was last within maxmemory, or a key was evicted
	full      everyMinute
}

func newMemoryLog(cfg Config) memoryLog {
	own := eviction.Flags{MaxMemory: cfg.MaxMemory, Policy: cfg.MaxMemoryPolicy}
	return memoryLog{logger: cfg.Logger, own: own, logged: own, fullSince: time.Now()}
}

func (m *memoryLog) log(progress fsm.Progress) {
	settings := progress.MemorySettings(m.own.MaxMemory)
	limit := eviction.Flags{MaxMemory: settings.MaxMemory, Policy: settings.Policy}
	if limit != m.logged && progress.ClusterVersion.Has(versions.Eviction) {
		m.logged = limit
		m.logger.Info("maxmemory or its policy has changed for the cluster", "maxmemory_bytes", limit.MaxMemory, "policy", limit.Policy.String(),
			"overrides_leader_flags", limit != progress.LeaderFlags)
	}
	full := limit.MaxMemory > 0 && progress.Bytes > limit.MaxMemory
	if !full || progress.Evicted != m.evicted {
		m.evicted, m.fullSince = progress.Evicted, time.Now()
	}
	stuck := !settings.Evicts() || time.Since(m.fullSince) >= fullGrace
	// Data near the limit crosses it often.
	if full && stuck && m.full.isDue() {
		m.logger.Warn("the data has reached maxmemory, and nothing can be evicted: writes that could grow it get OOM",
			"data_bytes", progress.Bytes, "maxmemory_bytes", limit.MaxMemory, "policy", limit.Policy.String())
	}
}
