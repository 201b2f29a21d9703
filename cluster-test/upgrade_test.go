package clustertest

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
)

var runUpgrade = flag.Bool("upgrade", false, "build an old release from git history, and upgrade a cluster from it")

// The release that the upgrade starts from, and the highest cluster version that it supports.
const (
	oldRevision = "c47de85cc8fa08d5a4d7b3c26d068b56690b7d78"
	oldVersion  = versions.Lifetimes
)

// A build is one of the two executables in the upgrade.
type build struct{ name, binary string }

// An upgrade is a cluster under load whose nodes run either of two builds.
type upgrade struct {
	*trial
	old, new build
	// stored is the data that was written before the upgrade, and that no step may change.
	stored map[string]string
}

// TestRollingUpgrade takes three nodes from an old release to this one, a node at a time and under
// the load of TestLinearizable. On the way, each build leads while the other follows, both as
// the majority and as the minority.
func TestRollingUpgrade(t *testing.T) {
	if !*runUpgrade {
		t.Skip("needs -upgrade, as it compiles an old release")
	}
	u := startOldCluster(t)
	n1, n2, n3 := u.nodes[0], u.nodes[1], u.nodes[2]
	kill, erase := (*harness.Node).Kill, func(n *harness.Node) { killAndErase(n) }

	u.tryAndGoBack()
	u.step("upgrade n1 while it leads", oldVersion, func() {
		elect(u.cluster, n1)
		u.restartAs(u.new, n1)
	})
	// An erased member leaves the configuration for a moment, and then no longer holds the version
	// back. So an old node is erased only here, where there is a second one.
	u.leadAcrossBuilds(n1, n2, erase)
	u.leadAcrossBuilds(n2, n1, erase)

	u.step("upgrade n2, and roll it back", oldVersion, func() {
		u.restartAs(u.new, n2)
		saveSnapshot(n2)
		u.restartAs(u.old, n2)
	})
	u.step("upgrade n2 again", oldVersion, func() { u.restartAs(u.new, n2) })
	u.leadAcrossBuilds(n2, n3, kill)
	u.leadAcrossBuilds(n3, n2, kill)

	u.step("stop n3, the last old node", oldVersion, func() {
		n3.Terminate()
		u.waitAllRolesSucceed()
		throughout(time.Second, func() { u.expectVersion(oldVersion) })
		u.cluster.StartAll()
	})
	u.step("upgrade n3", command.LatestVersion(), func() {
		u.restartAs(u.new, n3)
		waitField(u.nodes, "raft_cluster_version", fmt.Sprint(command.LatestVersion()))
		u.waitAllRolesSucceed()
	})
	u.expectLeasesServed()
	u.step("restart all nodes", command.LatestVersion(), func() {
		u.waitAllRolesSucceed() // which now include those of leases, ONCE and sessions
		u.cluster.KillAll()
		u.cluster.StartAll()
	})
	u.expectOnlyStoredData()
	u.expectOldReleaseToRefuse(n1)
}

// tryAndGoBack runs the new build on all nodes under --hold-version, and then the old one again.
func (u *upgrade) tryAndGoBack() {
	u.step("upgrade all nodes under --hold-version", oldVersion, func() {
		for _, n := range u.nodes {
			n.Env = []string{fmt.Sprint("TENURE_HOLD_VERSION=", oldVersion)}
			u.restartAs(u.new, n)
		}
		u.waitAllRolesSucceed()
		throughout(time.Second, func() { u.expectVersion(oldVersion) })
	})

	written, keys := facts{}, ""
	write := func(n *harness.Node, key string, size int) {
		n.Expect(fmt.Sprintf("SET %s %s EX 9999", key, strings.Repeat("v", size)), "OK")
		written["STRLEN "+key], written["PEXPIRETIME "+key] = fmt.Sprint(size), fmt.Sprint(n.Int("PEXPIRETIME "+key))
		keys += " " + key
	}
	for _, n := range u.nodes {
		write(n, "in-snapshot:"+n.Name, 10)
		saveSnapshot(n)
	}
	backup := filepath.Join(u.t.TempDir(), "backup")
	succeed(u.t, "backup", backup, "--addr", u.nodes[0].Addr)
	write(u.nodes[0], "large", 2<<20) // which a later version would give a file of its own
	write(u.nodes[0], "in-log", 10)

	// All go back at once, so that no node can mend another's loss.
	u.cluster.KillAll()
	for _, n := range u.nodes {
		n.Binary = u.old.binary
	}
	u.cluster.StartAll()
	written.verify(u.t, u.cluster)
	if out, err := exec.Command(u.old.binary, "verify", backup).CombinedOutput(); err != nil {
		u.t.Fatalf("the old release refuses the backup: %s", out)
	}
	u.nodes[0].Expect("DEL"+keys, fmt.Sprint(len(written)/2))

	u.step("upgrade all nodes under --hold-version again, and go back one at a time", oldVersion, func() {
		for _, n := range u.nodes {
			u.restartAs(u.new, n)
		}
		u.waitAllRolesSucceed()
		for _, n := range u.nodes {
			saveSnapshot(n)
			n.Env = nil
			u.restartAs(u.old, n)
		}
		u.waitAllRolesSucceed()
	})
}

// expectOldReleaseToRefuse checks that the old build does not start on a directory that has a journal, of
// which it would know nothing.
func (u *upgrade) expectOldReleaseToRefuse(n *harness.Node) {
	n.Kill()
	n.Binary = u.old.binary
	n.Launch()
	if status := n.Wait(); status <= 0 {
		u.t.Errorf("%s exited with status %d", u.describe(n), status)
	}
	expectPhrases(u.t, n.Log(), "has format 3", "run a newer release")
}

