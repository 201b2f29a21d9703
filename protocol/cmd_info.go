package protocol

import (
	"cmp"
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
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode"
)

// A statusNode describes itself and its cluster from what it has, without asking a leader.
type statusNode interface {
	Status() raftnode.Status
}

// An infoNode has the node's figures for INFO. None of them needs a leader.
type infoNode interface {
	shardNode
	statusNode
	Stats() fsm.Stats
	Memory() eviction.Settings
	Lookups() fsm.Lookups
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
		{"Errorstats", (*report).errorsSection},
		{"Latencystats", (*report).latencySection},
		{"Raft", (*report).raftSection},
		{"Import", (*report).importSection},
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

	status func() raftnode.Status
	stats  func() fsm.Stats
	text   strings.Builder
}

func newReport(c *conn) *report { return reportOn(described(c)) }

func reportOn(server *Server) *report {
	node := server.node
	return &report{
		server: server, node: node,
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
	byDefault := section != "COMMANDSTATS" && section != "LATENCYSTATS"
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
	r.field("redis_mode", s.cfg.mode(s.node))
	r.field("os", runtime.GOOS+" "+runtime.GOARCH)
	r.field("arch_bits", strconv.IntSize)
	r.field("go_version", runtime.Version())
	r.field("process_id", os.Getpid())
	r.field("run_id", s.stats.runID)
	r.field("tcp_port", s.tcpPort())
	r.field("server_time_usec", time.Now().UnixMicro())
	r.field("uptime_in_seconds", int64(uptime/time.Second))
	r.field("uptime_in_days", int64(uptime/(24*time.Hour)))
	executable, err := os.Executable()
	if err == nil {
		r.field("executable", executable)
	}
	r.field("config_file", "") // there are only flags
	for i, ln := range s.listening() {
		r.field("listener"+strconv.Itoa(i), describeListener(ln.Addr()))
	}
	r.credentialFields()
}

func describeListener(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return fmt.Sprintf("name=tcp,bind=%s,port=%d", tcp.IP, tcp.Port)
	}
	return fmt.Sprintf("name=%s,bind=%s", addr.Network(), addr)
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
	r.field("aof_rewrite_in_progress", bit(saving || snapshot.InProgress))
	r.field("aof_last_bgrewrite_status", outcome)
	r.field("aof_last_write_status", "ok") // a node that cannot write its log stops
}

// importSection describes following mode.
func (r *report) importSection() {
	state := r.stats().Import
	r.field("import_stage", cmp.Or(state.Stage, "none"))
	r.field("import_from", state.From)
	r.field("import_last_write_ms", state.AppliedAt)
}

// keyspaceSection counts overdue keys too until they are deleted, as Redis does. Parsers expect
// avg_ttl in third place, and 0 is how Redis says that it has no estimate.
func (r *report) keyspaceSection() {
	for i, db := range r.stats().Databases {
		if held := db.Keys + db.Overdue; held > 0 {
			r.field("db"+strconv.Itoa(i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0,subexpiry=%d", held, db.Expiring, db.WithElements))
		}
	}
}
