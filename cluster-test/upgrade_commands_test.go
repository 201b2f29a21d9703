package clustertest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/resptest"
)

// This file has the commands that cross between the builds in TestRollingUpgrade, and that the
// trial's clients do not send.

// checkMessages publishes and lets a key expire through each node, while every node has a
// subscriber and a client that caches the key.
func (u *upgrade) checkMessages() {
	t := u.t
	var subscribers, caches []*resptest.Conn
	for _, n := range u.nodes {
		subscriber, cache := subscribeTo(t, n, "news"), track(t, n, "")
		defer subscriber.Close()
		defer cache.Close()
		converse(t, subscriber, "SUBSCRIBE __keyspace@0__:brief", "[subscribe __keyspace@0__:brief 2]")
		subscribers, caches = append(subscribers, subscriber), append(caches, cache)
	}
	for _, n := range u.nodes {
		for _, cache := range caches {
			converse(t, cache, "GET brief", "nil")
		}
		n.Expect("CONFIG SET notify-keyspace-events Kx", "OK")
		counted := u.subscribersCountedBy(n)
		n.Expect("PUBSUB NUMSUB news", fmt.Sprintf("[news %d]", counted))
		n.Expect("PUBLISH news from-"+n.Name, fmt.Sprint(counted))
		n.Expect("SET brief v PX 1", "OK")
		for _, subscriber := range subscribers {
			expectReply(t, subscriber, "[message news from-"+n.Name+"]")
			expectReply(t, subscriber, "[message __keyspace@0__:brief expired]")
		}
		for _, cache := range caches {
			expectReply(t, cache, "[invalidate [brief]]")
		}
	}
}

// subscribersCountedBy takes each node to have one subscriber. All of those get every message, but
// the old release does not exchange counts. So an old node counts only its own subscriber, and a
// new node counts those of the new nodes.
func (u *upgrade) subscribersCountedBy(n *harness.Node) (count int) {
	for _, other := range u.nodes {
		if other == n || n.Binary == u.new.binary && other.Binary == u.new.binary {
			count++
		}
	}
	return count
}

// checkOperatorCommands sends each node the commands that need the leader or the other members.
// The refusals show that an error made by one build keeps its meaning on the other.
func (u *upgrade) checkOperatorCommands(leader *harness.Node) {
	t := u.t
	for _, n := range u.nodes {
		n.Expect(masterAddr, "["+spaced(leader.Addr)+"]")
		n.Expect("MEMBER LEAD "+leader.Name, leader.Name)
		u.checkMemberList(n, leader)
		expectPhrases(t, n.Do("MEMBER REMOVE n9").Text, `ERR `, `no member called "n9"`)
		expectCode(t, n.Do("CLOCK REWIND"), "ERR")
		converse(t, n.Dial(), "DEL absent", "0", "WAIT 2 0", "2")

		user := fmt.Sprint("user", u.rounds, n.Name)
		n.Expect("ACL SETUSER "+user+" on >pw ~own:* +@all", "OK")
		sha := n.Do("SCRIPT LOAD return'" + user + "'").Text
		for _, other := range u.nodes {
			other.Expect("EVALSHA "+sha+" 0", user)
			expectCode(t, exchange(t, loggedIn(t, other, user+" pw"), "SET other v"), "NOPERM")
		}
	}
}

// checkTools runs this release's tools against a node of either build.
func (u *upgrade) checkTools(n *harness.Node) {
	backup := filepath.Join(u.t.TempDir(), "backup")
	succeed(u.t, "status", "--addr", n.Addr)
	succeed(u.t, "backup", backup, "--addr", n.Addr)
	expectPhrases(u.t, succeed(u.t, "verify", backup), "is a sound backup")
}

// checkScriptKill stops a script on the leader through each of the other nodes. It must run
// without the trial's load, whose scripts it could stop instead.
func (u *upgrade) checkScriptKill(leader *harness.Node) {
	elect(u.cluster, leader)
	for _, follower := range u.cluster.Others(leader) {
		mark := fmt.Sprintf("spinning for %s in round %d", follower, u.rounds)
		script := "redis.log(redis.LOG_WARNING, '" + mark + "') while true do end"
		conn := follower.Dial()
		if err := conn.Send(eval(script, "0")); err != nil {
			u.t.Fatal(err)
		}
		leader.WaitLog(mark)
		follower.Expect("SCRIPT KILL", "OK")
		expectPhrases(u.t, receive(u.t, conn).Text, "SCRIPT KILL")
		expectCode(u.t, follower.Do("SCRIPT KILL"), "NOTBUSY")
	}
}

