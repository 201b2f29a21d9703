package protocol

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
	"github.com/tenuredb/tenure/raftnode"
)

func TestEveryCommandHasExactlyOneHandler(t *testing.T) {
	used := 0
	for _, spec := range catalog.Rows() {
		onlyAParent := spec.HasSubcommands(false) && spec.Arity <= -2
		pipelined := spec.TouchesData() || spec.Name == "multi" || spec.Name == "exec"
		want, has := !pipelined && !onlyAParent, handlers[spec.Name] != nil
		if has != want {
			t.Errorf("%s: has a connection handler: %t, want %t", spec.Name, has, want)
		}
		used += bit(has)
	}
	if used != len(handlers) {
		t.Errorf("%d handlers have no row in the table", len(handlers)-used)
	}
}

// A handler that reads past what its arity guarantees would panic here.
func TestHandlersTakeAnyNumberOfArguments(t *testing.T) {
	node := newShardNode() // which knows every command
	node.snapshot = func() error { return nil }
	node.leader.Store(leads("n1", "a:1")) // SENTINEL would wait for a leader
	c := start(t, Config{EnableDebug: true}, node).dial(t)
	words := []string{"", "3", "get", "client", "auth", "setname", "filterby", "clock-skew", "set-active-expire"}
	for name := range handlers {
		if name == "quit" || name == "monitor" || strings.HasSuffix(name, "sync") || strings.HasSuffix(name, "subscribe") {
			continue // these do not give one reply
		}
		if shardCommands[name] != nil {
			continue // these need a real node; see TestShardChecksItsArguments
		}
		for _, word := range words {
			for args := strings.Split(name, "|"); len(args) < 7; args = append(args, word) {
				c.send(multibulk(args...) + "PING end\n")
				c.read()
				c.expect("$3 end")
			}
		}
	}
}

// greeting is the reply to HELLO on a server's first connection.
func greeting(proto int) string {
	head := map[int]string{2: "*14", 3: "%7"}[proto]
	return fmt.Sprintf("%s $6 server $5 redis $7 version $5 8.8.0 $5 proto :%d $2 id :1 "+
		"$4 mode $10 standalone $4 role $6 master $7 modules *0", head, proto)
}

func TestHello(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	server.dial(t).converse(
		"HELLO", greeting(2),
		"HELLO 3 SETNAME a AUTH bob x", "-WRONGPASS invalid username-password pair or user is disabled.",
		"HELLO 3 SETNAME a AUTH", "-ERR Syntax error in HELLO option 'AUTH'",
		"CLIENT GETNAME", "$-1", // a HELLO that fails changes nothing
		"HELLO 3 auth default anything setname a", greeting(3),
		"HELLO", greeting(3),
		"CLIENT GETNAME", "$1 a",
		"HELLO 2", greeting(2),
	)
	server.dial(t).converse("CLIENT ID", ":2")
}

func TestConnectionState(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c := server.dial(t)
	c.converse(
		"SELECT 15", "+OK",
		"SET a 1", "+OK",
		"SELECT 16", "-ERR DB index is out of range",
		"GET a", "$1 1",
		"CLIENT SETNAME worker", "+OK",
		"CLIENT SETNAME "+strings.Repeat("n", maxLabel+1), "-ERR Client names cannot be longer than 1024 bytes.",
		"CLIENT GETNAME", "$6 worker",
	)
	server.dial(t).converse("GET a", "$-1", "CLIENT GETNAME", "$-1")
	c.converse("RESET", "+RESET", "GET a", "$-1", "CLIENT GETNAME", "$-1")
}

