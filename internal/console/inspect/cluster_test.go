package inspect

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/raftnode"
)

func summarise(found []Concern) string {
	var all []string
	for _, c := range found {
		all = append(all, string(c.Severity)+" "+c.ID)
	}
	return strings.Join(all, ", ")
}

func TestAClusterThatLosesItsMembers(t *testing.T) {
	simulate(t, 3, func(c *simcluster.Cluster[*testNode]) {
		t, n := c.T, c.Nodes[0]
		n.run("SET app:k v EX 1000", "SELECT 2", "SET k v",
			"ACL SETUSER info on nopass +info", "ACL SETUSER members on nopass +member|list ~* +@read", "ACL SETUSER reader on nopass ~app:* +@read")
		c.AwaitEqualData()
		as := func(user string) *visitor {
			v := n.observer.dial(t)
			v.do("AUTH", user, "any")
			return v
		}
		v, info, members, reader := n.visit(), as("info"), as("members"), as("reader")
		got := call(v, Cluster, ClusterQuery{})
		v.wantCost(cost{3, 200, 16 << 10})
		want(t, got.Attention, nil)
		want(t, got.Now, n.Status().Time)
		want(t, got.Cluster.Leader, n.Status().Leader)
		want(t, got.Databases, []Database{{0, 1, new(int64(1))}, {2, 1, new(int64(0))}})
		for _, m := range got.Members {
			if !m.Reachable || m.Keys != 2 || m.Self != (m.Name == "n1") || m.Disk.FreeBytes <= 0 {
				t.Errorf("a healthy member is %+v", m)
			}
		}
		want(t, call(info, Cluster, ClusterQuery{}).Cluster, got.Cluster)
		little := call(reader, Cluster, ClusterQuery{})
		want(t, little.Databases, []Database{{DB: 0, Keys: 1}})
		wantDenied(t, little.Denied, "members +member|list", "counters +info", "databases +select")

		// The members fall silent, as when they hang. The clock is simulated, so it shows any wait exactly.
		askAll := func(wanted string) {
			t.Helper()
			start := time.Now()
			call(v, Cluster, ClusterQuery{})
			if took := time.Since(start); took > 1200*time.Millisecond {
				t.Errorf("the first answer took %v", took)
			}
			time.Sleep(3 * time.Second)
			start = time.Now()
			for _, asker := range []*visitor{v, info, members} {
				want(t, summarise(call(asker, Cluster, ClusterQuery{}).Attention), wanted)
			}
			if took := time.Since(start); took > 50*time.Millisecond {
				t.Errorf("later answers took %v", took)
			}
		}
		c.CutPower(2)
		askAll("warning unreachable:n3")
		want(t, call(v, Cluster, ClusterQuery{}).Attention[0].Problem, "n3 does not answer. The cluster cannot lose another voter.")
		c.CutPower(1)
		askAll("critical no-leader, warning unreachable:n2, warning unreachable:n3")
		want(t, call(v, Cluster, ClusterQuery{}).Attention[0].Problem, "There is no leader, so nothing is served. The cause is that there is no majority: n2 and n3 cannot be reached.")

		// A user who may not read stale data is told so at once, and does not hold up the others.
		start := time.Now()
		want(t, summarise(call(reader, Cluster, ClusterQuery{}).Attention), "critical not-ready")
		_, err := Keys(t.Context(), reader.conn, KeysQuery{})
		want(t, rediserr.KindOf(err), rediserr.Unavailable)

		want(t, open(v, "app:k").String, new(plain("v")))
		want(t, finish(v, new(Survey)).Scanned, 1)
		want(t, len(call(v, Policies, PoliciesQuery{}).Next), 1)
		call(v, Slowlog, SlowlogQuery{})
		want(t, time.Since(start), 0)
	})
}

