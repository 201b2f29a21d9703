package protocol

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode"
)

// A statusNode describes itself and its cluster from what it has, without asking a leader.
type statusNode interface {
	Status() raftnode.Status
}

// An infoNode has the node's figures for INFO. None of them needs a leader.
type infoNode interface {
	statusNode
	Stats() fsm.Stats
	BlockedClients() int
}

type infoSection struct {
	title string
	write func(*report)
}

// The sections of each kind of server, in the order of the report.
var (
	infoSections = []infoSection{
		{"Server", (*report).serverSection},
		{"Clients", (*report).clientsSection},
		{"Memory", (*report).memorySection},
		{"Persistence", (*report).persistenceSection},
		{"Stats", (*report).statsSection},
		{"Replication", (*report).replicationSection},
		{"CPU", (*report).cpuSection},
		{"Commandstats", (*report).commandsSection},
		{"Raft", (*report).raftSection},
		{"Cluster", (*report).clusterSection},
		{"Keyspace", (*report).keyspaceSection},
	}
	sentinelSections = []infoSection{
		{"Server", (*report).serverSection},
		{"Sentinel", (*report).sentinelSection},
		{"Raft", (*report).raftSection},
	}
)

// A report is one reply to INFO, which shows every part of the server. It asks the node only for
// what its sections need, and only once, so that the sections agree.
type report struct {
	server *Server
	node   infoNode
	local  net.Addr // that the client connected to

	status func() raftnode.Status
	stats  func() fsm.Stats
	text   strings.Builder
}

func newReport(c *conn) *report { return reportOn(c.server, c.client.socket.LocalAddr()) }

func reportOn(server *Server, local net.Addr) *report {
	node := server.node
	return &report{
		server: server, node: node, local: local,
		status: sync.OnceValue(node.Status), stats: sync.OnceValue(node.Stats),
	}
}

var infoCommands = family(newReport, methods[*report]{"info": (*report).info})

func (r *report) info(call command.Call) reply.Value {
	sections := infoSections
	if r.server.cfg.Sentinel {
		sections = sentinelSections
	}
	for _, section := range sections {
		if !wantsSection(call.Args[1:], strings.ToUpper(section.title)) {
			continue
		}
		if r.text.Len() > 0 {
			r.text.WriteString("\r\n")
		}
		r.text.WriteString("# " + section.title + "\r\n")
		section.write(r)
	}
	return reply.Verbatim(r.text.String())
}

func wantsSection(names []string, section string) bool {
	byDefault := section != "COMMANDSTATS"
	for _, name := range names {
		name = command.Keyword(name)
		if name == section || name == "ALL" || name == "EVERYTHING" || name == "DEFAULT" && byDefault {
			return true
		}
	}
	return len(names) == 0 && byDefault
}

// oneLine keeps a line break in a value from starting a further field.
var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// field writes a string or a number.
func (r *report) field(name string, value any) {
	r.text.WriteString(name + ":" + oneLine.Replace(fmt.Sprint(value)) + "\r\n")
}

func (r *report) serverSection() {
	s := r.server
	uptime := time.Since(s.stats.started)
	r.field("redis_version", redisVersion)
	r.field("tenure_version", s.cfg.Version)
	r.field("redis_mode", s.cfg.mode())
	r.field("os", runtime.GOOS+" "+runtime.GOARCH)
	r.field("arch_bits", strconv.IntSize)
	r.field("go_version", runtime.Version())
	r.field("process_id", os.Getpid())
	r.field("run_id", s.stats.runID)
	r.field("tcp_port", portOf(r.local))
	r.field("server_time_usec", time.Now().UnixMicro())
	r.field("uptime_in_seconds", int64(uptime/time.Second))
	r.field("uptime_in_days", int64(uptime/(24*time.Hour)))
}

func (r *report) clientsSection() {
	r.field("connected_clients", r.server.clients.count().clients)
	r.field("maxclients", r.server.clients.limits.count.Load())
	r.field("blocked_clients", r.node.BlockedClients())
	r.field("tracking_clients", r.server.invalidator.table.Stats().Clients)
	r.field("pubsub_clients", r.server.broker.hub.Stats().Subscribers)
}

func (r *report) memorySection() {
	used, resident := readMemory()
	r.size("used_memory", used)
	r.size("used_memory_rss", resident)
	r.size("used_memory_peak", max(used, r.server.stats.peakMemory.Load()))
	r.field("used_memory_dataset", r.stats().Bytes)
	r.field("mem_clients_normal", r.server.memory.Used())
	r.size("maxmemory", uint64(r.server.cfg.MaxMemory))
	r.field("maxmemory_policy", "noeviction")
}

// size writes a number of bytes, and then again as Redis abbreviates it.
func (r *report) size(name string, bytes uint64) {
	r.field(name, bytes)
	human, scaled := fmt.Sprintf("%dB", bytes), float64(bytes)
	for _, unit := range "KMGT" {
		scaled /= 1024
		if scaled >= 1 {
			human = fmt.Sprintf("%.2f%c", scaled, unit)
		}
	}
	r.field(name+"_human", human)
}

