package clustertest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// startInPipeline is startTool with a standard input and a standard output. The run's output is standard error alone.
func startInPipeline(t *testing.T, in io.Reader, out io.Writer, args ...string) toolRun {
	t.Helper()
	cmd := tenure(t, args...)
	cmd.Stdin, cmd.Stdout = in, out
	return startWithMessages(t, cmd)
}

func startWithMessages(t *testing.T, cmd *exec.Cmd) toolRun {
	t.Helper()
	var messages strings.Builder
	cmd.Stderr = &messages
	cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Join(cmd.Dir, "missing")) // a stream needs no temporary file
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return toolRun{t, cmd.Process, func() (int, string) {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		return cmd.ProcessState.ExitCode(), messages.String()
	}}
}

func newPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

// nodeWithBackup returns a node whose backup is larger than a pipe's buffer and than one upload, and that backup.
func nodeWithBackup(t *testing.T) (*harness.Node, string) {
	t.Helper()
	n, file := loneNode(t), filepath.Join(t.TempDir(), "backup")
	openSession(t, n.Addr).all(numbered("MSET", 30, "%d", "%d"+strings.Repeat("v", 50_000)))
	succeed(t, "backup", file, "--addr", n.Addr)
	return n, readFile(t, file)
}

func TestABackupGoesThroughEveryKindOfStream(t *testing.T) {
	t.Parallel()
	n, want := nodeWithBackup(t)
	digest := n.Do("DEBUG DIGEST").Text

	var piped strings.Builder
	startInPipeline(t, nil, &piped, "backup", "-", "--addr", n.Addr).expect(0, "Wrote standard output: 30 keys")

	redirected, err := os.Create(filepath.Join(t.TempDir(), "redirected"))
	if err != nil {
		t.Fatal(err)
	}
	defer redirected.Close()
	startInPipeline(t, nil, redirected, "backup", "/dev/fd/1", "--addr", n.Addr).expect(0, "30 keys")

	dashed := tenure(t, "backup", "./-", "--addr", n.Addr)
	startWithMessages(t, dashed).expect(0)
	if piped.String() != want || readFile(t, redirected.Name()) != want || readFile(t, filepath.Join(dashed.Dir, "-")) != want {
		t.Error("the backups differ")
	}

	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	writer := startTool(t, "backup", fifo, "--compress", "--addr", n.Addr)
	expectPhrases(t, succeed(t, "verify", fifo), "is a sound backup: 30 keys", "(zstd, from 1.4 MiB)")
	writer.expect(0, "(zstd, from 1.4 MiB)")

	n.Expect("FLUSHALL", "OK")
	startInPipeline(t, strings.NewReader(want), nil, "restore", "-", "--addr", n.Addr).expect(0, "Restored standard input: 30 keys")
	n.Expect("DEBUG DIGEST", digest)
}

func TestABrokenStreamFailsAndChangesNothing(t *testing.T) {
	t.Parallel()
	n, sound := nodeWithBackup(t)
	reader, writer := newPipe(t)
	reader.Close()
	startInPipeline(t, nil, writer, "backup", "-", "--addr", n.Addr).expect(1, "not a whole backup", "broken pipe")
	fail(t, "leave out 2>&1", "backup", "-", "--addr", n.Addr)

	n.Expect("SET 1 live", "OK")
	restore := []string{"restore", "-", "--force", "--addr", n.Addr}
	for cause, data := range map[string]string{"cut short": sound[:len(sound)-1], "goes on after its end": sound + "\n"} {
		startInPipeline(t, strings.NewReader(data), nil, restore...).expect(1, "nothing was changed", cause)
	}
	startInPipeline(t, strings.NewReader(sound), nil, append(restore, "--password-file", "/dev/stdin")...).expect(1, "cannot hold both")
	n.Expect("GET 1", "live")

	var cut strings.Builder
	stop := holdUp(t, n.Addr, "BACKUP READ", 4)
	run := startInPipeline(t, nil, &cut, "backup", "-", "--addr", stop.addr, patient)
	stop.meanwhile(func() { n.Kill(); run.expect(1, "not a whole backup") })
	startInPipeline(t, strings.NewReader(cut.String()), nil, "verify", "-").expect(1, "standard input is not a sound backup", "cut short")
}

func TestAToolThatWaitsForAPipeKeepsItsConnectionAndObeysCtrlC(t *testing.T) {
	t.Parallel()
	n, sound := nodeWithBackup(t)
	n.Expect("SET 1 live", "OK")
	// The first PING is that of a new connection.
	forBackup, forRestore := holdUp(t, n.Addr, "PING", 2), holdUp(t, n.Addr, "PING", 2)

	_, unread := newPipe(t)
	backup := startInPipeline(t, nil, unread, "backup", "-", "--addr", forBackup.addr, patient)
	stalled, feed := newPipe(t)
	restore := startInPipeline(t, stalled, nil, "restore", "-", "--force", "--addr", forRestore.addr, patient)
	_, err := feed.WriteString(sound[:1000])
	if err := errors.Join(err, stalled.Close()); err != nil {
		t.Fatal(err)
	}
	forBackup.meanwhile(func() { backup.signal(syscall.SIGINT); backup.expect(1, "not a whole backup: interrupted") })
	forRestore.meanwhile(func() { restore.signal(syscall.SIGINT); restore.expect(1, "nothing was changed: interrupted") })
	n.Expect("GET 1", "live")
}

func TestADirectoryKeepsTheLatestBackups(t *testing.T) {
	t.Parallel()
	n, dir := loneNode(t), t.TempDir()
	leftover := filepath.Join(dir, ".tenure-20200101T000000.000Z.bak.zst123")
	if err := os.WriteFile(leftover, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		n.Do("INCR count")
		succeed(t, "backup", dir+"/", "--keep=2", "--compress", "--addr", n.Addr)
	}
	fail(t, "no backup was written", "backup", dir+"/", "--keep=1", "--addr", harness.FreeAddr(t))
	if files, _ := os.ReadDir(dir); len(files) != 2 || !strings.HasSuffix(files[0].Name(), ".bak.zst") {
		t.Errorf("the directory has %v", files)
	}
	n.Expect("FLUSHALL", "OK")
	succeed(t, "restore", dir+"/", "--addr", n.Addr)
	n.Expect("GET count", "3")

	fail(t, "is not an existing directory", "backup", dir+"/missing/", "--addr", n.Addr)
	fail(t, "must be 1 or more", "backup", dir, "--keep=0", "--addr", n.Addr)
	fail(t, "writes zstd, not gzip", "backup", dir+"/file.gz", "--compress", "--addr", n.Addr)
}
