package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestImportBackupAndRestoreKeepEveryValueAndDeadline(t *testing.T) {
	first := start(t)
	source, file := importSource(t), filepath.Join(t.TempDir(), "backup")
	fillWithEveryType(t, source)
	succeed(t, "import", "--from", "redis://"+source, "--addr", first.Followers()[0].Addr)
	succeed(t, "backup", file, "--addr", first.Followers()[1].Addr)
	digest := first.WaitEqualDigests()
	first.KillAll()
	expectPhrases(t, succeed(t, "verify", file), "is a sound backup")

	// Its small limit on an argument must not matter. A node that is away gets the restore by a snapshot.
	second := harness.Start(t, harness.Options{Flags: []string{"--snapshot-bytes=64KiB", "--max-command-size=256KiB"}})
	followers := second.Followers()
	followers[1].Kill()
	succeed(t, "restore", file, "--addr", "redis://"+followers[0].Addr)
	second.StartAll()
	expectContents(t, followers[1].Addr, contents(t, source))
	if got := second.WaitEqualDigests(); got != digest {
		t.Errorf("the digest is %s, and was %s", got, digest)
	}
}

func TestABackupUnderLoadIsOfOneMoment(t *testing.T) {
	c := start(t)
	n, file := c.Followers()[0], filepath.Join(t.TempDir(), "backup")
	// The two counters lie far apart in the file.
	s := openSession(t, n.Addr)
	s.all([]string{"SELECT", "7"}, numbered("MSET", 40, "%d", "%d"+large+large+large))
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if _, err := s.conn.Pipeline(atomically("SELECT 0", "INCR count", "SELECT 15", "INCR count")...); err != nil {
				t.Error(err)
				return
			}
		}
	})
	waitReply(c, n, "EXISTS count", "1")
	before := n.Do("GET count").Text
	succeed(t, "backup", file, "--addr", n.Addr)
	close(done)
	writer.Wait()

	succeed(t, "restore", "--force", file, "--addr", n.Addr)
	counts := n.Pipeline("GET count", "SELECT 15", "GET count")
	least, _ := strconv.Atoi(before)
	if got, _ := strconv.Atoi(counts[0].Text); got < least || counts[0].Text != counts[2].Text {
		t.Errorf("the counters are %s and %s; they were at %d before the backup", counts[0].Text, counts[2].Text, least)
	}
}

func TestARestoreThatMustNotHappenChangesNothing(t *testing.T) {
	t.Parallel()
	n, dir := loneNode(t), t.TempDir()
	file := filepath.Join(dir, "backup")
	n.Expect("MSET old "+large+" brief v", "OK")
	n.Expect("PEXPIRE brief "+fmt.Sprint(shortTTL.Milliseconds()), "1")
	deadline := n.Int("PEXPIRETIME brief")
	succeed(t, "backup", file, "--addr", n.Addr)
	sound := readFile(t, file)
	n.Expect("FLUSHALL", "OK")
	n.Expect("SET new v", "OK")

	fail(t, "Add --force", "restore", file, "--addr", n.Addr)
	index := n.Info().Int("raft_commit_index")
	for cause, data := range map[string]string{
		"fails its checksum":    sound[:9000] + "?" + sound[9001:],
		"cut short":             sound[:len(sound)-1],
		"after 0 bytes":         "",
		"goes on after its end": sound + "\n",
		"does not begin like":   "not a backup",
		"tenure import --from":  "REDIS0012",
	} {
		expectPhrases(t, fail(t, cause, "restore", "--force", writeFile(t, data), "--addr", n.Addr), "nothing was changed")
		fail(t, cause, "verify", writeFile(t, data))
	}
	expectField(t, n, "raft_commit_index", fmt.Sprint(index))

	// Nor does a backup that fails touch the one before it.
	fail(t, "no backup was written", "backup", file, "--addr", harness.FreeAddr(t))
	if files, _ := os.ReadDir(dir); len(files) != 1 || readFile(t, file) != sound {
		t.Errorf("a failed backup left %v", files)
	}
	waitPast(n, deadline)
	expectPhrases(t, succeed(t, "restore", "--force", file, "--addr", n.Addr), "warning: ", "fencing tokens")
	n.Expect("KEYS *", "[old]")
}

func TestVerifyFindsDamageInADirectory(t *testing.T) {
	t.Parallel()
	n := loneNode(t)
	n.Pipeline("SET a in-the-snapshot", "SAVE", "SET b in-the-log")
	n.Terminate()
	expectPhrases(t, succeed(t, "verify", n.Dir), "is sound", "that of n1")
	snapshots, _ := filepath.Glob(filepath.Join(n.Dir, "snapshots", "*", "state.bin"))
	for path, text := range map[string]string{snapshots[0]: "in-the-snapshot", filepath.Join(n.Dir, "raft.db"): "in-the-log"} {
		sound := readFile(t, path)
		put := func(data string) {
			if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		put(strings.ReplaceAll(sound, text, strings.ToUpper(text)))
		fail(t, "is damaged", "verify", n.Dir)
		put(sound)
	}
	n.Start()
	n.Expect("MGET a b", "[in-the-snapshot in-the-log]")
}
