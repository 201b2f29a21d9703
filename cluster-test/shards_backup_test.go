package clustertest

import (
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// patientTool lets a tool wait at a checkpoint for as long as the test may take to act.
var patientTool = "--timeout=" + harness.Timeout.String()

func loneShards(t *testing.T, count int) harness.Shards {
	t.Helper()
	return harness.StartShards(t, count, harness.Options{Nodes: 1, Flags: []string{quickElection}})
}

// digestOfAll returns the digest that one cluster would have, if it had the data of all the nodes.
func digestOfAll(t *testing.T, nodes ...*harness.Node) string {
	t.Helper()
	all := make([]byte, 20)
	for _, n := range nodes {
		digest, err := hex.DecodeString(n.Do("DEBUG DIGEST").Text)
		if err != nil {
			t.Fatal(err)
		}
		subtle.XORBytes(all, all, digest)
	}
	return hex.EncodeToString(all)
}

func expectDigestOfAll(t *testing.T, want string, nodes ...*harness.Node) {
	t.Helper()
	if got := digestOfAll(t, nodes...); got != want {
		t.Fatalf("the data of %v has the digest %s, want %s", nodes, got, want)
	}
}

// holdUpAroundPause stops a tool twice: before it pauses the shards, and once it has.
func holdUpAroundPause(t *testing.T, server string) checkpoint {
	t.Helper()
	c := checkpoint{t: t, reached: make(chan struct{}, 2), resume: make(chan struct{}, 2)}
	var stops atomic.Int32
	c.addr = relay(t, listenAnywhere(t), server, func(args []string) []string {
		name := strings.Join(args[:min(2, len(args))], " ")
		if name == "SHARD PAUSE" && stops.CompareAndSwap(0, 1) || name == "SHARD LIST" && stops.CompareAndSwap(1, 2) {
			c.reached <- struct{}{}
			select {
			case <-c.resume:
			case <-t.Context().Done():
			}
		}
		return args
	})
	return c
}

// awaitShards waits until SHARD LIST meets a condition.
func awaitShards(shards harness.Shards, what string, ok func([]sharding.ShardReport) bool) {
	shards[0].WaitFor(what, func() error {
		report, err := shards[0].Nodes[0].TryShards()
		if err == nil && !ok(report.Shards) {
			return fmt.Errorf("the shards are %+v", report.Shards)
		}
		return err
	})
}

// setOnOwners sets each of the keys on its shard, with the options of SET.
func setOnOwners(t *testing.T, shards harness.Shards, keys []string, options ...string) {
	t.Helper()
	report, err := shards[0].Nodes[0].TryShards()
	if err != nil {
		t.Fatal(err)
	}
	for i, shard := range report.Shards {
		var commands [][]string
		for _, key := range keys {
			if shard.Slots.HasKey(key) {
				commands = append(commands, append([]string{"SET", key, "v"}, options...))
			}
		}
		openSession(t, shards[i].Nodes[0].Addr).all(commands...)
	}
}

// takeFeed waits for the feed "done" to have an entry for each key, checks that it has no other, and deletes it.
func takeFeed(t *testing.T, owner *harness.Cluster, keys []string) {
	t.Helper()
	var fed []string
	owner.WaitFor("every expiry to reach the feed", func() error {
		fed = nil
		for _, entry := range owner.Nodes[0].Do("XRANGE done - +").Items {
			fed = append(fed, entry.Items[1].Items[1].Text)
		}
		if slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(fed, key) }) {
			return fmt.Errorf("it has %d entries for %d keys", len(fed), len(keys))
		}
		return nil
	})
	if len(fed) != len(keys) {
		t.Fatalf("the feed has %d entries for %d keys", len(fed), len(keys))
	}
	owner.Nodes[0].Expect("DEL done", "1")
}

