package clustertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// audited returns the commands in the audit log of a node's latest process, which logs as JSON.
func audited(t *testing.T, n *harness.Node) (lines []string) {
	t.Helper()
	for text := range strings.Lines(n.Log()) {
		var line struct {
			Audit, User, Client, Command, Within, Outcome string
			Name                                          string `json:"client_name"`
			DB                                            int
		}
		if json.Unmarshal([]byte(text), &line) != nil || line.Audit != "command" {
			continue
		}
		if !strings.HasPrefix(line.Client, "127.") {
			t.Errorf("no client is named in %s", text)
		}
		lines = append(lines, fmt.Sprintf("%s/%s/%d/%s %s: %s", line.User, line.Name, line.DB, line.Within, line.Command, line.Outcome))
	}
	return lines
}

func expectAudited(t *testing.T, n *harness.Node, want ...string) {
	t.Helper()
	if got := audited(t, n); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("the audit log of %s has\n%s\nwant\n%s", n, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestOnlyTheNodeThatTookACommandAuditsIt(t *testing.T) {
	c := start(t, "--log-format=json", "--log-level=error")
	n := c.Followers()[0]
	once := []string{"ONCE", "r", "60000", "EVAL", "redis.call('SELECT', 4) redis.call('FLUSHDB')", "0"}
	conn := n.Dial()
	_, err := conn.Pipeline(append(
		resptest.Split("CONFIG SET loglevel nothing", "ACL SETUSER ada on >hunter ~* +@all", "AUTH ada hunter", "CLIENT SETNAME job", "EXPIRY POLICY SET s: MAX 1000"),
		[]string{"FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('swap', function() return redis.call('SWAPDB', 1, 2) end) -- hunter"},
		[]string{"FUNCTION", "LOAD", "REPLACE", "#!lua name=lib\nreturn 1 hunter"},
		[]string{"FCALL", "swap", "0"}, once, once,
		[]string{"EVAL", "if false then redis.call('FLUSHALL') end", "0"}, []string{"EVAL", "redis.call('FLUSHALL')", "0"}, []string{"QUIT"},
	)...)
	if err != nil {
		t.Fatal(err)
	}
	n.WaitLog("FLUSHALL")
	expectAudited(t, n, "default//0/ CONFIG SET loglevel nothing: done", "default//0/ ACL SETUSER ada on #(redacted) ~* +@all: done",
		"ada/job/0/ FUNCTION LOAD (redacted): done", "ada/job/0/ FUNCTION LOAD REPLACE (redacted): failed", "ada/job/0/script SWAPDB 1 2: done",
		"ada/job/4/script FLUSHDB: done", "ada/job/0/ EXPIRY POLICY SET s: MAX 1000: done", "ada/job/0/script FLUSHALL: done")
	if strings.Contains(n.Log(), "hunter") {
		t.Errorf("a secret is in the log:\n%s", n.Log())
	}

	n.Kill()
	n.Start()
	c.WaitEqualDigests()
	send(t, n.Dial(), "SHUTDOWN NOSAVE")
	n.Wait()
	expectAudited(t, n, "default//0/ SHUTDOWN NOSAVE: done")
	for _, other := range c.Others(n) {
		expectAudited(t, other)
	}
}

func TestChangesOfMembershipAreAudited(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 2, Flags: []string{"--log-level=error"}})
	n := c.Nodes[0]
	joiner := c.Add("n3", n)
	joiner.Start()
	c.WaitHealthy()
	c.WaitFor("a leader to log the change", func() error {
		logs := c.Nodes[0].Log() + c.Nodes[1].Log()
		if !strings.Contains(logs, "a node joins") || !strings.Contains(logs, "audit=member member=n3") {
			return errors.New(logs)
		}
		return nil
	})
	joiner.Do("MEMBER REMOVE n3")
	joiner.WaitLog("audit=command", `command="MEMBER REMOVE n3"`)

	c.KillAll()
	succeed(t, "recover", "--dir", n.Dir, "--yes")
	n.Start()
	n.WaitLog("audit=recovery", "os_user=", "skipped_entry=0")
	n.Terminate()
	n.Start()
	n.Terminate()
	if strings.Contains(n.Log(), "audit=") {
		t.Errorf("a restart is audited:\n%s", n.Log())
	}
}
