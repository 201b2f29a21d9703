package clustertest

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// patient leaves a tool nothing but the signal to end its wait.
const patient = "--timeout=1h"

func TestASignalStopsEveryToolThatWaitsForAnAnswer(t *testing.T) {
	t.Parallel()
	n, dir := loneNode(t), t.TempDir()
	const sent = "interrupted. The command had been sent"
	for _, c := range []struct{ tool, waitsFor, says string }{
		{"health", "HELLO", "interrupted"},
		{"health", "INFO", "interrupted"},
		{"status", "MEMBER", "interrupted"},
		{"member list", "MEMBER", "interrupted"},
		{"member remove n2", "MEMBER", sent},
		{"leader transfer", "MEMBER", "interrupted"},
		{"clock trust", "CLOCK", sent},
		{"clock rewind", "CLOCK", sent},
		{"ttls", "SCAN", "interrupted"},
		{"backup " + filepath.Join(dir, "backup"), "BACKUP READ", "no backup was written: interrupted"},
		{"import --from " + n.Addr, "PING", "interrupted"},
		{"import --from " + n.Addr, "CONFIG", "interrupted"},
	} {
		t.Log(c.tool, "waits for", c.waitsFor)
		stop := holdUp(t, n.Addr, c.waitsFor, 1)
		run := startTool(t, append(strings.Fields(c.tool), "--addr", stop.addr, patient)...)
		stop.meanwhile(func() { run.signal(syscall.SIGTERM); run.expect(1, c.says) })
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("the backup left %v", files)
	}
}

func TestCtrlCStopsARestoreAndSaysWhatIsLeft(t *testing.T) {
	t.Parallel()
	n, file := loneNode(t, "--max-string-size=64"), filepath.Join(t.TempDir(), "backup") // which makes several slices
	n.Expect("SET k "+strings.Repeat("x", 60), "OK")
	succeed(t, "backup", file, "--addr", n.Addr)
	n.Expect("SET k live", "OK")
	ids := make(chan string, 1)
	watched := relay(t, listenAnywhere(t), n.Addr, func(args []string) []string {
		if args[0] == "BACKUP" && args[1] == "LOAD" && args[3] == "0" {
			ids <- args[2]
		}
		return args
	})

	for command, use := range map[string]int{"BACKUP LOAD": 2, "BACKUP COMMIT": 1} {
		t.Log("before", command, "arrives")
		stop := holdUp(t, watched, command, use)
		run := startTool(t, "restore", "--force", file, "--addr", stop.addr, patient)
		stop.meanwhile(func() { run.signal(syscall.SIGINT); run.expect(1, "nothing was changed: interrupted") })
		n.Expect("BACKUP ABORT "+<-ids, "0")
		n.Expect("GET k", "live")
	}

	t.Log("once the commit has taken effect")
	stop := holdUp(t, watched, "BACKUP COMMIT", 1)
	run := startTool(t, "restore", "--force", file, "--addr", stop.addr, patient)
	stop.meanwhile(func() {
		n.Expect("BACKUP COMMIT "+<-ids+" FORCE", "OK")
		run.signal(syscall.SIGINT)
		run.expect(1, "interrupted. The commit had been sent")
	})
}

func TestCtrlCStopsAnImportAndRemovesItsTemporaryKey(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).all(numbered("RPUSH k", severalPages, "%d"))
	stop := holdUp(t, from, "LRANGE", 2)
	run := startImport(t, stop.addr, to.Addr, patient)
	stop.meanwhile(func() { run.signal(syscall.SIGINT); run.expect(1, "interrupted", "The import is incomplete") })
	to.Expect("DBSIZE", "0")
}

func TestCtrlCStopsAToolThatWaitsForAFile(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n := c.Nodes[0]
	n.Pipeline("SET k v", "SAVE")
	n.Terminate()
	snapshots, _ := filepath.Glob(filepath.Join(n.Dir, "snapshots", "*", "meta.json"))
	pipe := snapshots[0]
	if err := os.Remove(pipe); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"verify", n.Dir}, {"status", "--addr", n.Addr, "--password-file", pipe}} {
		run := startTool(t, args...)
		var writer *os.File
		c.WaitFor("the tool to open the pipe", func() (err error) {
			writer, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return err
		})
		run.signal(syscall.SIGINT)
		run.expect(1, "interrupted")
		writer.Close()
	}
}