func (r *report) cpuSection() {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		r.field("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
		r.field("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
	}
}

func (r *report) persistenceSection() {
	// This comes first: once it is false, the status includes the snapshot that was being saved.
	saving := r.server.saver.saving.Load()
	snapshot, outcome := r.status().Snapshot, "ok"
	if snapshot.Failed {
		outcome = "err"
	}
	r.field("loading", 0) // the port opens once the node has started; raft_ready says the rest
	r.field("rdb_bgsave_in_progress", bit(saving || snapshot.InProgress))
	r.field("rdb_last_save_time", snapshot.Taken.Unix())
	r.field("rdb_last_bgsave_status", outcome)
	r.field("rdb_saves", snapshot.Count)
	r.field("aof_enabled", 1)
	r.field("aof_rewrite_in_progress", 0)
	r.field("aof_last_write_status", "ok") // a node that cannot write its log stops
}

func (r *report) statsSection() {
	connections, stats := r.server.clients.count(), r.stats()
	overdue := 0
	for _, db := range stats.Databases {
		overdue += db.Overdue
	}
	r.field("total_connections_received", connections.accepted)
	r.field("total_commands_processed", r.server.clients.traffic().Commands)
	r.field("instantaneous_ops_per_sec", r.server.stats.commandsPerSecond.Load())
	r.field("rejected_connections", connections.rejected)
	r.field("expired_subkeys", stats.Expired.Elements)
	r.field("expired_keys", stats.Expired.Keys)
	r.field("feed_held_expiries", stats.HeldExpiries)
	r.field("overdue_keys", overdue)
	r.field("evicted_keys", 0)
	r.field("evicted_clients", r.server.stats.evicted.Load())
	for _, d := range denialReasons {
		r.field("acl_access_denied_"+d.field, r.server.users.denials.total(d.reason))
	}
	hub := r.server.broker.hub.Stats()
	r.field("pubsub_channels", hub.Channels)
	r.field("pubsub_patterns", hub.Patterns)
	r.field("pubsubshard_channels", hub.ShardChannels)
	tracked := r.server.invalidator.table.Stats()
	r.field("tracking_total_keys", tracked.Keys)
	r.field("tracking_total_items", tracked.Items)
	r.field("tracking_total_prefixes", tracked.Prefixes)
	r.field("client_output_buffer_limit_disconnections", r.server.overflows())
}

func (r *report) replicationSection() {
	s := r.status()
	r.field("role", "master")
	r.field("connected_slaves", len(replicas(s)))
	for i, m := range replicas(s) {
		host, port := splitAddr(m.Contact.Clients)
		// Redis's lag is the whole seconds since a replica was heard from. A member that is within
		// reach is heard from ten times a second.
		r.field("slave"+strconv.Itoa(i), fmt.Sprintf("ip=%s,port=%s,state=online,offset=%d,lag=0", host, port, m.AppliedIndex))
	}
	r.field("master_replid", hexID(s.ClusterID))
	r.field("master_repl_offset", s.AppliedIndex)
}

func (r *report) sentinelSection() {
	r.field("sentinel_masters", 1)
	r.field("master0", r.server.sentinel.summary(r.status()))
}

func (r *report) commandsSection() {
	for _, u := range r.server.stats.usage.all() {
		micros := u.Time.Microseconds()
		r.field("cmdstat_"+u.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			u.Calls, micros, float64(micros)/float64(max(u.Calls, 1)), u.Rejected, u.Failed))
	}
}

func (r *report) raftSection() {
	s := r.status()
	r.field("raft_node_id", s.Name)
	r.field("raft_role", s.Role)
	r.field("raft_leader_id", s.Leader)
	r.field("raft_term", s.Term)
	r.field("raft_commit_index", s.CommitIndex)
	r.field("raft_applied_index", s.AppliedIndex)
	r.field("raft_time_ms", s.Time)
	r.field("raft_voter", bit(s.Voter))
	r.field("raft_voters", s.Voters)
	r.field("raft_incarnation", s.Incarnation)
	r.field("raft_cluster_id", s.ClusterID)
	r.field("raft_foreign_nodes", len(s.Foreign))
	r.field("raft_cluster_version", s.ClusterVersion)
	r.field("raft_hold_version", s.HoldVersion)
	r.field("raft_ready", bit(s.Ready))
	r.field("raft_waiting", s.Waiting)
	r.field("raft_clock", s.Clock)
	r.field("raft_stray_clocks", strings.Join(s.StrayClocks, ","))
	r.field("raft_delete_entries", s.DeleteEntries)
	r.field("raft_journal_bytes", s.JournalBytes)
	r.field("raft_snapshot_index", s.Snapshot.Index)
	r.field("raft_snapshots_taken", s.Snapshot.Count)
	r.field("raft_snapshots_installed", s.Snapshot.Installed)
	for i, m := range s.Members {
		r.field("raft_member"+strconv.Itoa(i), fmt.Sprintf("name=%s,addr=%s,voter=%d,reachable=%d,clock_offset_ms=%d",
			m.Name, m.Addr, bit(m.Voter), bit(m.Reachable), m.ClockOffset.Milliseconds()))
	}
}

func (r *report) clusterSection() { r.field("cluster_enabled", 0) }

// keyspaceSection counts overdue keys too until they are deleted, as Redis does. Parsers expect
// avg_ttl in third place, and 0 is how Redis says that it has no estimate.
func (r *report) keyspaceSection() {
	for i, db := range r.stats().Databases {
		if held := db.Keys + db.Overdue; held > 0 {
			r.field("db"+strconv.Itoa(i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0,subexpiry=%d", held, db.Expiring, db.WithElements))
		}
	}
}