func TestRatesAndTroublesOfARealNode(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		v := n.visit()
		first := call(v, Cluster, ClusterQuery{})
		want(t, first.Rates, nil)
		n.run("SET a v PX 10", "HSETEX h PX 10 FIELDS 2 f v g w", "SET b v", "CONFIG SET maxmemory 1")
		if n.writer.conn.Set(t.Context(), "c", "v", 0).Err() == nil {
			t.Fatal("a write past maxmemory succeeded")
		}
		time.Sleep(time.Until(time.UnixMilli(first.Counters.TimeMS + 2000)))
		second := call(v, Cluster, ClusterQuery{History: first.History})
		want(t, second.Rates, &Rates{Seconds: 2, Commands: 2.5, Errors: 0.5, ExpiredKeys: 0.5, ExpiredElements: 1},
			cmpopts.IgnoreFields(Rates{}, "MeanUsec", "P50Usec", "P99Usec"))
		var waits int64
		for _, calls := range second.Counters.Waits {
			waits += calls
		}
		want(t, waits, second.Counters.Calls)
		want(t, summarise(second.Attention), "critical memory, warning oom")

		n.run("CONFIG RESETSTAT", "CONFIG SET maxmemory 0")
		third := call(v, Cluster, ClusterQuery{History: second.History})
		want(t, third.Rates, nil)
		want(t, third.Attention, nil)

		// The conditions below are tested on made-up fields, which must be those of a real node.
		fields := parseInfo(n.do("INFO").text())
		for name := range calm {
			if _, exists := fields[name]; !exists {
				t.Errorf("INFO has no %s", name)
			}
		}
	})
}

func TestLatencyIsThatOfTheInterval(t *testing.T) {
	histogram := func(steps map[any]any) value {
		return value{map[any]any{"get": map[any]any{"histogram_usec": steps}, "set": map[any]any{"histogram_usec": map[any]any{int64(66): int64(7)}}}}
	}
	before := countersOf(info{"server_time_usec": "1000", "cmdstat_get": "calls=900,usec=900"}, histogram(map[any]any{int64(2): int64(900)}))
	after := countersOf(info{"server_time_usec": "1001000", "cmdstat_get": "calls=1000,usec=5900"},
		histogram(map[any]any{int64(2): int64(900), int64(33): int64(998), int64(1056): int64(1000)}))
	want(t, after.Waits, []int64{0, 900, 0, 0, 0, 98, 7, 0, 0, 0, 2})
	want(t, after.since(*before), &Rates{Seconds: 1, MeanUsec: 50, P50Usec: 16.384 * (1 + 50.0/98), P99Usec: 524.288 * 1.5}, cmpopts.EquateApprox(1e-9, 0))
	after.RunID = "restarted"
	want(t, after.since(*before), nil)
}

// calm has the fields of INFO from which concerns come, for a node that has none.
var calm = info{
	"uptime_in_seconds": "86400", "raft_term": "1", "raft_applying_ms": "0", "rdb_last_bgsave_status": "ok", "paused_actions": "none",
	"maxmemory": "1000", "maxmemory_policy": "noeviction", "used_memory_dataset": "800", "feed_held_expiries": "0", "expiry_lag_ms": "5000",
	"rejected_connections": "0", "evicted_clients": "0", "client_output_buffer_limit_disconnections": "0", "log_lines_dropped": "0",
	"import_stage": "none", "import_last_write_ms": "0",
}

// A watcher polls a node whose INFO is made up.
type watcher struct {
	now     time.Duration
	past    history
	isShard bool
}

func (w *watcher) poll(after time.Duration, changes string) string {
	fields := maps.Clone(calm)
	maps.Copy(fields, parsePairs(changes, " ", ":"))
	w.now += after
	w.past, _ = parseHistory(w.past.String())
	w.past.update(fields, Counters{RunID: "a", TimeMS: w.now.Milliseconds()})
	var found concerns
	found.aboutNode(fields, w.past)
	found.aboutHeldExpiries(w.past, w.isShard)
	return summarise(found.sorted())
}

func TestConcernsAboutTheNode(t *testing.T) {
	for changes, wanted := range map[string]string{
		"":                                  "",
		"raft_applying_ms:1001":             "critical long-apply",
		"rdb_last_bgsave_status:err":        "critical snapshot-failed",
		"paused_actions:write":              "warning paused",
		"used_memory_dataset:801":           "warning memory",
		"used_memory_dataset:1001":          "critical memory",
		"maxmemory:0":                       "",
		"feed_held_expiries:1":              "warning feed-full",
		"expiry_lag_ms:5001":                "warning expiry-lag",
		"errorstat_CLUSTERDOWN:count=1":     "warning unavailable",
		"errorstat_UNCERTAIN:count=1":       "warning unavailable",
		"rejected_connections:1":            "warning clients-rejected",
		"evicted_clients:1":                 "warning clients-dropped",
		"log_lines_dropped:1":               "warning log-dropped",
		"raft_term:6":                       "",
		"raft_term:7":                       "warning elections",
		"redis_replica_last_drop:time=3500": "warning replica-dropped",
		"redis_replica_last_drop:time=3000": "",
		"import_stage:diverged":             "critical import",
		"import_stage:following":            "warning import",
		"import_stage:following import_last_write_ms:3600000": "notice import",
	} {
		var w watcher
		w.poll(time.Hour, "")
		if got := w.poll(time.Second, changes); got != wanted {
			t.Errorf("%s: got %q, want %q", changes, got, wanted)
		}
	}
}