func TestABackupOfThreeShardsRestoresOntoTwoAndOntoOneCluster(t *testing.T) {
	t.Parallel()
	three, two := loneShards(t, 3), loneShards(t, 2)
	plain := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	lone, first := plain.Nodes[0], three[0].Nodes[0]
	file := filepath.Join(t.TempDir(), "backup")

	fillWithEveryType(t, lone.Addr)
	succeed(t, "backup", file, "--addr", lone.Addr)
	fail(t, "nothing was changed: the backup has keys in database 7", "restore", file, "--addr", first.Addr)
	expectDigestOfAll(t, digestOfAll(t), three.Nodes()...)

	s := openSession(t, lone.Addr)
	s.lines("SELECT 7", "FLUSHDB", "SELECT 15", "FLUSHDB", "SELECT 0", "EXPIRY POLICY SET job: FEED done",
		"SPEXPIRE large:set 3600000 MEMBERS 1 7", "ZPEXPIRE large:zset 3600000 MEMBERS 1 m7", "ONCE {n}request 3600000 INCR {n}")
	s.do(libraryNamed("lib", "1")...)
	want := digestOfAll(t, lone)
	succeed(t, "backup", file, "--addr", lone.Addr)
	succeed(t, "restore", file, "--addr", three[1].Nodes[0].Addr)
	expectDigestOfAll(t, want, three.Nodes()...)
	first.Expect("ACL SETUSER ada on", "OK")

	// Some expiries are in the feed when the shards are forked, some are in outboxes, and some may be yet to come.
	jobs := numbered("", 300, "job:%d")
	setOnOwners(t, three, jobs[:100], "PX", "1")
	point := holdUpAroundPause(t, first.Addr)
	run := startTool(t, "backup", file, "--users", "--compress", "--addr", point.addr, patientTool)
	point.meanwhile(func() {
		three.Tool("move", fmt.Sprint("0-999,", slots.Of("done")), "--to", "s3")
		three.WaitSettled()
	})
	point.meanwhile(func() {
		setOnOwners(t, three, jobs[100:200], "PX", "1")
		first.Expect("SHARD MOVE 1000-4999 s2", "OK")
		awaitShards(three, "expiries in outboxes, and a move that is half done", func(s []sharding.ShardReport) bool {
			return s[0].HeldExpiries > 0 && s[1].HeldExpiries > 0 && s[0].Move != nil && s[0].Move.Copied > 0
		})
		setOnOwners(t, three, jobs[200:], "PX", "300")
	})
	run.expect(0, "and 2 users")
	three.WaitSettled()
	takeFeed(t, three.Owner("done"), jobs)
	expectDigestOfAll(t, want, three.Nodes()...)

	succeed(t, "restore", file, "--force", "--addr", lone.Addr)
	takeFeed(t, plain, jobs)
	expectDigestOfAll(t, want, lone)

	// Whatever one shard would refuse is found before any commits.
	second := two[1].Nodes[0]
	openSession(t, second.Addr).do(libraryNamed("other", "2")...)
	fail(t, `nothing was changed: shard s2: the backup would remove or change its library "other"`, "restore", file, "--addr", second.Addr)
	second.Expect("FUNCTION FLUSH", "OK")
	expectDigestOfAll(t, digestOfAll(t), two.Nodes()...)

	// A key that comes after the checks stops only its own shard.
	point = holdUp(t, two[0].Nodes[0].Addr, "BACKUP COMMIT", 1)
	run = startTool(t, "restore", file, "--addr", point.addr, patientTool)
	point.meanwhile(func() { second.Expect("SET a late", "OK") })
	run.expect(1, "shard s2: the cluster holds keys", "have their old data: s2.", "have their part of the backup: s1.", "again with --force")
	second.Expect("GET a", "late")

	succeed(t, "restore", file, "--force", "--users", "--addr", second.Addr)
	takeFeed(t, two.Owner("done"), jobs)
	expectDigestOfAll(t, want, two.Nodes()...)
	for _, n := range two.Nodes() {
		n.Expect("FCALL lib_f 0", "1")
		n.Expect("ACL USERS", "[ada default]")
	}
	fail(t, "nothing was changed: shard s1: the cluster holds keys", "restore", file, "--addr", second.Addr)

	// A backup is taken again if its pause ran out, and does not hide that the shards disagree on a library.
	openSession(t, second.Addr).do(libraryNamed("lib", "2")...)
	var pauses atomic.Int32
	lapsing := relay(t, listenAnywhere(t), two[0].Nodes[0].Addr, func(args []string) []string {
		if args[0] == "SHARD" && args[1] == "RESUME" && pauses.Add(1) == 1 {
			return []string{"SHARD", "RESUME", "a pause that is over"}
		}
		return args
	})
	fail(t, `the backup was written and has every key, but`, "backup", file, "--addr", lapsing)
	if pauses.Load() < 3 { // the one that failed, the one that cleaned up, and that of the second attempt
		t.Errorf("the tool resumed %d times", pauses.Load())
	}
	succeed(t, "restore", file, "--force", "--addr", lone.Addr)
	expectDigestOfAll(t, want, lone)
	lone.Expect("FCALL lib_f 0", "1")

	second.Terminate()
	missing := filepath.Join(t.TempDir(), "missing")
	fail(t, "every shard must be up, and s2 is not", "backup", missing, "--addr", two[0].Nodes[0].Addr)
	if _, err := os.Stat(missing); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a backup without a shard left a file: %v", err)
	}
	expectPhrases(t, succeed(t, "backup", file, "--from-dir", second.Dir), "shard s2, so the backup holds only that shard's slots, which are 8192 of 16384")
}
