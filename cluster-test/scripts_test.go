package clustertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

const (
	// outOfTime is in the error of a script that passed --max-script-time.
	outOfTime = "time limit"
	// doomedWrites begin the scripts that will be stopped.
	doomedWrites = `redis.call('SET', 'kept', 'changed') redis.call('RPUSH', 'added', 'v') `
)

// ask is Do for arguments that have spaces.
func ask(t *testing.T, n *harness.Node, args ...string) reply.Value {
	t.Helper()
	v, err := n.Try(args...)
	if err != nil {
		t.Fatalf("%s> %q: %v", n, args, err)
	}
	return v
}

// expectStopped runs a script that writes, and checks that it fails for the given cause,
// leaves no trace and costs no election.
func expectStopped(t *testing.T, c *harness.Cluster, script, cause string, meanwhile func()) {
	t.Helper()
	leader, follower := c.Leader(), c.Followers()[0]
	follower.Expect("SET kept v", "OK")
	term, digest := leader.Info()["raft_term"], c.WaitEqualDigests()

	conn := follower.Dial()
	if err := conn.Send(eval(doomedWrites+script, "0")); err != nil {
		t.Fatal(err)
	}
	meanwhile()
	if v := receive(t, conn); v.Code() != "ERR" || !strings.Contains(v.Text, cause) {
		t.Fatalf("%s: got %.200s, want an error with %q", script, resptest.Format(v), cause)
	}

	converse(t, conn, "EVAL return(redis.call('GET','kept')) 0", "v", "EXISTS added", "0")
	if after := c.WaitEqualDigests(); after != digest {
		t.Fatalf("%s: the digest went from %s to %s", script, digest, after)
	}
	for _, n := range c.Nodes {
		expectField(t, n, "raft_term", term)
	}
}

func TestScriptPastItsTimeChangesNothing(t *testing.T) {
	// A leader that fell silent for as long as the script runs would be replaced.
	c := start(t, steadyLeader, "--max-script-time=3s", "--request-timeout=20s")
	expectStopped(t, c, `while true do pcall(function() while true do end end) end`, outOfTime+" of 3s", func() {})
}

func TestScriptPastItsSpaceOrKilledChangesNothing(t *testing.T) {
	c := start(t, steadyLeader, "--max-script-time=1h", "--max-script-memory=32MiB", "--request-timeout=1m")
	for _, tc := range []struct{ script, cause string }{
		{`local t = {} while true do t[#t + 1] = string.rep('x', 2^20) .. #t end`, "memory limit of 33554432 bytes"},
		{`local function f() return 1 + f() end return f()`, "nested calls"},
	} {
		expectStopped(t, c, tc.script, tc.cause, func() {})
	}

	t.Log("a script is killed through another node")
	leader, other := c.Leader(), c.Followers()[1]
	expectStopped(t, c, `redis.log(redis.LOG_WARNING, 'now spinning') while true do end`, "SCRIPT KILL", func() {
		leader.WaitLog("now spinning")
		other.Expect("SCRIPT KILL", "OK")
	})
	expectCode(t, other.Do("SCRIPT KILL"), "NOTBUSY")
}

func TestScriptCacheIsOnEveryNodeAndSurvivesARestart(t *testing.T) {
	c := start(t)
	follower := c.Followers()[0]
	load := func(source string) string { return ask(t, follower, "SCRIPT", "LOAD", source).Text }
	flushed := load("return 'flushed'")
	follower.Expect("SCRIPT FLUSH", "OK")
	inSnapshot := load("return 'snapshot'")
	for _, n := range c.Nodes {
		index := c.Leader().Info().Int("raft_commit_index")
		n.WaitInfo("to catch up", func(i harness.Info) bool { return i.Int("raft_applied_index") >= index })
		n.Expect("SAVE", "OK")
		n.WaitInfo("to have a snapshot", func(i harness.Info) bool { return i.Int("raft_snapshot_index") >= index })
	}
	inLog := load("return 'log'")

	c.KillAll()
	c.StartAll()
	// Scripts run on the leader, so only as the leader does a node show its own cache.
	for _, n := range c.Nodes {
		elect(c, n)
		expectOn(c.Nodes, fmt.Sprintln("SCRIPT EXISTS", flushed, inSnapshot, inLog), "[0 1 1]")
		expectOn(c.Nodes, "EVALSHA "+inSnapshot+" 0", "snapshot")
		expectOn(c.Nodes, "EVALSHA "+inLog+" 0", "log")
		expectCode(t, n.Do("EVALSHA "+flushed+" 0"), "NOSCRIPT")
	}
}

func TestScriptDrawsTheSameChanceAndTimeForEveryNode(t *testing.T) {
	const script = `
		for i = 1, 100 do redis.call('SADD', KEYS[2], i) end
		local drawn = table.concat({
			math.random(2^30), table.concat(redis.call('TIME'), '.'), os.clock(),
			redis.call('SRANDMEMBER', KEYS[2]), redis.call('SPOP', KEYS[2])}, ' ')
		redis.call('SET', KEYS[1], drawn)
		return drawn`
	c := start(t)
	drawn := facts{}
	for _, n := range c.Nodes {
		v := ask(t, n, eval(script, fmt.Sprintf("2 drawn:%s set:%[1]s", n))...)
		if v.IsError() {
			t.Fatal(v.Text)
		}
		drawn["GET drawn:"+n.Name] = v.Text
		drawn[fmt.Sprintln("SISMEMBER", "set:"+n.Name, strings.Fields(v.Text)[4])] = "0"
	}
	digest := c.WaitEqualDigests()

	c.KillAll()
	c.StartAll()
	drawn.verify(t, c)
	if replayed := c.WaitEqualDigests(); replayed != digest {
		t.Fatalf("the digest went from %s to %s in a replay", digest, replayed)
	}
}
