package protocol

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/resp"
)

func TestErrorsAreCountedByCode(t *testing.T) {
	onTenureAndRedis(t, func(t *testing.T, dial func() *testClient) { //nolint:thelper // the body of a subtest
		c := dial()
		c.converseUpTo("CONFIG RESETSTAT; SET k v; NOPE; GET; LPUSH k x; MULTI; LPOP k; INCR k; EXEC; HELLO 4; CLIENT REPLY SKIP; LPOP k;" +
			`EVAL "return {err='a:b#c d'}" 0`)
		wantFields(t, c, "", "total_error_replies:8",
			"errorstat_ERR:count=3", "errorstat_WRONGTYPE:count=3", "errorstat_NOPROTO:count=1", "errorstat_a_b_c:count=1")
		c.converse(`EVAL "return {err='\xff\xfeBAD d'}" 0`, "-\xff\xfeBAD d")
		wantFields(t, c, "errorstats", "errorstat_\xff\xfeBAD:count=1")
		c.converse("CONFIG RESETSTAT", ok, "INFO errorstats", "$14 # Errorstats ")
	})
}

func TestErrorCodesAreBounded(t *testing.T) {
	var counts resp.ErrorCounts
	w := resp.NewWriter(new(strings.Builder))
	w.Errors = &counts
	w.Reply(reply.Errorf("%s long", strings.Repeat("X", 100)))
	for i := range 2 * resp.MaxErrorCodes {
		w.Reply(reply.Errorf("E%d text", i))
	}
	w.Reply(reply.Errorf("bare"))
	if byCode, total := counts.Counts(); len(byCode) != resp.MaxErrorCodes || byCode["ERR"] != 2 || total != 2*resp.MaxErrorCodes+2 {
		t.Errorf("%d errors have the codes %v", total, byCode)
	}
}

func TestTrafficIsCountedAndReset(t *testing.T) {
	server := startOnPipes(t, Config{}, newFakeNode())
	gone, c := server.dial(t), server.dial(t)
	gone.converse("PING", "+PONG")
	gone.Close()
	eventually(t, "the client is gone", func() bool { return server.clients.count().clients == 1 })
	wantFields(t, c, "stats", "total_connections_received:2", "total_commands_processed:1",
		"total_net_input_bytes:17", "total_net_output_bytes:7", "total_reads_processed:2", "total_writes_processed:1")

	c.converse("CONFIG SET slowlog-log-slower-than 0", ok, "AUTH nobody x", "-WRONGPASS invalid username-password pair or user is disabled.")
	wantFields(t, c, "stats", "acl_access_denied_auth:1", "slowlog_commands_count:2")
	c.converse("CONFIG SET slowlog-log-slower-than -1", ok, "CONFIG RESETSTAT", ok)
	wantFields(t, c, "stats", "total_connections_received:0", "total_commands_processed:1", "total_net_input_bytes:11",
		"acl_access_denied_auth:0", "total_error_replies:0", "slowlog_commands_count:0")
}

func TestSamplesGiveRatesAndRecentBuffers(t *testing.T) {
	server := startOnPipes(t, Config{}, newFakeNode())
	s := newSampler(server.clients, new(memoryPeak))
	began, c := s.latest.Load().taken, server.dial(t)
	c.send("ECHO " + strings.Repeat("x", 994) + "\n")
	eventually(t, "the reply waits", func() bool { return server.clients.all()[0].socket.Buffers().Unsent > 0 })
	s.take(began.Add(2 * time.Second))
	if got := s.latest.Load(); got.commands != 0.5 || got.bytesIn != 500 || got.bytesOut != 0 {
		t.Errorf("the rates are %+v", got)
	}
	c.read()
	server.clients.all()[0].socket.AwaitSent(patience)
	for i := range recentSamples {
		if got := s.latest.Load().recentLargest().output; got != 1002 {
			t.Fatalf("after %d more samples, the largest output is %d", i, got)
		}
		s.take(began.Add(time.Duration(3+i) * time.Second))
	}
	if got := s.latest.Load().recentLargest().output; got != 0 {
		t.Errorf("the largest output is still %d", got)
	}
}

// recordWait enters a pipeline in a server's stats as if it had waited so long.
func (s testServer) recordWait(took time.Duration, lines ...string) {
	calls := make([]command.Call, len(lines))
	for i, line := range lines {
		calls[i], _ = command.Parse(strings.Fields(line))
	}
	(&recorder{stats: s.stats}).record(calls, make([]reply.Value, len(calls)), took)
}