func TestConfig(t *testing.T) {
	server := start(t, Config{
		Dir: "/data", MaxClients: 7, Limits: command.Limits{String: 99},
		Settings: map[string]string{"request-timeout": "5s"},
	}, newFakeNode())
	_, port, _ := net.SplitHostPort(server.addr)
	server.dial(t).converse(
		"CONFIG GET *timeout timeout", "*6 $15 replica-timeout $4 1m0s $15 request-timeout $2 5s $7 timeout $1 0",
		"CONFIG GET dir MAXC* proto-max-bulk-len", "*6 $3 dir $5 /data $10 maxclients $1 7 $18 proto-max-bulk-len $2 99",
		"CONFIG GET port", fmt.Sprintf("*2 $4 port $%d %s", len(port), port),
		"CONFIG GET append*", "*4 $11 appendfsync $6 always $10 appendonly $3 yes",
		"CONFIG SET request-timeout 1s", "-ERR CONFIG SET failed (possibly related to argument 'request-timeout') - can't set immutable config",
		"CLOCK HELP", "*6 +CLOCK TRUST +    Makes a leader that has no agreed time start from its own wall clock. "+
			"+CLOCK REWIND +    Lowers cluster time to what the majority's wall clocks agree on. +CLOCK HELP +    Lists the subcommands of CLOCK.",
	)
}

func TestEventsSettingIsTheClusters(t *testing.T) {
	node := newFakeNode()
	node.status.Leader = "n1"
	c := start(t, Config{}, node).dial(t)
	const events, databases = "$22 notify-keyspace-events $2 xE", "$9 databases $2 16"
	c.converse("CONFIG SET notify-keyspace-events Ex", "+OK", "CONFIG GET notify* databases", "*4 "+events+" "+databases)

	node.failWith("CLUSTERDOWN")
	c.converse(
		"CONFIG SET notify-keyspace-events A", clusterDown,
		"CONFIG GET notify*", clusterDown,
		"CONFIG GET notify* databases", "*2 "+databases,
	)

	leaderless := newFakeNode()
	start(t, Config{}, leaderless).dial(t).converse("CONFIG GET notify* databases", "*2 "+databases)
	if got := leaderless.pipelines(); got != nil {
		t.Errorf("a node without a leader was made to wait for %q", got)
	}
}

func TestCommand(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.converse(
		"COMMAND COUNT", fmt.Sprintf(":%d", len(command.All())),
		"COMMAND DOCS x del", fmt.Sprintf("*2 $3 del *6 $7 summary $%d %s $5 group $7 generic $9 arguments *1 "+
			"*10 $4 name $3 key $4 type $3 key $12 display_text $3 key $14 key_spec_index :0 $5 flags *1 +multiple",
			len(command.Lookup("del").Summary), command.Lookup("del").Summary),
	)
	for line, parts := range map[string][]string{
		"COMMAND DOCS":        {"$11 subcommands", "$14 client|setinfo *6 $7 summary", "$5 token $7 LIB-VER"},
		"COMMAND INFO msetex": {"+movablekeys :0 :0 :0", "$6 keynum $4 spec *6 $9 keynumidx :0 $8 firstkey :1 $7 keystep :2"},
		"COMMAND INFO rename": {"$5 index :1", "$5 index :2", "$7 lastkey :0 $7 keystep :1"},
		"COMMAND INFO mset":   {"$7 lastkey :-1 $7 keystep :2"},

		"COMMAND LIST FILTERBY ACLCAT Admin": {"$10 config|set", "$4 role"},
	} {
		got := c.do(line)
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q", line, part)
			}
		}
	}
}

func TestDebugNeedsItsFlag(t *testing.T) {
	node := newFakeNode()
	got := start(t, Config{}, node).dial(t).do("DEBUG STEP-DOWN")
	if !strings.HasPrefix(got, "-ERR") || !strings.Contains(got, "--enable-debug-command") || node.requests() != "" {
		t.Errorf("got %q, and the node was asked %q", got, node.requests())
	}
}

func TestDebugSleepMakesASlowCommand(t *testing.T) {
	const refused = "-ERR DEBUG SLEEP takes from 0 to 60 seconds"
	start(t, Config{EnableDebug: true}, newFakeNode()).dial(t).converse(
		"DEBUG SLEEP -1", refused, "DEBUG SLEEP 61", refused, "DEBUG SLEEP nan", refused, "DEBUG SLEEP x", refused,
		"CONFIG SET latency-monitor-threshold 2", ok, "DEBUG SLEEP 0.003", ok, "LATENCY RESET command", ":1")
}

