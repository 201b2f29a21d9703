package clustertest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// flipAfter flips a bit in the byte that follows each copy of a text.
func flipAfter(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		for _, part := range bytes.SplitAfter(data, []byte(text))[1:] {
			part[0] ^= 1
		}
		return data
	}
}

func halve(data []byte) []byte { return data[:len(data)/2] }

// waitJournalEmpty waits until the node has written all its entries to raft.db.
func waitJournalEmpty(n *harness.Node) {
	n.WaitInfo("to empty its journal", func(i harness.Info) bool { return i["raft_journal_bytes"] == "0" })
}

func TestDamagedFileStopsItsNodeOnly(t *testing.T) {
	c := start(t)
	f := writeFacts(t, c)
	for i, damage := range []struct {
		name, file string
		change     func([]byte) []byte
	}{
		{"flipped log entry", "raft.db", flipAfter("only-in-log")},
		{"truncated log", "raft.db", func(data []byte) []byte { return data[:3*os.Getpagesize()] }},
		{"emptied log", "raft.db", func([]byte) []byte { return nil }},
		{"truncated journal", "journal", halve},
		{"flipped snapshot", "snapshots/*/state.bin", flipAfter("in-snapshot")},
		{"truncated snapshot", "snapshots/*/state.bin", halve},
		{"flipped snapshot index", "snapshots/*/meta.json", flipAfter(`"Index":`)},
		{"truncated snapshot description", "snapshots/*/meta.json", halve},
	} {
		t.Log(damage.name)
		victim := c.Nodes[i%len(c.Nodes)]
		victim.Expect("SET a in-snapshot.", "OK")
		victim.Expect("SAVE", "OK")
		victim.Expect(fmt.Sprint("SET b only-in-log.", i), "OK")
		c.WaitEqualDigests()
		if damage.name == "flipped log entry" {
			waitJournalEmpty(victim)
		}
		victim.Kill()
		rewrite(t, filepath.Join(victim.Dir, damage.file), damage.change)

		victim.Launch()
		status, log := victim.Wait(), victim.Log()
		if status <= 0 || !strings.Contains(log, victim.Dir+" is damaged") || !strings.Contains(log, "move this directory away") {
			t.Fatalf("%s exited with status %d, and said:\n%s", victim, status, log)
		}
		f["GET a"], f["GET b"] = "in-snapshot.", fmt.Sprint("only-in-log.", i)
		expectOn(c.Live(), "SET meanwhile v", "OK")

		victim.Erase()
		c.StartAll()
		f.verify(t, c)
	}
}

func rewrite(t *testing.T, pattern string, change func([]byte) []byte) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) != 1 {
		t.Fatalf("%s matches %v: %v", pattern, paths, err)
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	changed := change(bytes.Clone(data))
	if bytes.Equal(changed, data) {
		t.Fatalf("found nothing to damage in %s", paths[0])
	}
	if err := os.WriteFile(paths[0], changed, 0o600); err != nil {
		t.Fatal(err)
	}
}
