package clustertest

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

const (
	mebibyte    = 1 << 20
	journalSize = 3 * mebibyte
)

// onDisks prepares a cluster whose nodes have disks of that size.
func onDisks(t *testing.T, size uint64, options harness.Options) *harness.Cluster {
	t.Helper()
	t.Parallel()
	c := harness.New(t, options)
	for _, n := range c.Nodes {
		harness.SkipUnlessInjectable(t, n.MountDisk(size))
	}
	return c
}

// setLarge writes values of 100 kB, to so many keys in turn.
func setLarge(t *testing.T, n *harness.Node, writes, keys int) {
	t.Helper()
	conn, value := n.Dial(), strings.Repeat("x", 100_000)
	defer conn.Close()
	for i := range writes {
		converse(t, conn, fmt.Sprintf("SET k%d %s", i%keys, value), "OK")
	}
}

func waitUsedBelow(c *harness.Cluster, bytes uint64) {
	for _, n := range c.Nodes {
		c.WaitFor(n.Name+" to give space back", func() error {
			if used := n.Disk.Used(); used >= bytes {
				return fmt.Errorf("it uses %d MiB", used/mebibyte)
			}
			return nil
		})
	}
}

// The disks have 26 MiB more than the default --min-free-disk, and so less than a snapshot's worth of log.
func TestSmallDisksTakeOverwritesForEver(t *testing.T) {
	if testing.Short() {
		t.Skip("writes much, and the next test compacts under pressure too")
	}
	c := onDisks(t, 90*mebibyte, harness.Options{})
	c.StartAll()
	setLarge(t, c.Leader(), 400, 30)
	c.WaitEqualDigests()
}

func TestADiskWithRoomForTwoSnapshotsTakesOverwritesForEver(t *testing.T) {
	c := onDisks(t, 38*mebibyte, harness.Options{Nodes: 1, Flags: []string{"--min-free-disk=8MiB"}})
	c.StartAll()
	setLarge(t, c.Nodes[0], 300, 150)
}

func TestNoSnapshotIsTakenEarlyThatCouldNotFit(t *testing.T) {
	c := onDisks(t, 1<<30, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	c.StartAll()
	s := openSession(t, n.Addr)
	s.fill("RPUSH list", 2000, strings.Repeat("x", 1000)+"%d")
	s.lines(numbered("", 1000, "COPY list copy%d")...) // which share memory, and would not share the disk
	throughout(300*time.Millisecond, func() {
		if used := n.Disk.Used(); used > 20*mebibyte {
			t.Fatalf("it uses %d MiB", used/mebibyte)
		}
	})
}

func TestACommandThatDoesNotFitOnTheDiskIsRefusedAtOnce(t *testing.T) {
	c := onDisks(t, 4*mebibyte, harness.Options{Nodes: 1, Flags: []string{"--min-free-disk=1MiB", "--request-timeout=1h"}})
	c.StartAll()
	expectPhrases(t, c.Nodes[0].Do("SET k "+strings.Repeat("x", 5*mebibyte)).Text, "CLUSTERDOWN", "no space for so large a command")
	c.Nodes[0].Expect("SET k v", "OK")
}

func TestSpaceIsGivenBackAfterABurst(t *testing.T) {
	c := onDisks(t, 1<<30, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	c.StartAll()
	setLarge(t, n, 150, 150)
	n.Expect("SAVE", "OK")
	waitUsedBelow(c, journalSize+20*mebibyte) // the snapshot, and little log

	// Without SAVE, it waits for the log to be idle.
	setLarge(t, n, 100, 10)
	n.Expect("FLUSHALL", "OK")
	n.Expect("SET kept v", "OK")
	waitUsedBelow(c, journalSize+4*mebibyte)
	n.Restart()
	n.Expect("KEYS *", "[kept]")
}

func TestAClusterOutOfSpaceSaysSoAndDeletesGetItGoing(t *testing.T) {
	c := onDisks(t, 1<<30, harness.Options{Nodes: 2, Flags: []string{"--min-free-disk=8MiB", "--request-timeout=1m"}})
	url := serveHTTP(t, c.Nodes[0])
	c.StartAll()
	setLarge(t, c.Leader(), 120, 120)
	c.WaitEqualDigests()
	for _, n := range c.Nodes {
		n.Disk.Fill(6 * mebibyte) // which no snapshot of the data fits
	}
	for _, n := range c.Nodes {
		waitWaiting(n, "disk is nearly full")
		n.WaitLog("cannot be compacted")
	}
	fail(t, "The disk of n1 is nearly full", "status", "--addr", c.Nodes[0].Addr)
	expectPage(t, url+"/readyz", http.StatusServiceUnavailable, "disk is nearly full")

	// A write that waits for space holds up no delete, and goes through once there is some.
	writer := c.Nodes[0].Dial()
	send(t, writer, "SET waited v")
	expectOn(c.Nodes, "STRLEN k2", "100000")
	c.Nodes[0].Expect("DEL k0", "1")
	c.Nodes[1].Expect("DEL k1", "1")
	c.Nodes[0].Expect("FLUSHALL", "OK")
	expectReply(t, writer, "OK")
	c.WaitHealthy()
	expectOn(c.Nodes, "KEYS *", "[waited]")
}

func TestAFailedSnapshotLeavesNothingBehind(t *testing.T) {
	c := onDisks(t, 1<<30, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	c.StartAll()
	setLarge(t, n, 5, 5)
	waitJournalEmpty(n) // or else the bulk write would find the disk full, and stop the node
	for _, free := range []uint64{0, 200_000} {
		n.Disk.Fill(free)
		before := n.Disk.Used()
		expectPhrases(t, n.Do("SAVE").Text, "no space left")
		if left, _ := filepath.Glob(filepath.Join(n.Dir, "snapshots", "*")); len(left) > 0 || n.Disk.Used() != before {
			t.Fatalf("with %d bytes free, it left %v and %d bytes", free, left, n.Disk.Used()-before)
		}
		n.Disk.Free()
	}
	n.Expect("SAVE", "OK")
}

func TestADirectoryOnAReadOnlyDiskCanBeExamined(t *testing.T) {
	c := onDisks(t, 1<<30, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	c.StartAll()
	n.Pipeline("SET a v", "SAVE", "SET b v")
	n.Kill()
	n.Disk.MakeReadOnly()
	expectPhrases(t, succeed(t, "verify", n.Dir), "is sound")
	expectPhrases(t, fail(t, "add --yes", "recover", "--dir", n.Dir), "is sound")
	fail(t, "read-only file system", "recover", "--dir", n.Dir, "--yes")
}
