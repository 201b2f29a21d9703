package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/raftnode"
)

var databasesPart = part{"databases", "how many keys each database has"}

// Cluster describes the cluster as the node sees it. It needs no leader, unless the user may run neither
// MEMBER LIST nor INFO. A member that has just hung delays it once, until the node counts that as unreachable.
func Cluster(ctx context.Context, conn *redis.Conn, q ClusterQuery) (ClusterResult, error) {
	past, err := parseHistory(q.History)
	if err != nil {
		return ClusterResult{}, err
	}
	r := newReader(ctx, conn)
	result := ClusterResult{Shard: q.Shard}
	var report protocol.ClusterReport
	var found concerns

	list, hasMembers := r.ask(part{"members", "the members"}, "member|list")
	if hasMembers {
		if err := json.Unmarshal([]byte(list.text()), &report); err != nil {
			return ClusterResult{}, fmt.Errorf("reading MEMBER LIST: %w", err)
		}
		result.Members = membersOf(report)
	}
	text, hasInfo := r.ask(part{"counters", "the charts, and all that needs attention"}, "info", "default", "commandstats")
	if hasInfo {
		fields := parseInfo(text.text())
		if !hasMembers {
			report = reportFrom(fields)
		}
		histograms, _ := r.ask(part{"waits", "the percentiles of latency"}, "latency|histogram")
		result.Node, result.Counters, result.Databases = nodeOf(fields), countersOf(fields, histograms), databasesOf(fields)
		result.Now, result.Rates = fields.number("raft_time_ms"), result.Counters.since(past.Counters)
		past.update(fields, *result.Counters)
		result.History = past.String()
		found.aboutNode(fields, past)
		found.aboutHeldExpiries(past, q.Shard != "")
	} else if report.Waiting == "" {
		result.Databases = r.countKeys(&found, databasesIn(q.Shard))
	}
	if hasMembers || hasInfo {
		result.Cluster = &Overview{report.Cluster, int(report.Version), report.Leader, report.Term, string(report.Clock)}
		found.aboutCluster(report)
	}
	result.Attention, result.Denied = found.sorted(), r.denied
	return result, r.err
}

func membersOf(report protocol.ClusterReport) (members []Member) {
	for _, m := range report.Members {
		member := Member{
			Name: m.Name, Addr: m.Addr, Role: m.Role, Self: m.Name == report.SeenBy,
			Applied: m.Applied, Lag: m.Lag, ClockOffsetMS: m.ClockOffsetMS, LowDisk: m.LowDisk,
		}
		if m.MemberStats != nil {
			member.Reachable, member.Keys, member.Overdue, member.Bytes = true, m.Keys, m.Overdue, m.Bytes
			if m.Disk != nil {
				member.Disk = &Disk{m.Disk.FreeBytes, m.Disk.SizeBytes, m.Disk.WriteUsec}
			}
		}
		members = append(members, member)
	}
	return members
}

// reportFrom makes as much of the reply to MEMBER LIST as INFO tells.
func reportFrom(fields info) protocol.ClusterReport {
	report := protocol.ClusterReport{
		Cluster: fields["raft_cluster_id"], Version: versions.Version(fields.number("raft_cluster_version")),
		SeenBy: fields["raft_node_id"], Waiting: fields["raft_waiting"], Leader: fields["raft_leader_id"],
		Term: uint64(fields.number("raft_term")), Clock: raftnode.ClockState(fields["raft_clock"]),
	}
	report.CredentialWarnings = ownCredentialWarnings(fields)
	if fields.number("raft_foreign_nodes") > 0 {
		report.Foreign = []raftnode.ForeignNode{{}}
	}
	for i := 0; fields["raft_member"+strconv.Itoa(i)] != ""; i++ {
		items := fields.items("raft_member" + strconv.Itoa(i))
		m := protocol.MemberReport{Name: items["name"], ClockOffsetMS: items.number("clock_offset_ms")}
		if items.number("voter") == 0 {
			m.Role = nonVoter
		}
		if items.number("reachable") == 1 {
			m.MemberStats = new(raftnode.MemberStats)
		}
		report.Members = append(report.Members, m)
	}
	return report
}

func nodeOf(fields info) *Node {
	return &Node{
		Name: fields["raft_node_id"], Version: fields["tenure_version"], Ready: fields.number("raft_ready") == 1,
		UptimeSeconds: fields.number("uptime_in_seconds"), Clients: fields.number("connected_clients"),
		DataBytes: fields.number("used_memory_dataset"), HeapBytes: fields.number("used_memory"), ResidentBytes: fields.number("used_memory_rss"),
		MaxMemory: fields.number("maxmemory"), EvictionPolicy: fields["maxmemory_policy"],
	}
}

func databasesOf(fields info) (databases []Database) {
	for db := range command.Databases {
		items := fields.items("db" + strconv.Itoa(db))
		if db == 0 || items.number("keys") > 0 {
			databases = append(databases, Database{db, items.number("keys"), new(items.number("expires"))})
		}
	}
	return databases
}

// databasesIn returns how many databases a shard has, or for "" a cluster without shards.
func databasesIn(shard string) int {
	if shard != "" {
		return 1
	}
	return command.Databases
}

// countKeys lists so many databases without INFO. That the node cannot serve DBSIZE is then all that this user
// can learn of a cluster without a leader.
func (r *reader) countKeys(found *concerns, count int) (databases []Database) {
	for db := 0; db < count && r.err == nil; db++ {
		selected := r.queue("select", strconv.Itoa(db))
		if db > 0 {
			if _, ok := r.reply(selected, part{"databases", "the other databases"}); !ok {
				break
			}
		}
		size, ok := r.ask(databasesPart, "dbsize")
		if rediserr.KindOf(r.err) == rediserr.Unavailable {
			found.add(Critical, "not-ready", fmt.Sprintf("This node cannot serve reads: %v.", r.err), "Ask an operator, or log in as a user who may see the members.")
			r.err = nil
		}
		if !ok {
			break
		}
		if db == 0 || size.integer() > 0 {
			databases = append(databases, Database{DB: db, Keys: size.integer()})
		}
	}
	return databases
}
