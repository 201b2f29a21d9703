package clustertest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/rdb"
)

const exportedLibrary = "#!lua name=exported\nredis.register_function('answer', function() return 42 end)"

// loadExport has the server's own checker read a file, and starts the server on it.
func loadExport(t *testing.T, c *harness.Cluster, server harness.Server, file string) session {
	t.Helper()
	checker := strings.TrimSuffix(server.Program(t), "server") + "check-rdb"
	if out, err := exec.CommandContext(t.Context(), checker, file).CombinedOutput(); err != nil || !strings.Contains(string(out), "Checksum OK") {
		t.Fatalf("%s: %v\n%s", checker, err, out)
	}
	s := openSession(t, harness.StartServer(t, server,
		"--dir", filepath.Dir(file), "--dbfilename", filepath.Base(file), "--sanitize-dump-payload", "yes"))
	c.WaitFor("the server to load the file", func() error {
		if strings.Contains(s.do("INFO", "persistence").Text, "\nloading:1") {
			return errors.New("it is loading")
		}
		return nil
	})
	return s
}

func TestMigrationAnExportLoadsInEachServer(t *testing.T) {
	harness.Redis.Program(t)
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n := c.Nodes[0]
	fillWithEveryType(t, n.Addr)
	// Servers disagree on how to store a stream's string of this length.
	openSession(t, n.Addr).all([]string{"FUNCTION", "LOAD", exportedLibrary}, []string{"XADD", "disputed", "1-1", "f", strings.Repeat("d", 16378), "g", "v"})
	want := contents(t, n.Addr)
	for release, server := range map[string]harness.Server{"redis-8.8": harness.Redis, "valkey-9.1": harness.Valkey} {
		t.Run(release, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "dump.rdb")
			server.Program(t)
			succeed(t, "export", file, "--for", release, "--addr", n.Addr)
			s := loadExport(t, c, server, file)
			expectContents(t, s.conn.NetConn().RemoteAddr().String(), want)
			if got := s.do("FCALL", "answer", "0").Int; got != 42 {
				t.Errorf("the function returns %d", got)
			}
		})
	}
	t.Run("redis-6.2", func(t *testing.T) {
		harness.OldRedis.Program(t)
		file := filepath.Join(t.TempDir(), "dump.rdb")
		out := fail(t, "Redis 6.2 can load it", "export", file, "--for", "6.2", "--addr", n.Addr)
		expectPhrases(t, out, `functions (libraries: 1): "exported"`, "deadlines on fields (keys: 7)", "misread a stream")
		expectSameForRedis62(openSession(t, n.Addr), loadExport(t, c, harness.OldRedis, file))
	})
}

// expectSameForRedis62 compares what the commands of that release show.
func expectSameForRedis62(ours, theirs session) {
	ours.t.Helper()
	describe := func(s session, key string) string {
		kind := s.do("TYPE", key).Text
		elements := map[string]string{}
		switch kind {
		case "hash":
			for name, value := range byName(s.do("HGETALL", key)) {
				elements[name] = value.Text
			}
		case "stream":
			elements = s.streamElements(key)
			for name, value := range elements { // without the counters
				elements[name], _, _ = strings.Cut(value, ", read ")
			}
			delete(elements, "max-deleted-entry-id")
			delete(elements, "entries-added")
		default:
			elements = s.elements(kind, key)
		}
		return fmt.Sprint(kind, s.do("PTTL", key).Int > 0, elements)
	}
	for db := range 16 {
		ours.do("SELECT", strconv.Itoa(db))
		theirs.do("SELECT", strconv.Itoa(db))
		keys := ours.do("KEYS", "*").Items
		if got := theirs.do("DBSIZE").Int; got != int64(len(keys)) {
			ours.t.Errorf("db %d has %d keys, want %d", db, got, len(keys))
		}
		for _, key := range keys {
			if got, want := describe(theirs, key.Text), describe(ours, key.Text); got != want {
				ours.t.Errorf("db %d, %q is %.300q, want %.300q", db, key.Text, got, want)
			}
		}
	}
}

