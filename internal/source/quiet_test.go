package source

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
)

const busyMaster = "#Server redis_version:7.2.4 #Replication role:master master_replid:id connected_slaves:1 "

// startWatched starts a server whose offset goes from 1 to 2 between two observations, and each of whose
// commands runs three times and fails once.
func startWatched(t *testing.T, info string, commands ...string) *fakeServer {
	t.Helper()
	s := startServer(t, info)
	var replies []string
	for n := 1; n <= 2; n++ {
		text := fmt.Appendf(nil, "%s master_repl_offset:%d #Commandstats cmdstat_lpush:calls=9,usec=9", info, n)
		for _, name := range commands {
			text = fmt.Appendf(text, " cmdstat_%s:calls=%d,usec=1,rejected_calls=%[2]d,failed_calls=%d", name, 3*n, n)
		}
		replies = append(replies, infoReply(string(text)))
	}
	s.answer("info all", replies...)
	return s
}

func (s *fakeServer) setMinReplicas(n string) *fakeServer {
	s.answer("config get", words("min-replicas-to-write "+n))
	return s
}

func (s *fakeServer) holdProbe(flags string) *fakeServer {
	s.answer("client id", ":7\r\n")
	s.answer("pfcount", "")
	s.answer("client list", bulk("id=7 flags=N cmd=client|id\n"), bulk("id=7 flags="+flags+" cmd=pfcount\n"))
	return s
}

func replicaOf(master *fakeServer, status string) string {
	return fmt.Sprintf("#Replication role:slave master_replid:id master_host:%s master_port:%s master_link_status:%s min_slaves_good_slaves:0 connected_slaves:0",
		master.host, master.port, status)
}

func TestOnlyClientsWritesBarACutOver(t *testing.T) {
	const guarded = busyMaster + "min_slaves_good_slaves:1"
	moduleUser := startWatched(t, busyMaster, "json.get", "json.set")
	moduleUser.answer("command info", array(array(bulk("json.get"), ":2\r\n", words("readonly"), ":1\r\n:1\r\n", "", ":1\r\n")))
	gone := startServer(t, "")
	gone.Close()
	sets := map[string]int64{"SET": 2}
	cases := map[string]struct {
		server *fakeServer
		seen   map[string]int64
	}{
		"reads":                   {server: startWatched(t, busyMaster, "get", "eval", "fcall", "exec", "publish", "replconf", "client|list", "client|capa", "cluster|nodes", "client", "config")},
		"writes":                  {startWatched(t, busyMaster, "get", "del", "function|load", "xgroup"), map[string]int64{"DEL": 2, "FUNCTION LOAD": 2, "XGROUP": 2}},
		"a module's commands":     {moduleUser, map[string]int64{"JSON.SET": 2}},
		"too few replicas":        {server: startWatched(t, guarded, "set").setMinReplicas("999")},
		"enough replicas":         {startWatched(t, guarded, "set").setMinReplicas("1"), sets},
		"no limit on their lag":   {startWatched(t, busyMaster, "set").setMinReplicas("999"), sets},
		"the scripts of Redis 6":  {startWatched(t, "#Server redis_version:6.2.6 "+guarded[len("#Server redis_version:7.2.4"):], "set").setMinReplicas("999"), sets},
		"a pause":                 {server: startWatched(t, busyMaster, "set").holdProbe("b")},
		"a slow probe":            {startWatched(t, busyMaster, "set").holdProbe("N"), sets},
		"the pause of a FAILOVER": {startWatched(t, busyMaster+"master_failover_state:waiting-for-sync", "set").holdProbe("b"), sets},
		"a replica's deletes":     {server: startWatched(t, replicaOf(startWatched(t, busyMaster), "up"), "del")},
		"a replica's master":      {startWatched(t, replicaOf(startWatched(t, busyMaster, "set"), "up")).setMinReplicas("999"), sets},
		"a replica alone":         {startWatched(t, replicaOf(gone, "up"), "set").setMinReplicas("999").holdProbe("b"), sets},
	}
	var checks sync.WaitGroup // each takes half a second
	for name, c := range cases {
		checks.Go(func() {
			mark, err := AwaitQuiet(t.Context(), Master{Options: c.server.options()})
			writes, refused := errors.AsType[*WritesError](err)
			if c.seen == nil && (err != nil || mark != Mark{"id", 2}) || c.seen != nil && (!refused || !maps.Equal(writes.Calls, c.seen)) {
				t.Errorf("with %s, got %+v and %v, want the writes %v", name, mark, err, c.seen)
			}
		})
	}
	checks.Wait()

	_, err := AwaitQuiet(t.Context(), Master{Options: startWatched(t, replicaOf(gone, "down")).options()})
	expectError(t, err, true, "has lost its master")
}
