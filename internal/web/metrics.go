package web

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// Metrics is the prometheus.Collector of one node. It reads the node's state at each scrape.
// No label's value comes from a client, so clients cannot add series without bound.
type Metrics struct {
	Node      *session.Node
	Server    *protocol.Server
	Durations RequestDurations
	Syncs     SyncDurations
	Version   string

	DroppedLogLines func() uint64
}

// Describe implements prometheus.Collector. It describes nothing, because the series come and go
// with members and commands.
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	s, status, stats := scrape(out), m.Node.Status(), m.Node.Stats()
	s.process(m.Version, m.DroppedLogLines())
	s.node(status)
	s.cluster(status)
	s.data(stats, m.Node.Memory())
	s.shard(m.Node.Shard(), stats, m.Node.Shards().MoveProblem())
	s.lookups(m.Node.Lookups())
	s.clients(m.Server.Usage(), m.Node.BlockedClients())
	s.replicas(m.Server.Replicas())
	s.credentials(m.Server.Credentials())
}

// A scrape receives the samples for one request to /metrics.
//
// Each help text completes a sentence that begins with the metric's name. Dashboards show one text
// at a time, so no text may lean on another.
type scrape chan<- prometheus.Metric

// A label is one dimension of a series.
type label struct{ name, value string }

func (s scrape) add(kind prometheus.ValueType, name, help string, value float64, labels ...label) {
	var names, values []string
	for _, l := range labels {
		names, values = append(names, l.name), append(values, l.value)
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("tenure_"+name, help, names, nil), kind, value, values...)
}

func (s scrape) gauge(name, help string, value float64, labels ...label) {
	s.add(prometheus.GaugeValue, name, help, value, labels...)
}

func (s scrape) counter(name, help string, value float64, labels ...label) {
	s.add(prometheus.CounterValue, name+"_total", help, value, labels...)
}

// boolean adds a gauge that is 1 while the described condition holds.
func (s scrape) boolean(name, condition string, holds bool, labels ...label) {
	value := 0.0
	if holds {
		value = 1
	}
	s.gauge(name, "Is 1 if "+condition+", and 0 otherwise.", value, labels...)
}

func (s scrape) process(version string, droppedLogLines uint64) {
	s.gauge("build_info", "Is always 1, and has the version of Tenure as a label.", 1, label{"version", version})
	s.counter("log_lines_dropped", "Counts the log lines that were lost because standard error was full or closed.", float64(droppedLogLines))
}

func (s scrape) node(status raftnode.Status) {
	s.boolean("ready", "this node has caught up with a leader, is not held up by one log entry, and the cluster has disk space", status.Ready)
	s.boolean("leader", "this node is the Raft leader", status.Role == "leader")
	s.boolean("voter", "this node has a vote", status.Voter)
	s.boolean("disk_low", "this node's free disk space is below --min-free-disk", status.LowDisk)
	s.boolean("snapshot_failed", "this node's latest attempt to take a snapshot failed", status.Snapshot.Failed)
	s.gauge("disk_free_bytes", "Measures the free space on the data directory's disk, including free pages in the Raft log's file.", float64(status.FreeDisk))
	s.gauge("disk_size_bytes", "Measures the capacity of the data directory's disk.", float64(status.DiskSize))
	s.gauge("disk_min_free_bytes", "Is this node's --min-free-disk.", float64(status.MinFreeDisk))
	s.gauge("disk_write_seconds", "Measures how long the disk has recently taken to store a small Raft log entry.", status.WriteTime.Seconds())
	s.gauge("raft_term", "Is this node's Raft term, which rises with each election.", float64(status.Term))
	s.gauge("raft_commit_index", "Is the index of the last Raft log entry that this node knows to be committed.", float64(status.CommitIndex))
	s.gauge("raft_applied_index", "Is the index of the last Raft log entry that this node has applied.", float64(status.AppliedIndex))
	s.gauge("apply_seconds", "Measures how long this node has been applying the current Raft log entry, or is 0 between entries.", status.Applying.Seconds())
	for cause, count := range status.Elections {
		s.counter("elections", "Counts the elections in which this node has stood, by what made it stand.", float64(count), label{"cause", string(cause)})
	}
	s.counter("snapshots_taken", "Counts the snapshots that this node has taken.", float64(status.Snapshot.Count))
	s.counter("snapshots_installed", "Counts the snapshots that this node has received from a leader.", float64(status.Snapshot.Installed))
}

func (s scrape) cluster(status raftnode.Status) {
	if status.ClusterID != "" {
		s.gauge("cluster_info", "Is always 1, and has the cluster's ID as a label. All members should report the same ID.", 1, label{"cluster", status.ClusterID})
	}
	s.gauge("cluster_version", "Is the highest version of formats and commands that all members support.", float64(status.ClusterVersion))
	s.gauge("voters", "Counts the members that have a vote.", float64(status.Voters))
	s.gauge("foreign_nodes", "Counts the nodes of another cluster that answer at a member's address, or take this node for a member.", float64(len(status.Foreign)))
	s.gauge("differing_settings", "Counts the settings that should be the same on all members, but differ.", float64(len(status.Differences)))
	s.boolean("clock_agreed", "cluster time follows a majority of the members' wall clocks", status.Clock == raftnode.ClockAgreed)

	// While an erased node rejoins, two incarnations have its name. A name can have only one
	// series, so the later incarnation is reported.
	members := map[string]raftnode.MemberStatus{}
	for _, member := range status.Members {
		members[member.Name] = member
	}
	for name, member := range members {
		which := label{"member", name}
		s.boolean("member_reachable", "the member answers this node", member.Reachable, which)
		s.gauge("member_clock_offset_seconds", "Measures how far the member's wall clock is ahead of cluster time.", member.ClockOffset.Seconds(), which)
	}
}