func TestConcernsComeAndGoWithTime(t *testing.T) {
	var w watcher
	want(t, w.poll(time.Hour, "rejected_connections:3 raft_term:50"), "notice clients-rejected")
	want(t, w.poll(6*time.Minute, "rejected_connections:3 raft_term:53"), "")
	want(t, w.poll(time.Minute, "rejected_connections:4 raft_term:56"), "warning elections, warning clients-rejected")
	want(t, w.poll(6*time.Minute, "rejected_connections:4 raft_term:56"), "warning elections")
	want(t, w.poll(4*time.Minute, "rejected_connections:4 raft_term:56"), "")

	const evicting = "maxmemory_policy:allkeys-lru used_memory_dataset:"
	want(t, w.poll(time.Second, evicting+"1001"), "")
	want(t, w.poll(time.Minute, evicting+"1000"), "")
	want(t, w.poll(time.Second, evicting+"1001"), "")
	want(t, w.poll(overLimitFor, evicting+"1001"), "critical memory")

	want(t, new(watcher).poll(time.Hour, "uptime_in_seconds:60 rejected_connections:1"), "warning clients-rejected")
}

func TestConcernsAboutTheCluster(t *testing.T) {
	type report = protocol.ClusterReport
	for wanted, change := range map[string]func(*report){
		"":                      func(*report) {},
		"critical two-clusters": func(r *report) { r.Foreign = []raftnode.ForeignNode{{Name: "n9"}} },
		"critical not-ready":    func(r *report) { r.Waiting = "catching up" },
		"critical low-disk:n1":  func(r *report) { r.Members[0].LowDisk = true },
		"warning slow-disk:n1":  func(r *report) { r.Members[0].Disk = &raftnode.DiskStats{WriteUsec: 100_001} },
		"warning disk-filling:n1": func(r *report) {
			r.Members[0].Disk = &raftnode.DiskStats{FreeBytes: 14, MinFreeBytes: 5, SizeBytes: 100}
		},
		"warning behind:n1":         func(r *report) { r.Members[0].Lag = farBehind },
		"notice non-voter:n1":       func(r *report) { r.Members[0].Role = nonVoter },
		"notice hold-version:n1":    func(r *report) { r.Members[0].HoldVersion = 3 },
		"warning wrong-clock:n1":    func(r *report) { r.Members[0].ClockOffsetMS = -251 },
		"critical clock":            func(r *report) { r.Clock = raftnode.ClockWaiting },
		"warning clock":             func(r *report) { r.Clock, r.Members[0].ClockOffsetMS = raftnode.ClockAhead, -6000 },
		"warning setting:maxmemory": func(r *report) { r.Differences = []raftnode.SettingDifference{{Setting: "maxmemory"}} },
	} {
		r := report{Leader: "n2", Clock: raftnode.ClockAgreed}
		for _, name := range []string{"n1", "n2", "n3"} { // of a release that reports no disk
			r.Members = append(r.Members, protocol.MemberReport{Name: name, MemberStats: new(raftnode.MemberStats)})
		}
		change(&r)
		var found concerns
		found.aboutCluster(r)
		want(t, summarise(found.sorted()), wanted)
		if slices.ContainsFunc(membersOf(r)[1:], func(m Member) bool { return !m.Reachable || m.Disk != nil }) {
			t.Errorf("the members are %+v", membersOf(r))
		}
	}
}

func TestConcernsAboutCredentials(t *testing.T) {
	for field, wanted := range map[string]string{ // at the second 10,000,000
		"loaded=0,reload_failed=0":                        "",
		"loaded=0,reload_failed=1":                        "warning credential:tls-cert:1",
		"loaded=0,reload_failed=0,expires=12000000":       "",
		"loaded=0,reload_failed=0,expires=11000000":       "warning credential:tls-cert:1",
		"loaded=9999000,reload_failed=0,expires=10003600": "",
		"loaded=9999999,reload_failed=1,expires=9000000":  "critical credential:tls-cert:1, warning credential:tls-cert:2",
	} {
		var found concerns
		found.aboutCluster(reportFrom(info{"server_time_usec": "10000000000000", "raft_leader_id": "n1", "credential_tls_cert": field}))
		if got := summarise(found.sorted()); got != wanted {
			t.Errorf("%s: got %q, want %q", field, got, wanted)
		}
	}
}
