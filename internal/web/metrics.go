package web

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// Metrics is a node as a prometheus.Collector. Its labels come from the command table and
// from the names of members, never from a client.
type Metrics struct {
	Node      *session.Node
	Server    *protocol.Server
	Trips     Trips
	Version   string
	MaxMemory int64

	DroppedLogLines func() uint64
}

// Trips is the histogram of the time that pipelines take through the cluster.
type Trips struct {
	*prometheus.HistogramVec
	reads, writes prometheus.Observer
}

// NewTrips returns an empty one.
func NewTrips() Trips {
	vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tenure_request_duration_seconds", Help: "Time that a pipeline of commands waited for the cluster.",
		Buckets: prometheus.ExponentialBuckets(125e-6, 2, 17),
	}, []string{"kind"})
	return Trips{vec, vec.WithLabelValues("read"), vec.WithLabelValues("write")}
}

// Observe is a [protocol.Config.OnTrip].
func (t Trips) Observe(wrote bool, took time.Duration) {
	if wrote {
		t.writes.Observe(took.Seconds())
	} else {
		t.reads.Observe(took.Seconds())
	}
}

// Describe says nothing, as the series come and go with members and commands.
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	s.gauge("build_info", "Always 1.", 1, "version", m.Version)
	s.gauge("blocked_clients", "Clients that wait in a blocking command.", float64(m.Node.BlockedClients()))
	s.counter("log_lines_dropped", "Lines of the log that were lost, as standard error was full or closed.", float64(m.DroppedLogLines()))
	s.cluster(m.Node.Status())
	s.data(m)
	s.clients(m.Server.Usage())
}

type scrape chan<- prometheus.Metric

// add takes at most one label: its name, and its value.
func (s scrape) add(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	names, values := label[:len(label)/2], label[len(label)/2:]
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("tenure_"+name, help, names, nil), kind, value, values...)
}

func (s scrape) gauge(name, help string, value float64, label ...string) {
	s.add(prometheus.GaugeValue, name, help, value, label...)
}

func (s scrape) counter(name, help string, value float64, label ...string) {
	s.add(prometheus.CounterValue, name+"_total", help, value, label...)
}

func (s scrape) flag(name, help string, set bool, label ...string) {
	s.gauge(name, "1 if "+help, map[bool]float64{true: 1}[set], label...)
}

func (s scrape) cluster(status raftnode.Status) {
	s.flag("ready", "the node has caught up with a leader, is not in a long apply, and the cluster is not out of space.", status.Ready)
	s.flag("leader", "the node leads.", status.Role == "leader")
	s.flag("voter", "the node votes.", status.Voter)
	s.flag("disk_low", "free space is below --min-free-disk.", status.LowDisk)
	s.flag("snapshot_failed", "the latest attempt at a snapshot failed.", status.Snapshot.Failed)
	s.flag("clock_agreed", "cluster time follows a majority of the wall clocks.", status.Clock == raftnode.ClockAgreed)
	if status.ClusterID != "" {
		s.gauge("cluster_info", "Always 1. All members have the same label.", 1, "cluster", status.ClusterID)
	}
	s.gauge("foreign_nodes", "Nodes of another cluster that answer at a member's address, or take this node for a member.", float64(len(status.Foreign)))
	s.gauge("differing_settings", "Settings that the members should share, and do not.", float64(len(status.Differences)))
	s.gauge("disk_free_bytes", "Free space of the data directory's disk, with the free pages of the log.", float64(status.FreeDisk))
	s.gauge("disk_write_seconds", "How long the disk has lately taken to store a small log entry.", status.WriteTime.Seconds())
	s.gauge("voters", "Members that vote.", float64(status.Voters))
	s.gauge("cluster_version", "The formats and commands that all members support.", float64(status.ClusterVersion))
	s.gauge("raft_term", "Rises with each election.", float64(status.Term))
	s.gauge("raft_commit_index", "The last entry known to be committed.", float64(status.CommitIndex))
	s.gauge("raft_applied_index", "The last entry applied.", float64(status.AppliedIndex))
	s.gauge("apply_seconds", "How long the entry that is being applied has taken so far, or 0.", status.Applying.Seconds())
	s.counter("snapshots_taken", "Snapshots that the node has taken.", float64(status.Snapshot.Count))
	s.counter("snapshots_installed", "Snapshots that it has received from a leader.", float64(status.Snapshot.Installed))
	members := map[string]raftnode.MemberStatus{} // of two incarnations, the later
	for _, member := range status.Members {
		members[member.Name] = member
	}
	for name, member := range members {
		s.flag("member_reachable", "the member answers this node.", member.Reachable, "member", name)
		s.gauge("member_clock_offset_seconds", "How far its wall clock is ahead of cluster time.", member.ClockOffset.Seconds(), "member", name)
	}
}

func (s scrape) data(m *Metrics) {
	stats, overdue := m.Node.Stats(), 0
	for number, db := range stats.Databases {
		if overdue += db.Overdue + db.Unswept; db.Keys > 0 || number == 0 {
			s.gauge("keys", "Keys that are alive.", float64(db.Keys), "db", strconv.Itoa(number))
			s.gauge("keys_with_deadline", "Keys that have a deadline.", float64(db.Expiring), "db", strconv.Itoa(number))
		}
	}
	s.gauge("overdue_keys", "Keys that await deletion, plus those with an element that does.", float64(overdue))
	s.gauge("expiry_lag_seconds", "How long ago the oldest of those fell due.", float64(stats.Lateness)/1000)
	s.counter("expired_keys", "Keys that have expired, in the cluster's life.", float64(stats.Expired.Keys))
	s.counter("expired_elements", "Elements that have.", float64(stats.Expired.Elements))
	s.gauge("feed_held_expiries", "Expiries that wait for workers to make room in a full feed.", float64(stats.HeldExpiries))
	s.gauge("feed_held_bytes", "Their part of the size of the data.", float64(stats.HeldBytes))
	s.gauge("data_bytes", "The size of the data, as --maxmemory counts it.", float64(stats.Bytes))
	s.gauge("maxmemory_bytes", "The node's --maxmemory, or 0.", float64(m.MaxMemory))
}

func (s scrape) clients(u protocol.Usage) {
	s.gauge("clients", "Open connections.", float64(u.Clients))
	s.counter("clients_accepted", "Connections that were accepted.", float64(u.Accepted))
	s.counter("clients_rejected", "Connections that were over --max-clients.", float64(u.Rejected))
	s.counter("clients_dropped", "Connections that were closed for holding too much, or falling behind.", float64(u.Dropped))
	s.counter("unavailable", "Pipelines that were answered CLUSTERDOWN or UNCERTAIN.", float64(u.Unavailable))
	for reason, count := range u.Denials {
		s.counter("access_denied", "Failed logins, and commands that a user may not run.", float64(count), "reason", string(reason))
	}
	for _, c := range u.Commands {
		s.counter("commands", "Commands of this node's clients.", float64(c.Calls), "command", c.Name)
		s.counter("command_errors", "Those that were refused, or failed.", float64(c.Rejected+c.Failed), "command", c.Name)
	}
}
