package target

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/topology"
)

// A Cluster is the target. Any goroutine may use it.
type Cluster struct {
	// The first shard decides for all: the mode begins and ends there first, and a request to cut over is posted there.
	shards []*shard
	found  topology.Cluster
}

// IsSharded reports whether the cluster has shards, if only one.
func (c *Cluster) IsSharded() bool { return c.found.IsSharded() }

// CheckStill fails if slots were moving when the cluster was examined.
func (c *Cluster) CheckStill() error { return c.found.CheckStill() }

// SlotsWarning names the shards that will get no key, or is empty.
func (c *Cluster) SlotsWarning() string { return c.found.SlotsWarning() }

// HasID reports whether the raft_cluster_id of the cluster, or of one of its shards, matches.
func (c *Cluster) HasID(matches func(id string) bool) bool {
	return slices.ContainsFunc(c.shards, func(s *shard) bool { return matches(s.id) })
}

// UnitLimits returns the limits on one unit.
func (c *Cluster) UnitLimits() command.Limits {
	lowest := c.shards[0].limits
	for _, s := range c.shards[1:] {
		lowest = lowest.lowest(s.limits)
	}
	return lowest.ofUnit()
}

// Outage returns the latest failure of a [Control] to reach a shard, or nil if that has answered since.
func (c *Cluster) Outage() error {
	for _, s := range c.shards {
		if err := s.outage.Load(); err != nil {
			return err
		}
	}
	return nil
}