func TestAdminCommandsReachTheNode(t *testing.T) {
	node := newFakeNode()
	start(t, Config{EnableDebug: true}, node).dial(t).converse(
		"DEBUG digest", "+"+strings.Repeat("0", 40),
		"DEBUG CLOCK-SKEW -3600000", "+OK",
		"DEBUG CLOCK-SKEW 9223372036854775807", "-ERR value is not an integer or out of range",
		"DEBUG SET-ACTIVE-EXPIRE 0", "+OK",
		"DEBUG SET-ACTIVE-EXPIRE yes", "-ERR DEBUG SET-ACTIVE-EXPIRE takes 0 or 1",
		"DEBUG SET-ACTIVE-EXPIRE 1", "+OK",
		"DEBUG STEP-DOWN", "+OK",
		"CLOCK TRUST", "+OK",
		"CLOCK REWIND", "+OK",
		"SCRIPT KILL", "+OK",
	)
	if got, want := node.requests(), "skew -1h0m0s, expire false, expire true, step down, trust, rewind, kill"; got != want {
		t.Errorf("the node was asked %q, want %q", got, want)
	}

	node = newFakeNode()
	node.adminFail = errors.New("CLUSTERDOWN no leader")
	const failed = "-CLUSTERDOWN no leader"
	start(t, Config{EnableDebug: true}, node).dial(t).converse("DEBUG STEP-DOWN", failed, "CLOCK TRUST", failed, "CLOCK REWIND", failed)
}

func TestThereAreNoModules(t *testing.T) {
	start(t, Config{}, newFakeNode()).dial(t).converse("MODULE LIST", "*0", "MODULE LOAD x", "-ERR unknown subcommand 'LOAD'. Try MODULE HELP.")
}

func TestSnapshotCommands(t *testing.T) {
	node, outcomes := newFakeNode(), make(chan error, 1)
	node.snapshot = func() error { return <-outcomes }
	node.status.Snapshot.Taken = time.Unix(1234, 0)
	c := start(t, Config{}, node).dial(t)

	outcomes <- nil
	c.converse("SAVE", "+OK", "LASTSAVE", ":1234")
	outcomes <- errors.New("disk full")
	c.converse("SAVE", "-ERR the snapshot failed: disk full")

	const busy = "-ERR Background save already in progress"
	c.converse("BGSAVE", "+Background saving started", "BGSAVE SCHEDULE", busy, "SAVE", busy)
	wantFields(t, c, "persistence", "rdb_bgsave_in_progress:1")
	outcomes <- nil
	eventually(t, "the snapshot ends", func() bool { return strings.Contains(c.do("INFO"), "rdb_bgsave_in_progress:0") })

	c.converse("BGREWRITEAOF", "+Background append only file rewriting started", "BGREWRITEAOF", "-"+errRewriting.Error(), "BGSAVE", busy)
	wantFields(t, c, "persistence", "aof_rewrite_in_progress:1")
	outcomes <- nil
	eventually(t, "the log is compacted", func() bool { return strings.Contains(c.do("INFO"), "aof_rewrite_in_progress:0") })
}

func wantFields(tb testing.TB, c *testClient, sections string, fields ...string) {
	tb.Helper()
	c.send("INFO " + sections + "\n")
	got := c.read()
	for _, field := range fields {
		if !strings.Contains(got, "\r\n"+field+"\r\n") {
			tb.Errorf("INFO %s lacks %q:\n%s", sections, field, got)
		}
	}
}

