package clustertest

import (
	"archive/zip"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/resptest"
)

// Each folder of testdata/formats stands for what the users of a release have: a node's
// directory, a backup, and a listing of the data in both. Never write one again.

var writeFixture = flag.Bool("write-fixture", false, "add the folder of this release's format to testdata/formats")

func TestWriteFixture(t *testing.T) {
	if !*writeFixture {
		t.Skip("needs -write-fixture")
	}
	dir := filepath.Join("testdata", "formats", strconv.Itoa(int(versions.LatestFormat)))
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatalf("a fixture is written once, and never again: %v", err)
	}
	n := loneNode(t, "--maxmemory=1GB")
	s := openSession(t, n.Addr)
	for _, part := range []string{"snapshot", "log"} {
		s.lines(strings.Split(strings.ReplaceAll(strings.TrimSpace(fixtureCommands), "PART", part), "\n")...)
		s.all([]string{"SET", "\x00\xff\r\n" + part, "\x00"}, numbered("SADD large:"+part, 130, "m%d"), []string{"SELECT", "0"})
		s.do("FUNCTION", "LOAD", strings.ReplaceAll("#!lua name=PART\nredis.register_function('PART', function() return 'PART' end)", "PART", part))
		if part == "snapshot" {
			s.do("SAVE")
		}
	}
	backup, _ := filepath.Abs(filepath.Join(dir, "backup"))
	succeed(t, "backup", backup, "--addr", n.Addr)
	listed := listing(t, n.Addr)
	// The node is killed, so that the journal has a part of the log.
	if n.Info().Int("raft_journal_bytes") == 0 {
		t.Fatalf("the journal was emptied too soon. Remove %s, and try again", dir)
	}
	n.Kill()

	file, err := os.Create(filepath.Join(dir, "node.zip"))
	if err != nil {
		t.Fatal(err)
	}
	archive := zip.NewWriter(file)
	if err := errors.Join(archive.AddFS(os.DirFS(n.Dir)), archive.Close(), file.Close(),
		os.WriteFile(filepath.Join(dir, "contents.txt"), []byte(listed), 0o644)); err != nil {
		t.Fatal(err)
	}
}

const fixtureCommands = `
ACL SETUSER PART on >password ~string:* +get
AUTH default any
CONFIG SET notify-keyspace-events Ex
SET string:PART v PXAT 4102444800001
HSET hash:PART lasting 1 expiring 2
HPEXPIREAT hash:PART 4102444800002 FIELDS 1 expiring
EVAL redis.call('RPUSH',KEYS[1],'b','a','b') 1 list:PART
SELECT 15
SADD set:PART b a
ZADD zset:PART -inf a 0.1 b
PEXPIREAT zset:PART 4102444800003
SPEXPIREAT set:PART 4102444800004 MEMBERS 1 a
ZPEXPIREAT zset:PART 4102444800005 MEMBERS 1 b
XADD stream:PART 1 f v f w
XADD stream:PART 2 g x
XGROUP CREATE stream:PART workers 0
XREADGROUP GROUP workers ada COUNT 1 STREAMS stream:PART >
EXPIRY POLICY SET PART: DEFAULT 1000 MAX 2000 FEED stream:PART WITHVALUES MAXLEN 30
EXPIRY POLICY SET idle:PART IDLE 1000 LIFETIME 2000
EXPIRY POLICY SET timed:PART LIFETIME 3000000000000
SET timed:PART v
ONCE once:PART 3000000000000 INCR counter:PART
LEASE ACQUIRE lease:PART ada 1000
LEASE RELEASE lease:PART ada
LEASE RAISE 8000000000000000
CONFIG SET maxmemory-policy allkeys-lfu
EXPIRY POLICY SET kept:PART NOEVICT
XADD nacked:PART 4102444800000 f v
XCFGSET nacked:PART IDMP-DURATION 86400
XIDMPRECORD nacked:PART producer message 4102444800000
XGROUP CREATE nacked:PART workers 0
XREADGROUP GROUP workers ada STREAMS nacked:PART >
XNACK nacked:PART workers FAIL IDS 1 4102444800000
PFADD sketch:PART a b c
GEOADD places:PART 13.4 52.5 berlin
SETBIT bits:PART 100 1
IMPORT BEGIN PART old:6379 FORCE
IMPORT ABORT`

func listing(t *testing.T, addr string) string {
	t.Helper()
	var text strings.Builder
	all := contents(t, addr)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&text, "%s = %q\n", name, all[name])
	}
	policies, err := openSession(t, addr).conn.Pipeline(resptest.Split("SELECT 15", "EXPIRY POLICY LIST")...)
	if err != nil {
		t.Fatal(err)
	}
	for _, policy := range policies[1].Items {
		fmt.Fprintln(&text, "db 15 policy", resptest.Format(policy))
	}
	if _, hasRecords := all[`db 15 "once:log"`]; hasRecords { // from format 6 on
		lines := resptest.Split("SELECT 15", "ONCE once:snapshot 1 INCR counter:snapshot", "EXPIRY EXPLAIN timed:snapshot", "LEASE RAISE 0")
		answers := openSession(t, addr).all(lines...)
		fmt.Fprintln(&text, "stored reply", answers[1].Int, "lifetime", byName(answers[2])["lifetime"].Int, "last token", answers[3].Int)
	}
	if _, hasReceipts := all[`db 15 "nacked:log"`]; hasReceipts { // from format 7 on
		lines := resptest.Split("SELECT 15", "FCALL snapshot 0", "FCALL log 0", "XADD nacked:snapshot IDMP producer message * f v")
		fmt.Fprintln(&text, "functions and a repeated append", resptest.Format(reply.Array(openSession(t, addr).all(lines...)[1:]...)))
	}
	return text.String()
}

func unzip(t *testing.T, path, into string) {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.CopyFS(into, archive), archive.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestTheFilesOfEveryReleaseOpen(t *testing.T) {
	t.Parallel()
	dirs, _ := filepath.Glob("testdata/formats/*")
	if current := filepath.Join("testdata", "formats", strconv.Itoa(int(versions.LatestFormat))); !slices.Contains(dirs, current) {
		t.Errorf("%s is missing: see TestWriteFixture", current)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			want := readFile(t, filepath.Join(dir, "contents.txt"))
			compare := func(what string, n *harness.Node) {
				t.Helper()
				if diff := cmp.Diff(want, listing(t, n.Addr)); diff != "" {
					t.Errorf("%s (-then +now):\n%s", what, diff)
				}
				n.Expect("CONFIG GET notify-keyspace-events", "[notify-keyspace-events xE]")
				n.Expect("SCRIPT EXISTS "+command.ScriptSHA("redis.call('RPUSH',KEYS[1],'b','a','b')"), "[1]")
			}
			c := harness.New(t, harness.Options{Nodes: 1})
			n := c.Nodes[0]
			unzip(t, filepath.Join(dir, "node.zip"), n.Dir)
			succeed(t, "verify", n.Dir)
			c.StartAll()
			compare("the directory", n)
			if strings.Contains(want, "noevict") { // a backup does not hold this
				n.Expect("CONFIG GET maxmemory-policy", "[maxmemory-policy allkeys-lfu]")
			}
			for _, user := range []string{"snapshot", "log"} {
				openSession(t, n.Addr).lines("AUTH "+user+" password", "GET string:log")
			}

			backup, _ := filepath.Abs(filepath.Join(dir, "backup"))
			fresh := loneNode(t)
			succeed(t, "restore", "--force", backup, "--addr", fresh.Addr) // this machine's clock may be before the backup's
			compare("the backup", fresh)
		})
	}
}
