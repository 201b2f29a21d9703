package clustertest

import (
	"fmt"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/internal/resptest"
)

const (
	clockTolerance = history.Tolerance
	year           = 365 * 24 * time.Hour
)

// A timer is a key, and the true times between which it must expire.
type timer struct {
	key              string
	earliest, latest time.Time
}

func setTimer(n *harness.Node, key string, ttl time.Duration) timer {
	earliest := time.Now().Add(ttl - clockTolerance)
	n.Expect(fmt.Sprintf("SET %s v PX %d", key, ttl.Milliseconds()), "OK")
	return timer{key, earliest, time.Now().Add(ttl + clockTolerance)}
}

// watchTimers reads the keys until all are gone. A read counts against a key only if
// it lies wholly on the wrong side of the limit, so a slow machine cannot fail it.
func watchTimers(t *testing.T, c *harness.Cluster, timers ...timer) {
	t.Helper()
	var reads []string
	for _, timer := range timers {
		reads = append(reads, "EXISTS "+timer.key)
	}
	sessions := map[*harness.Node]session{}
	for _, n := range c.Live() {
		sessions[n] = openSession(t, n.Addr)
	}
	c.WaitFor("the keys to expire", func() (err error) {
		for n, s := range sessions {
			asked := time.Now()
			replies := s.all(resptest.Split(reads...)...)
			for i, timer := range timers {
				exists := replies[i].Int == 1
				switch {
				case exists && asked.After(timer.latest):
					t.Fatalf("%s is still on %s, %v after the limit", timer.key, n, asked.Sub(timer.latest))
				case !exists && time.Now().Before(timer.earliest):
					t.Fatalf("%s is gone from %s, %v before the limit", timer.key, n, time.Until(timer.earliest))
				case exists:
					err = fmt.Errorf("%s exists", timer.key)
				}
			}
		}
		return err
	})
}

func waitField(nodes []*harness.Node, field, want string) {
	for _, n := range nodes {
		n.WaitInfo(fmt.Sprintf("to report %s:%s", field, want), func(i harness.Info) bool { return i[field] == want })
	}
}

// waitClusterTime waits until cluster time is about that far from true on every node.
func waitClusterTime(c *harness.Cluster, offset time.Duration) {
	for _, n := range c.Live() {
		n.WaitInfo(fmt.Sprintf("to be %v from true time", offset), func(i harness.Info) bool {
			return (time.Until(i.Time()) - offset).Abs() < clockTolerance
		})
	}
}

func TestSteppedLeaderClockMovesNoExpiry(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]time.Duration{"hour ahead": time.Hour, "hour back": -time.Hour, "year ahead": year} {
		t.Run(name, func(t *testing.T) {
			c := start(t, steadyLeader)
			leader := c.Leader()
			f := writeFacts(t, c)
			before := setTimer(leader, "before", 2*time.Second)

			leader.Skew(step)
			waitField(c.Nodes, "raft_stray_clocks", leader.Name)
			watchTimers(t, c, before, setTimer(leader, "during", time.Second))
			for _, n := range c.Nodes {
				n.WaitLog("strays", "stray="+leader.Name)
			}

			across := setTimer(leader, "across", 1500*time.Millisecond)
			leader.Skew(0)
			waitField(c.Nodes, "raft_stray_clocks", "")
			watchTimers(t, c, across, setTimer(leader, "after", time.Second))
			f.verify(t, c)
		})
	}
}

func TestNodeWithAWrongClockTakesOver(t *testing.T) {
	c := start(t)
	stray := c.Nodes[2]
	if c.Leader() == stray {
		changeLeader(c)
	}
	stray.Skew(time.Hour)
	before := setTimer(stray, "before", 2*time.Second)
	elect(c, stray)

	// With one other node left, no majority agrees on any time.
	c.Others(stray)[0].Kill()
	waitField(c.Live(), "raft_clock", "unsteered")
	watchTimers(t, c, before, setTimer(stray, "after", time.Second))
}

func TestClockRewindAfterMostClocksWereAhead(t *testing.T) {
	c := start(t, steadyLeader)
	n := c.Followers()[0]
	expectCode(t, n.Do("CLOCK REWIND"), "ERR")
	expectOn(c.Nodes, "DEBUG SET-ACTIVE-EXPIRE 0", "OK")
	n.Expect("SET minute v EX 60", "OK")
	n.Expect("SET day v EX 86400", "OK")
	f := facts{"PEXPIRETIME day": resptest.Format(n.Do("PEXPIRETIME day")), "GET minute": "nil"}

	for _, n := range c.Nodes[:2] {
		n.Skew(time.Hour)
	}
	waitClusterTime(c, time.Hour)
	f.verify(t, c)
	for _, n := range c.Nodes[:2] {
		n.Skew(0)
	}
	waitField(c.Nodes, "raft_clock", "ahead")
	n.WaitLog("tenure clock rewind")

	n.Expect("CLOCK REWIND", "OK")
	waitClusterTime(c, 0)
	waitField(c.Nodes, "raft_clock", "agreed")
	f.verify(t, c)
	watchTimers(t, c, setTimer(n, "after", time.Second))

	c.KillAll()
	c.StartAll()
	waitClusterTime(c, 0)
	f.verify(t, c)
}

func TestColdStartWithoutAgreementWaitsForClockTrust(t *testing.T) {
	c := startProxied(t, quickErrors)
	f := writeFacts(t, c)
	c.KillAll()

	// The two meet only once their clocks are wrong. Neither is so wrong that it expires a key.
	c.Cut(harness.Reset, c.Nodes[0], c.Nodes[1])
	for i, n := range c.Nodes[:2] {
		n.Start()
		n.Skew(time.Duration(i+1) * time.Minute)
	}
	c.Heal()
	n := c.Nodes[0]
	n.WaitLog("tenure clock trust")
	expectCode(t, n.Do("SET k v"), "CLUSTERDOWN")

	waitReply(c, n, "CLOCK TRUST", "OK")
	f["GET k"] = "nil"
	f.verify(t, c)
}