func TestInfoRaft(t *testing.T) {
	node := newFakeNode()
	node.status = raftnode.Status{
		Name: "n2", Incarnation: "i", ClusterID: "c", Role: "candidate", Term: 1, CommitIndex: 2, AppliedIndex: 3,
		ClusterVersion: 4, HoldVersion: 12, Voter: true, Voters: 5, Waiting: "a\nleader", Time: 6, Clock: raftnode.ClockUnsteered,
		StrayClocks: []string{"n1", "n3"}, DeleteEntries: 7, JournalBytes: 11, Snapshot: raftnode.SnapshotStatus{Index: 8, Count: 9, Installed: 10},
		Members: []raftnode.MemberStatus{{Name: "n1", Addr: "h:1", Reachable: true, ClockOffset: -time.Second}},
	}
	wantFields(t, start(t, Config{}, node).dial(t), "raft",
		"raft_node_id:n2", "raft_role:candidate", "raft_leader_id:", "raft_term:1", "raft_commit_index:2",
		"raft_applied_index:3", "raft_time_ms:6", "raft_voter:1", "raft_voters:5", "raft_incarnation:i",
		"raft_cluster_id:c", "raft_cluster_version:4", "raft_hold_version:12", "raft_ready:0", "raft_waiting:a leader", "raft_clock:unsteered",
		"raft_stray_clocks:n1,n3", "raft_delete_entries:7", "raft_journal_bytes:11", "raft_snapshot_index:8", "raft_snapshots_taken:9",
		"raft_snapshots_installed:10", "raft_member0:name=n1,addr=h:1,voter=0,reachable=1,clock_offset_ms=-1000")
	if got := node.pipelines(); got != nil {
		t.Errorf("INFO needs no leader, but asked for %q", got)
	}
}

func TestInfoSections(t *testing.T) {
	c := start(t, Config{Version: "1.2.3"}, newFakeNode()).dial(t)
	for _, all := range []string{"", "default", "ALL", "nope everything"} {
		wantFields(t, c, all, "redis_version:8.8.0", "tenure_version:1.2.3", "maxmemory_policy:noeviction",
			"loading:0", "role:master", "# Raft", "# Keyspace")
	}
}

func TestInfoFollowsExpiry(t *testing.T) {
	node := newFakeNode()
	c := start(t, Config{}, node).dial(t)
	c.converse("SELECT 2", "+OK", "SET a 1 PX 5", "+OK", "HSET h f 1 g 2", ":2", "HPEXPIRE h 5 FIELDS 1 f", "*1 :1")
	node.drive(func(d *fsmtest.Driver) { d.Advance(time.Second) })
	wantFields(t, c, "", "db2:keys=2,expires=1,avg_ttl=0,subexpiry=1", "overdue_keys:1", "expired_keys:0")
	node.drive((*fsmtest.Driver).DeleteOverdue)
	wantFields(t, c, "", "db2:keys=1,expires=0,avg_ttl=0,subexpiry=0", "overdue_keys:0", "expired_keys:1", "expired_subkeys:1")
}

func TestGoRedis(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	for _, proto := range []int{2, 3} {
		rdb := redis.NewClient(&redis.Options{Addr: server.addr, Protocol: proto, DB: proto, ClientName: "app"})
		defer rdb.Close()
		ctx := t.Context()
		if n, err := rdb.HSet(ctx, "h", "f", "v").Result(); n != 1 || err != nil {
			t.Errorf("RESP%d: HSET gave %d, %v", proto, n, err)
		}
		if got, err := rdb.HGetAll(ctx, "h").Result(); got["f"] != "v" {
			t.Errorf("RESP%d: HGETALL gave %v, %v", proto, got, err)
		}
		if got, err := rdb.ClientGetName(ctx).Result(); got != "app" {
			t.Errorf("RESP%d: CLIENT GETNAME gave %q, %v", proto, got, err)
		}
		if got, err := rdb.InfoMap(ctx).Result(); got["Replication"]["role"] != "master" {
			t.Errorf("RESP%d: INFO gave %v, %v", proto, got, err)
		}
		infos, err := rdb.Command(ctx).Result()
		if err != nil || len(infos) != len(catalog.Rows()) {
			t.Fatalf("RESP%d: COMMAND gave %d commands, %v", proto, len(infos), err)
		}
		if get, mset := infos["get"], infos["mset"]; !get.ReadOnly || mset.ReadOnly || mset.LastKeyPos != -1 || mset.StepCount != 2 {
			t.Errorf("RESP%d: COMMAND gave %+v and %+v", proto, get, mset)
		}
	}
}