func startOldCluster(t *testing.T) *upgrade {
	t.Helper()
	u := &upgrade{old: build{"old", harness.BinaryAt(t, oldRevision)}, new: build{"new", harness.Binary(t)}}
	flags := []string{steadyLeader, "--snapshot-bytes=32KiB", "--request-timeout=20s", "--max-script-time=15s"}
	c := harness.Start(t, harness.Options{Binary: u.old.binary, Flags: flags})
	fillWithEveryType(t, c.Leader().Addr)
	u.stored = contents(t, c.Leader().Addr)
	u.trial = newTrial(t, c, c.Nodes, chooseSeed(t))
	u.expectVersion(oldVersion)
	return u
}

// step runs an action as one round of the trial. Afterwards the cluster must be at that version.
func (u *upgrade) step(name string, version versions.Version, action func()) {
	u.t.Log(name)
	u.round(func() []history.Note {
		began := time.Now()
		action()
		u.cluster.WaitHealthy()
		return []history.Note{{Text: name, Start: began, End: time.Now()}}
	})
	u.expectVersion(version)
	if version < versions.Leases {
		u.expectLeasesRefused()
	}
}

// leadAcrossBuilds makes a node serve as the leader of a follower that runs the other build. It
// takes the follower down, so that the leader must send it a snapshot. Last, it kills the leader.
func (u *upgrade) leadAcrossBuilds(leader, follower *harness.Node, takeDown func(*harness.Node)) {
	if leader.Binary == follower.Binary {
		u.t.Fatalf("%s and %s run the same build", leader, follower)
	}
	u.checkScriptKill(leader)
	u.step(fmt.Sprintf("%s leads, and %s follows", u.describe(leader), u.describe(follower)), oldVersion, func() {
		// Each build hands over to the other, and forwards the request to do so.
		follower.Expect("MEMBER LEAD "+follower.Name, follower.Name)
		leader.Expect("MEMBER LEAD "+leader.Name, leader.Name)
		u.cluster.WaitHealthy()
		before := leader.Info()

		u.waitAllRolesSucceed()
		u.checkMessages()
		u.checkOperatorCommands(leader)
		u.checkTools(follower)
		takeDown(follower)
		u.catchUpBySnapshot(leader, follower)

		after := leader.Info()
		if !before.Leads() || !after.Leads() || before["raft_term"] != after["raft_term"] {
			u.t.Fatalf("%s did not lead throughout. It reported\n%v, and then\n%v", leader, before, after)
		}
		if after.Int("raft_delete_entries") == before.Int("raft_delete_entries") {
			u.t.Fatalf("%s deleted no expired item while it led", leader)
		}

		leader.Kill()
		u.cluster.Leader()
		leader.Start()
	})
}

// waitAllRolesSucceed waits until each kind of client has succeeded through each running node.
// Between them, the roles read, write, block, and run scripts and transactions.
func (u *upgrade) waitAllRolesSucceed() {
	before := u.scores.successesByNode()
	u.cluster.WaitFor("every role to succeed through every node", func() error {
		now := u.scores.successesByNode()
		for _, r := range u.roles {
			for _, n := range u.cluster.Live() {
				// The first success may be of a command that began before this wait.
				if key := (roleOnNode{r.name, n}); now[key] < before[key]+2 {
					return fmt.Errorf("%q has not through %s", r.name, u.describe(n))
				}
			}
		}
		return nil
	})
}

// restartAs stops a node as an operator would, and starts it with that build.
func (u *upgrade) restartAs(b build, n *harness.Node) {
	n.Terminate()
	n.Binary = b.binary
	u.cluster.StartAll()
}

// catchUpBySnapshot starts a follower that is down, once the leader's log no longer has what the
// follower lacks. That takes two snapshots, as a leader may keep the log back to the one before the latest.
func (u *upgrade) catchUpBySnapshot(leader, follower *harness.Node) {
	const entries = 100 // more than always stay in the log behind a snapshot
	for range 2 {
		waitCommit(leader, leader.Info().Int("raft_commit_index")+entries)
		saveSnapshot(leader)
	}
	u.cluster.StartAll()
	follower.WaitInfo("to install a snapshot", func(i harness.Info) bool { return i.Int("raft_snapshots_installed") > 0 })
}

// saveSnapshot makes a node take a snapshot of all that it has applied.
func saveSnapshot(n *harness.Node) {
	applied := n.Info().Int("raft_applied_index")
	n.WaitInfo("to take a snapshot", func(i harness.Info) bool {
		n.Do("SAVE") // which is refused while a snapshot is already being taken
		return i.Int("raft_snapshot_index") >= applied
	})
}

func (u *upgrade) expectVersion(want versions.Version) {
	u.t.Helper()
	for _, n := range u.cluster.Live() {
		expectField(u.t, n, "raft_cluster_version", fmt.Sprint(want))
	}
}

// expectOnlyStoredData deletes what the rounds have left, and compares the rest with the data
// that was written before the upgrade.
func (u *upgrade) expectOnlyStoredData() {
	del := []string{"DEL"}
	for round := range u.rounds {
		for _, item := range newKeySet(fmt.Sprint(round)).all() {
			del = append(del, item.Key)
		}
	}
	openSession(u.t, u.cluster.Leader().Addr).all(del)
	expectContents(u.t, u.cluster.Leader().Addr, u.stored)
	u.cluster.WaitEqualDigests()
}

// describe returns a node's name and build, such as "n1 (old)".
func (u *upgrade) describe(n *harness.Node) string {
	b := u.new
	if n.Binary == u.old.binary {
		b = u.old
	}
	return fmt.Sprintf("%s (%s)", n, b.name)
}