func TestLatencyHistograms(t *testing.T) {
	server := start(t, Config{SlowlogThreshold: time.Hour}, newFakeNode())
	server.recordWait(30*time.Microsecond, "GET a", "GET b", "GET c")
	server.recordWait(time.Millisecond, "GET a", "OBJECT ENCODING a")
	c := server.dial(t)
	wantFields(t, c, "all", "latency_percentiles_usec_get:p50=30.720,p99=1015.808,p99.9=1015.808",
		"cmdstat_get:calls=4,usec=530,usec_per_call=132.50,rejected_calls=0,failed_calls=0")
	c.converse(
		"LATENCY HISTOGRAM GET nope get", "*2 $3 get *4 $5 calls :4 $14 histogram_usec *4 :33 :3 :1056 :4",
		"LATENCY HISTOGRAM object", "*2 $15 object|encoding *4 $5 calls :1 $14 histogram_usec *2 :1056 :1",
		`CONFIG SET latency-tracking-info-percentiles "75.0 1e2"`, ok,
	)
	wantFields(t, c, "latencystats", "latency_percentiles_usec_get:p75=30.720,p100=1015.808")
	c.converse("CONFIG RESETSTAT", ok, "LATENCY HISTOGRAM get", "*0")
}

func TestLatencySpikes(t *testing.T) {
	server := start(t, Config{SlowlogThreshold: 24 * time.Hour}, newFakeNode())
	c := server.dial(t)
	wantMatch := func(line, pattern string) {
		t.Helper()
		if got := c.do(line); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s\n got %q\nwant %s", line, got, pattern)
		}
	}
	server.recordWait(time.Hour, "GET a")
	wantMatch("LATENCY DOCTOR", "monitoring is off")
	c.converse("CONFIG SET latency-monitor-threshold 100000", ok)
	server.recordWait(99*time.Second, "GET a")
	wantMatch("LATENCY DOCTOR", "No client")

	server.stats.spikes.Add(commandEvent, time.Unix(1000, 0), 400*time.Second)
	server.recordWait(100*time.Second, "GET a", "KEYS *")
	server.recordWait(200*time.Second, "GET a")
	wantMatch("LATENCY LATEST", `^\*2 \*4 \$7 command :\d{10} :100000 :400000 \*4 \$12 fast-command :\d{10} :200000 :200000$`)
	wantMatch("LATENCY HISTORY command", `^\*2 \*2 :1000 :400000 \*2 :\d{10} :100000$`)
	wantMatch("LATENCY GRAPH command", `command - high 400000 ms, low 100000 ms \(all time high 400000 ms\)\n-{80}\n# \n# \n# \n##\n`)
	wantMatch("LATENCY DOCTOR", `(?s) command: 2 latency spikes \(average 250000 ms.*SLOWLOG.*fast-command: 1 latency`)
	c.converse("LATENCY RESET command", ":1", "LATENCY RESET", ":1", "LATENCY LATEST", "*0")
}

func TestMemoryStatsHasOnlyRedisFieldsWithTheirTypes(t *testing.T) {
	stats := func(options *redis.Options) map[string]string {
		rdb := redis.NewClient(options)
		defer rdb.Close()
		rdb.Set(t.Context(), "k", "v", 0)
		cmd := redis.NewMapStringInterfaceCmd(t.Context(), "MEMORY", "STATS")
		if err := rdb.Process(t.Context(), cmd); err != nil || cmd.Val()["keys.count"] != int64(1) {
			t.Fatalf("got %v, %v", cmd.Val(), err)
		}
		types := map[string]string{}
		for name, value := range cmd.Val() {
			types[name] = fmt.Sprintf("%T", value)
		}
		return types
	}
	ours := stats(&redis.Options{Addr: start(t, Config{}, newFakeNode()).addr})
	theirs := stats(&redis.Options{Network: "unix", Addr: startRedis(t)})
	for name, kind := range ours {
		if theirs[name] != kind {
			t.Errorf("%s is a %s, and in Redis %q", name, kind, theirs[name])
		}
	}
}

func TestMemoryDoctor(t *testing.T) {
	const gb = 1 << 30
	for want, got := range map[string]string{
		"Nothing looks wrong":       diagnoseMemory(memoryUse{gb, gb, gb, gb}, gb, gb/2, 0),
		"1.00K of data.\nNothing":   diagnoseMemory(memoryUse{1 << 20, 8 << 20, 32 << 20, 40 << 20}, 32<<20, 1024, 0),
		"3.00G were allocated":      diagnoseMemory(memoryUse{gb, gb, gb, gb}, 3*gb, gb, 0),
		"2.00G are free":            diagnoseMemory(memoryUse{gb, gb, 3 * gb, 3 * gb}, gb, gb, 0),
		"1.00G are unused":          diagnoseMemory(memoryUse{gb, 2 * gb, 2 * gb, 2 * gb}, gb, gb, 0),
		"512.00M are held for":      diagnoseMemory(memoryUse{gb, gb, gb, gb}, gb, gb/2, gb/2),
		"768.00M are neither data ": diagnoseMemory(memoryUse{gb, gb, gb, gb}, gb, gb/4, 0),
	} {
		if !strings.Contains(got, want) || strings.Count(got, "\n") != 2 {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
	c := start(t, Config{}, newFakeNode()).dial(t)
	for line, want := range map[string]string{"MEMORY DOCTOR": "This process has", "MEMORY MALLOC-STATS": "\n/gc/heap/live:bytes "} {
		if got := c.do(line); !strings.Contains(got, want) {
			t.Errorf("%s gave %q", line, got)
		}
	}
}
