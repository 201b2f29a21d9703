package clustertest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// loadFunction loads a library with one function, both of that name.
func loadFunction(t *testing.T, n *harness.Node, name, body string) {
	t.Helper()
	source := "#!lua name=" + name + "\nlocal calls = 0\nredis.register_function('" + name + "', function(keys, args) " + body + " end)"
	if v := ask(t, n, "FUNCTION", "LOAD", "REPLACE", source); v.Text != name {
		t.Fatalf("loading %s: %s", name, resptest.Format(v))
	}
}

func TestFunctionsOutliveAFailoverARestartAndARestore(t *testing.T) {
	const counting = "calls = calls + 1 return calls"
	c := start(t)
	loadFunction(t, c.Followers()[0], "saved", counting)
	for _, n := range c.Nodes {
		index := c.Leader().Info().Int("raft_commit_index")
		n.WaitInfo("to catch up", func(i harness.Info) bool { return i.Int("raft_applied_index") >= index })
		n.Expect("SAVE", "OK")
		n.WaitInfo("to have a snapshot", func(i harness.Info) bool { return i.Int("raft_snapshot_index") >= index })
	}
	loadFunction(t, c.Followers()[0], "logged", counting)
	expectBoth := func(nodes ...*harness.Node) {
		t.Helper()
		expectOn(nodes, "FCALL saved 0", "1")
		expectOn(nodes, "FCALL logged 0", "1")
	}
	expectBoth(c.Nodes...)

	t.Log("after a failover")
	survivors := c.Followers()
	c.Leader().Kill()
	expectBoth(survivors...)

	t.Log("after a restart from a snapshot and the log")
	c.KillAll()
	c.StartAll()
	expectBoth(c.Nodes...)

	t.Log("after a backup and a restore")
	n, file := survivors[0], filepath.Join(t.TempDir(), "backup")
	succeed(t, "backup", file, "--addr", n.Addr)
	n.Expect("FUNCTION FLUSH", "OK")
	loadFunction(t, n, "later", counting)
	startTool(t, "restore", file, "--addr", n.Addr).expect(1, "library 'later'", "--force")
	n.Expect("FCALL later 0", "1")
	succeed(t, "restore", "--force", file, "--addr", n.Addr)
	expectBoth(c.Nodes...)
	n.Expect("FCALL later 0", "ERR Function not found")
}

func TestImportCopiesLibrariesOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	source, target := importSource(t), loneNode(t)
	const register = "\nredis.register_function('%s', function() return 'imported' end)"
	openSession(t, source).all(
		[]string{"FUNCTION", "LOAD", "#!lua name=replaced" + fmt.Sprintf(register, "replaced")},
		[]string{"FUNCTION", "LOAD", "#!lua name=rival" + fmt.Sprintf(register, "own")},
		strings.Fields("ACL SETUSER reader on >pw ~* +@read +info +time +select +multi +exec"),
	)
	loadFunction(t, target, "replaced", "return 'old'")
	loadFunction(t, target, "own", "return 'old'")

	startImport(t, "redis://reader:pw@"+source, target.Addr).expect(1, "could not copy the libraries", "+function|list")
	target.Expect("FCALL replaced 0", "old")
	startImport(t, source, target.Addr).expect(1, "libraries of functions: 1 copied, 1 not copied", "library rival: ERR Function own already exists")
	target.Expect("FCALL replaced 0", "imported")
	target.Expect("FCALL own 0", "old")
}

func TestARunningFunctionIsSeenAndKilledThroughAFollower(t *testing.T) {
	c := start(t, steadyLeader, "--max-script-time=1h", "--request-timeout=1m")
	leader, caller, other := c.Leader(), c.Followers()[0], c.Followers()[1]
	loadFunction(t, caller, "spin", `redis.call('SET', keys[1], 1) redis.log(redis.LOG_WARNING, 'now spinning')
		while true do redis.call('INFO') redis.call('WAIT', 9, 0) end`)
	conn := caller.Dial()
	if err := conn.Send([]string{"FCALL", "spin", "1", "k", "v"}); err != nil {
		t.Fatal(err)
	}
	leader.WaitLog("now spinning")
	for _, n := range []*harness.Node{leader, other} {
		if got := resptest.Format(n.Do("FUNCTION STATS")); !strings.Contains(got, "name spin command [fcall spin 1 k v] duration_ms") {
			t.Errorf("FUNCTION STATS on %s: %s", n, got)
		}
	}
	other.Expect("FUNCTION KILL", "OK")
	if v := receive(t, conn); !strings.Contains(v.Text, "killed") {
		t.Fatalf("got %s", resptest.Format(v))
	}
	other.Expect("EXISTS k", "0")

	t.Log("the leader answers INFO, if the caller may ask")
	loadFunction(t, caller, "where", `return redis.call('INFO', 'raft'):match('raft_node_id:(%w+)')`)
	caller.Expect("FCALL where 0", leader.Name)
	converse(t, conn, "ACL SETUSER app on nopass +@all -info", "OK", "AUTH app any", "OK")
	if v, err := conn.Do("FCALL", "where", "0"); err != nil || !strings.Contains(v.Text, "ACL failure in script") {
		t.Errorf("without the right to INFO: got %s, %v", resptest.Format(v), err)
	}
}