func (s scrape) data(stats fsm.Stats, memory eviction.Settings) {
	overdue := 0
	for number, db := range stats.Databases {
		overdue += db.Overdue + db.Unswept
		if db.Keys > 0 || number == 0 {
			which := label{"db", strconv.Itoa(number)}
			s.gauge("keys", "Counts the keys in the database that have not expired.", float64(db.Keys), which)
			s.gauge("keys_with_deadline", "Counts the keys in the database that have a deadline, including expired keys that await deletion.", float64(db.Expiring), which)
		}
	}
	s.gauge("overdue_keys", "Counts the keys that have expired, or have an expired field or member, and await deletion.", float64(overdue))
	s.gauge("expiry_lag_seconds", "Measures how long the oldest expired key, field or member has awaited deletion, or is 0 if none does.", float64(stats.Lateness)/1000)
	s.boolean("import_following", "the cluster follows a source for tenure import, during which it refuses writes from clients", stats.Import.Stage != "")
	s.counter("expired_keys", "Counts the keys that have expired since the cluster was founded.", float64(stats.Expired.Keys))
	s.counter("expired_elements", "Counts the fields and members that have expired since the cluster was founded.", float64(stats.Expired.Elements))
	s.counter("evicted_keys", "Counts the keys that have been evicted for maxmemory since the cluster was founded.", float64(stats.Evicted))
	s.gauge("feed_held_expiries", "Counts the expiries that are waiting for room in a full expiry feed, or are on the way to a feed in another shard.",
		float64(stats.HeldExpiries+stats.OutboxExpiries))
	s.gauge("feed_held_bytes", "Measures the part of tenure_data_bytes taken by expiries that are waiting for room in a full expiry feed.", float64(stats.HeldBytes))
	s.gauge("data_bytes", "Measures the size of the data, which is what maxmemory limits.", float64(stats.Bytes))
	s.gauge("maxmemory_bytes", "Is the cluster's maxmemory, or 0 if there is no limit.", float64(memory.MaxMemory))
	s.boolean("maxmemory_evicts", "the cluster's maxmemory-policy evicts keys", memory.Policy != eviction.NoEviction)
}

func (s scrape) lookups(counts fsm.Lookups) {
	s.counter("keyspace_hits", "Counts the keys that the reads of this node's clients have found.", float64(counts.Hits))
	s.counter("keyspace_misses", "Counts the keys that the reads of this node's clients have not found.", float64(counts.Misses))
}

func (s scrape) clients(usage protocol.Usage, blocked int) {
	s.gauge("clients", "Counts the open client connections to this node.", float64(usage.Clients))
	s.gauge("blocked_clients", "Counts this node's clients that are waiting in a blocking command.", float64(blocked))
	s.counter("clients_accepted", "Counts the client connections that this node has accepted.", float64(usage.Accepted))
	s.counter("clients_rejected", "Counts the client connections that this node has refused because of --max-clients.", float64(usage.Rejected))
	s.counter("clients_dropped", "Counts the client connections that this node has closed because they held too much memory or read too slowly.", float64(usage.Dropped))
	s.counter("unavailable", "Counts the pipelines that this node has answered with CLUSTERDOWN or UNCERTAIN.", float64(usage.Unavailable))
	s.counter("oom_refusals", "Counts the commands, scripts and transactions of this node's clients that got OOM because of maxmemory.", float64(usage.OutOfMemory))
	for reason, count := range usage.Denials {
		s.counter("access_denied", "Counts the failed logins and the commands denied by ACL rules on this node.", float64(count), label{"reason", string(reason)})
	}
	for _, c := range usage.Commands {
		which := label{"command", c.Name}
		s.counter("commands", "Counts the commands that this node's clients have run.", float64(c.Calls), which)
		s.counter("command_errors", "Counts the commands of this node's clients that were refused or failed.", float64(c.Rejected+c.Failed), which)
	}
}

// replicas reports the worst of the Redis replicas, whose addresses would be labels that come from clients.
func (s scrape) replicas(stats protocol.ReplicaStats) {
	online, behind := 0, int64(0)
	for _, r := range stats.Replicas {
		if r.IsOnline() {
			online++
		}
		behind = max(behind, r.Offset-r.Acked)
	}
	s.gauge("redis_replicas", "Counts the Redis replicas that are attached to this node, online or not.", float64(len(stats.Replicas)))
	s.gauge("redis_replicas_online", "Counts this node's Redis replicas that have loaded a snapshot, and are getting the stream.", float64(online))
	s.gauge("redis_replica_behind_bytes", "Measures how much of the replication stream this node's slowest Redis replica has yet to acknowledge.", float64(behind))
	s.gauge("redis_replica_buffer_bytes", "Measures the memory of the replication stream that this node has yet to send.", float64(stats.Buffered))
	s.counter("redis_replica_drops", "Counts the links to Redis replicas that have ended on this node.", float64(stats.Drops))
}