func TestMigrationAnExportUnderLoadIsOfOneMoment(t *testing.T) {
	c := start(t)
	n, file := c.Followers()[0], filepath.Join(t.TempDir(), "dump.rdb")
	const accounts = 200
	// The large keys lie between the accounts, so that the file takes many reads.
	s := openSession(t, c.Leader().Addr)
	s.all(numbered("MSET", 200, "large:%d", "%d"+large))
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for rng := rand.New(rand.NewPCG(1, 1)); ; {
			select {
			case <-done:
				return
			default:
			}
			from, to := fmt.Sprint("DECRBY account:", rng.IntN(accounts), " 7"), fmt.Sprint("INCRBY account:", rng.IntN(accounts), " 7")
			if _, err := s.conn.Pipeline(atomically(from, to, "INCR transfers")...); err != nil {
				t.Error(err)
				return
			}
		}
	})
	waitReply(c, n, "EXISTS transfers", "1")
	before := c.Leader().Int("INCRBY transfers 0")
	succeed(t, "export", file, "--addr", n.Addr)
	close(done)
	writer.Wait()

	totals := map[string]*totalVisitor{"account": {}, "transfers": {}}
	f := rdb.OpenFile(strings.NewReader(readFile(t, file)), rdb.Limits{String: 1 << 20})
	for r, ok := f.Next(); ok; r, ok = f.Next() {
		if prefix, _, _ := strings.Cut(r.Name, ":"); r.Kind == rdb.KeyRecord && prefix != "large" {
			if err := f.Value(totals[prefix]); err != nil {
				t.Fatal(err)
			}
		}
	}
	if balance, transfers := totals["account"].total, totals["transfers"].total; f.Err() != nil || balance != 0 || transfers < before {
		t.Errorf("the accounts sum to %d after %d transfers, and %d were acknowledged before the export: %v", balance, transfers, before, f.Err())
	}
}

// A totalVisitor adds up strings that are numbers.
type totalVisitor struct {
	rdb.Visitor
	total int64
}

func (v *totalVisitor) Text(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	v.total += n
	return err
}

func TestMigrationAnExportSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	n, dir := loneNode(t), t.TempDir()
	file := filepath.Join(dir, "dump.rdb")
	s := openSession(t, n.Addr)
	s.lines("EXPIRY POLICY SET session: IDLE 3600000", "SET session:1 v", "ACL SETUSER reader on nopass %R~* +backup", "ACL SETUSER some on nopass %R~a* +backup")
	out := succeed(t, "export", file, "--addr", n.Addr, "--username", "reader")
	expectPhrases(t, out, "for Redis 8.8: 1 key and 0 libraries", `not carried over: expiry policies (prefixes: 1): "session:" in db 0`)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v: %v", info, err)
	}

	s.lines("LEASE ACQUIRE lock me 600000", "SET new v")
	out = fail(t, "was written and Redis 8.8 can load it, but it lacks", "export", file, "--addr", n.Addr)
	expectPhrases(t, out, `data left out: leases (keys: 1): "lock" in db 0`, "--accept-loss")
	whole := readFile(t, file)
	piped, err := tenure(t, "export", "-", "--accept-loss", "--addr", n.Addr).Output()
	if err != nil || !strings.Contains(whole, "\x03new") || string(piped) != whole {
		t.Errorf("standard output is %q (%v), and the file %q", piped, err, whole)
	}

	n.Expect("BACKUP OPEN RDB", "ERR syntax error")
	if got := n.Do("BACKUP OPEN RDB 5.0"); !got.IsError() || !strings.Contains(got.Text, "not a known release") {
		t.Errorf("an unknown release gives %q", got.Text)
	}

	// An export that fails leaves the file before it.
	older := relay(t, listenAnywhere(t), n.Addr, func(args []string) []string {
		if args[0] == "BACKUP" {
			return []string{"BACKUP", "READ", "too", "many"}
		}
		return args
	})
	fail(t, "no file was written: the node runs a release that cannot export", "export", file, "--addr", older)
	fail(t, "NOPERM", "export", file, "--addr", n.Addr, "--username", "some")
	fail(t, "redis-8.8, valkey-7.2", "export", file, "--addr", n.Addr, "--for", "redis-5")
	held := holdUp(t, n.Addr, "BACKUP READ", 2)
	run := startTool(t, "export", file, "--addr", held.addr)
	held.meanwhile(func() {
		run.signal(syscall.SIGTERM)
		run.expect(1, "no file was written: interrupted")
	})
	if files, _ := os.ReadDir(dir); len(files) != 1 || readFile(t, file) != whole {
		t.Errorf("the failed exports left %v", files)
	}
}
