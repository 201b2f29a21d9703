package clustertest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// facts maps read commands to the answers that they must go on giving.
type facts map[string]string

// writeFacts writes keys and fields, with deadlines and without, through every node.
func writeFacts(t *testing.T, c *harness.Cluster) facts {
	t.Helper()
	f := facts{}
	for i, n := range c.Live() {
		n.Expect(fmt.Sprintf("SET plain:%s %[1]s", n), "OK")
		n.Expect(fmt.Sprintf("SET key:%s %[1]s EX %d", n, 1000+i), "OK")
		n.Expect(fmt.Sprintf("HSETEX hash EX %d FIELDS 1 %s %[2]s", 2000+i, n), "1")
		for _, read := range []string{"GET plain:", "GET key:", "HGET hash "} {
			f[read+n.Name] = n.Name
		}
		f["PEXPIRETIME plain:"+n.Name] = "-1"
		reads := []string{"PEXPIRETIME key:" + n.Name, "HPEXPIRETIME hash FIELDS 1 " + n.Name}
		for i, v := range n.Pipeline(reads...) {
			if f[reads[i]] = resptest.Format(v); !isDeadline(f[reads[i]]) {
				t.Fatalf("%s> %s: got %s, want a deadline", n, reads[i], f[reads[i]])
			}
		}
	}
	return f
}

var isDeadline = regexp.MustCompile(`^\[?\d{13}\]?$`).MatchString

// verify asks every live node. As a leader may answer for a follower, it is
// the digests that show that each node holds the same itself.
func (f facts) verify(t *testing.T, c *harness.Cluster) {
	t.Helper()
	reads := slices.Sorted(maps.Keys(f))
	for _, n := range c.Live() {
		for i, v := range n.Pipeline(reads...) {
			if got, want := resptest.Format(v), f[reads[i]]; got != want {
				t.Fatalf("%s> %s: got %s, want %s", n, reads[i], got, want)
			}
		}
	}
	c.WaitEqualDigests()
}

func TestAcknowledgedWritesSurviveKill(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(*harness.Cluster){
		"leader": func(c *harness.Cluster) { c.Leader().Kill() },
		"all":    (*harness.Cluster).KillAll,
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			f := writeFacts(t, c)
			n := c.Nodes[0]
			n.Expect("SET brief v PX 500", "OK")
			n.Expect("HSETEX hash PX 500 FIELDS 1 brief v", "1")
			due := time.Now().Add(500 * time.Millisecond)
			n.Expect("SET last v", "OK")
			kill(c)

			time.Sleep(time.Until(due.Add(clockTolerance))) // downtime must count
			c.StartAll()
			f["GET last"], f["GET brief"], f["HGET hash brief"], f["HLEN hash"] = "v", "nil", "nil", "3"
			f.verify(t, c)
		})
	}
}

func TestDeadlinesSurviveLeaderChangesAndARestart(t *testing.T) {
	c := start(t)
	f := writeFacts(t, c)
	for range 3 {
		changeLeader(c)
		f.verify(t, c)
	}
	c.KillAll()
	c.StartAll()
	f.verify(t, c)
}

func TestLogRevivesAKeyThatIsOverdueInTheSnapshot(t *testing.T) {
	c := start(t)
	n := c.Leader()
	n.Expect(fmt.Sprint("SET a 10 PX ", shortTTL.Milliseconds()), "OK")
	deadline := n.Int("PEXPIRETIME a")
	c.WaitEqualDigests()
	expectOn(c.Nodes, "SAVE", "OK")
	n.Expect("INCR a", "11")
	n.Expect("PERSIST a", "1")

	waitPast(n, deadline+clockTolerance.Milliseconds())
	c.KillAll()
	c.StartAll()
	facts{"GET a": "11", "PTTL a": "-1"}.verify(t, c)
}

func TestLaggingNodeCatchesUpBySnapshot(t *testing.T) {
	c := start(t, "--snapshot-bytes=4KiB")
	laggard := c.Followers()[0]
	laggard.Kill()
	f := writeFacts(t, c)
	const entries = 50 // more than stay in the log behind a snapshot
	for i, leader := 1, c.Leader(); i <= entries; i++ {
		leader.Expect("INCR n", fmt.Sprint(i))
	}
	f["GET n"] = fmt.Sprint(entries)
	expectOn(c.Live(), "SAVE", "OK")

	c.StartAll()
	laggard.WaitInfo("to install a snapshot", func(i harness.Info) bool { return i.Int("raft_snapshots_installed") > 0 })
	f.verify(t, c)

	// What it installed is on its disk too.
	c.KillAll()
	c.StartAll()
	f.verify(t, c)
}