// checkMemberList checks that a node reaches every member, and gets each one's count of keys.
func (u *upgrade) checkMemberList(n, leader *harness.Node) {
	var report struct {
		Leader  string
		Members []struct {
			Reachable bool
			Keys      int
		}
	}
	text := n.Do("MEMBER LIST").Text
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		u.t.Fatalf("%s> MEMBER LIST: %v in %s", n, err, text)
	}
	answered := 0
	for _, member := range report.Members {
		if member.Reachable && member.Keys > 0 {
			answered++
		}
	}
	if report.Leader != leader.Name || answered != len(u.nodes) {
		u.t.Fatalf("%s leads three members, but %s lists %s", leader, u.describe(n), text)
	}
}

// leaseCommands are those that need versions.Leases, in an order in which each succeeds.
var leaseCommands = []string{
	"LEASE ACQUIRE new:lock ada 60000",
	"LEASE ACQUIRE new:lock ada 60000 BLOCK 10",
	"LEASE RENEW new:lock ada 60000",
	"LEASE GET new:lock",
	"LEASE RELEASE new:lock ada",
	"LEASE RAISE 1",
	"ONCE new:once 60000 SET new:k v",
	"CL.THROTTLE new:rate 10 10 60",
	"EXPIRY EXPLAIN new:k",
	"EXPIRY POLICY SET new:idle: IDLE 60000",
	"EXPIRY POLICY SET new:capped: LIFETIME 60000",
	"EXPIRY POLICY SET new:both: DEFAULT 1000 IDLE 60000 LIFETIME 60000",
}

// expectLeasesRefused checks that no node lets anything of versions.Leases take effect.
func (u *upgrade) expectLeasesRefused() {
	t := u.t
	allNew := !slices.ContainsFunc(u.nodes, func(n *harness.Node) bool { return n.Binary == u.old.binary })
	for _, n := range u.cluster.Live() {
		expectRefusal := func(sent string, v reply.Value) {
			t.Helper()
			// A policy's options are read when its entry is applied, and the reply may be that of an old leader.
			knowsWhy := n.Binary == u.new.binary && (allNew || !strings.HasPrefix(sent, "EXPIRY POLICY"))
			if !v.IsError() || knowsWhy && !strings.Contains(v.Text, fmt.Sprint("cluster version ", versions.Leases)) {
				t.Fatalf("%s> %s: got %s", u.describe(n), sent, resptest.Format(v))
			}
		}
		for _, line := range append(leaseCommands, "FENCED new:lock 1 SET new:k v") {
			expectRefusal(line, n.Do(line))
		}
		for _, first := range []string{"ONCE new:once 60000", "FENCED new:lock 1", leaseCommands[0], leaseCommands[len(leaseCommands)-1]} {
			// The refusal may come when the command is queued, from EXEC, or among EXEC's replies.
			replies := n.Pipeline("MULTI", first, "EXEC")
			replies = append(replies, replies[2].Items...)
			expectRefusal(first+" in MULTI", replies[max(0, slices.IndexFunc(replies, reply.Value.IsError))])
		}
		if v := n.Do("EVAL return(redis.call('LEASE','ACQUIRE','new:lock','ada',60000)) 0"); !v.IsError() {
			t.Fatalf("a script on %s got the token %s", u.describe(n), resptest.Format(v))
		}
		n.Expect("KEYS new:*", "[]")
		if policies := resptest.Format(n.Do("EXPIRY POLICY LIST")); strings.Contains(policies, "new:") {
			t.Fatalf("%s has the policies %s", u.describe(n), policies)
		}
	}
	u.cluster.WaitEqualDigests()
}

// expectLeasesServed sends the same commands once the version has risen.
func (u *upgrade) expectLeasesServed() {
	for _, n := range u.nodes {
		runIn(u.t, n, 0, strings.Join(leaseCommands, ";"))
		expectCode(u.t, n.Do("FENCED new:lock 1 SET new:k v"), "STALE")
		n.Expect("DEL new:once new:k new:rate", "3")
	}
}
