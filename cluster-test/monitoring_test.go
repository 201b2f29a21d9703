package clustertest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func TestTheHTTPRoutesAndTheLogTellHowANodeIs(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Flags: []string{"--log-format=json"}})
	urls := map[*harness.Node]string{}
	for _, n := range c.Nodes {
		addr := harness.FreeAddr(t)
		urls[n], n.Flags = "http://"+addr, append(n.Flags, "--http-listen", addr)
	}
	n, profiled := c.Nodes[0], c.Nodes[1]
	profiled.Flags = append(profiled.Flags, "--enable-profiling")
	expect := func(n *harness.Node, path string, status int, phrases ...string) string {
		t.Helper()
		got, body := get(t, urls[n]+path)
		if got != status {
			t.Fatalf("%s%s: got %d, want %d: %.200s", n, path, got, status, body)
		}
		expectPhrases(t, body, phrases...)
		return body
	}
	n.Start()
	expect(n, "/healthz", http.StatusOK)
	expect(n, "/readyz", http.StatusServiceUnavailable, "not ready: ")
	expect(n, "/metrics", http.StatusOK, "\ntenure_ready 0\n")
	c.StartAll()

	expectOn(c.Nodes, "DEBUG SET-ACTIVE-EXPIRE 0", "OK")
	if _, err := n.Try("users\"text\n}", "x"); err != nil {
		t.Fatal(err)
	}
	n.Pipeline("SET a v", "SET b v", "SET overdue v PX 1", "INCR a", "EVAL redis.log(3,'users\"text\\n}') 0")
	c.WaitEqualDigests()
	waitPast(n, n.Info().Int("raft_time_ms")+1)
	expect(n, "/readyz", http.StatusOK)
	metrics := expect(n, "/metrics", http.StatusOK, "\ntenure_ready 1\n", "\ntenure_voters 3\n", `tenure_keys{db="0"} 2`, "\ntenure_overdue_keys 1\n",
		`tenure_commands_total{command="set"} 3`, `tenure_command_errors_total{command="incr"} 1`, `tenure_member_reachable{member="n3"} 1`,
		`tenure_request_duration_seconds_count{kind="write"} 1`, "\ntenure_apply_seconds ", "go_goroutines")
	if strings.Contains(metrics, "users") {
		t.Error("a client's text is in the metrics")
	}
	if m := status(t, n).Members[0]; m.Keys != 2 || m.Overdue != 1 || m.Lag != 0 {
		t.Errorf("the status of %s is %+v, %+v", n, m, m.MemberStats)
	}
	expect(n, "/debug/pprof/heap", http.StatusNotFound)
	expect(profiled, "/debug/pprof/heap", http.StatusOK)
	expect(profiled, "/debug/pprof/cmdline", http.StatusNotFound)

	var logs strings.Builder
	for _, n := range c.Nodes {
		for line := range strings.Lines(n.Log()) {
			if logs.WriteString(line); !json.Valid([]byte(line)) {
				t.Errorf("%s logs %q", n, line)
			}
		}
	}
	expectPhrases(t, logs.String(), `users\"text\n}`)

	for _, other := range c.Others(n) {
		other.Kill()
	}
	c.WaitFor("it to be unready", func() error {
		if status, body := get(t, urls[n]+"/readyz"); !strings.Contains(body, "no majority") {
			return fmt.Errorf("%d %s", status, body)
		}
		return nil
	})
	expect(n, "/healthz", http.StatusOK)
}

func TestTheLeadersMaxMemoryHoldsOnEveryNode(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Flags: []string{steadyLeader}})
	limited := c.Nodes[0]
	limited.Flags = append(limited.Flags, "--maxmemory=10KiB")
	c.StartAll()
	elect(c, limited)
	followers := c.Followers()
	followers[0].Expect("SET kept v", "OK")
	followers[0].Expect("SET brief "+large, "OK")
	for _, n := range c.Nodes {
		expectCode(t, n.Do("SET k v"), "OOM")
	}
	// Replay must refuse what was refused, although this node has no limit of its own.
	followers[1].Restart()
	c.WaitHealthy()
	c.WaitEqualDigests()
	source := loneNode(t)
	source.Expect("SET imported v", "OK")
	fail(t, "OOM", "import", "--from", source.Addr, "--addr", limited.Addr)
	followers[1].Expect("PEXPIRE brief 10", "1")
	waitReply(c, followers[1], "SET k v", "OK") // once the large key has expired
	expectOn(c.Nodes, "MGET kept k brief", "[v v nil]")
}

// clientFigures returns the fields of INFO that are about clients.
func clientFigures(n *harness.Node) harness.Info {
	return harness.ParseInfo(n.Do("INFO clients stats").Text)
}
