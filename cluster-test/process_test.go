package clustertest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A pipedRun is the program with its output in a pipe, which only the test empties.
type pipedRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	output *os.File
	lines  *bufio.Reader
}

func startPiped(t *testing.T, cmd *exec.Cmd) *pipedRun {
	t.Helper()
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	t.Cleanup(func() { output.Close() })
	cmd.Stdout, cmd.Stderr = input, input
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return &pipedRun{t, cmd, output, bufio.NewReader(output)}
}

// servePiped starts a cluster of one, and connects to it.
func servePiped(t *testing.T, args ...string) (*pipedRun, *resptest.Conn) {
	t.Helper()
	addr := harness.FreeAddr(t)
	run := startPiped(t, tenure(t, append([]string{"serve", "--listen", addr, "--peer-listen", harness.FreeAddr(t), "--max-script-time=20s", "--request-timeout=25s"}, args...)...))
	run.readUntil("started")
	return run, run.connect(addr)
}

// connect waits until the node at an address is ready.
func (r *pipedRun) connect(addr string) *resptest.Conn {
	r.t.Helper()
	conn, err := resptest.Dial(addr)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	harness.New(r.t, harness.Options{}).WaitFor("the node to be ready", func() error {
		send(r.t, conn, "INFO raft")
		if info := resptest.Format(receive(r.t, conn)); !strings.Contains(info, "raft_ready:1") {
			return fmt.Errorf("it says %s", info)
		}
		return nil
	})
	return conn
}

// readUntil returns the output up to the end of a line that has a phrase.
func (r *pipedRun) readUntil(phrase string) string {
	r.t.Helper()
	var text strings.Builder
	for {
		line, err := r.lines.ReadString('\n')
		if text.WriteString(line); strings.Contains(line, phrase) {
			return text.String()
		}
		if err != nil {
			r.t.Fatalf("the output ended without %q (%v):\n%.2000s", phrase, r.cmd.Wait(), text.String())
		}
	}
}

func (r *pipedRun) signal(signal syscall.Signal) {
	r.t.Helper()
	if err := r.cmd.Process.Signal(signal); err != nil {
		r.t.Fatal(err)
	}
}

// stop sends a signal, on which the program must exit with 0.
func (r *pipedRun) stop(signal syscall.Signal) {
	r.t.Helper()
	r.signal(signal)
	if err := r.cmd.Wait(); err != nil {
		rest, _ := io.ReadAll(r.lines) // it fails if the test has closed the output
		r.t.Fatalf("after the signal %q: %v\n%.8000s", signal, err, rest)
	}
}

func (r *pipedRun) kill() {
	r.signal(syscall.SIGKILL)
	_ = r.cmd.Wait() // it reports the signal
}

// logKilobytes has the leader log lines of a kilobyte each.
func logKilobytes(t *testing.T, conn *resptest.Conn, lines int) {
	t.Helper()
	script := "local text = string.rep('x', 1000) for i = 1, ARGV[1] do redis.log(redis.LOG_WARNING, text) end return 1"
	if err := conn.Send([]string{"EVAL", script, "0", strconv.Itoa(lines)}); err != nil {
		t.Fatal(err)
	}
	expectReply(t, conn, "1")
}

const (
	overPipe  = 1500 // kilobytes that fill a pipe, even with large pages
	overQueue = 6000 // and the log's queue too
)

func TestANodeServesAndStopsWhileNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	web := harness.FreeAddr(t)
	run, conn := servePiped(t, "--http-listen", web, "--log-format=json")
	logKilobytes(t, conn, overQueue)
	send(t, conn, "SET k v")
	expectReply(t, conn, "OK")
	_, metrics := get(t, "http://"+web+"/metrics")
	if expectPhrases(t, metrics, "\ntenure_log_lines_dropped_total "); strings.Contains(metrics, "\ntenure_log_lines_dropped_total 0\n") {
		t.Error("no dropped line was counted")
	}
	run.readUntil(`"msg":"log lines were dropped`)

	logKilobytes(t, conn, overQueue)
	run.stop(syscall.SIGTERM)
}

func TestANodeSurvivesAHangupAndAClosedLog(t *testing.T) {
	t.Parallel()
	t.Run("hangup", func(t *testing.T) {
		run, conn := servePiped(t)
		run.signal(syscall.SIGHUP)
		run.readUntil("SIGHUP changes nothing")
		send(t, conn, "SET k v")
		expectReply(t, conn, "OK")
		run.stop(syscall.SIGTERM)
		run.readUntil("stopping")
	})
	t.Run("closed log", func(t *testing.T) {
		run, conn := servePiped(t)
		run.output.Close()
		logKilobytes(t, conn, 1)
		run.stop(syscall.SIGTERM)
	})
}

func TestANodeThatCannotStartExitsWhileNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	// The error repeats the path, and so is longer than a pipe holds.
	run := startPiped(t, tenure(t, "serve", "--requirepass-file", strings.Repeat("x", 100_000)))
	if err := run.cmd.Wait(); run.cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("got %v, want status 1", err)
	}
}

func TestDevServesWhileNobodyReadsItsLogAndStopsOnAHangup(t *testing.T) {
	t.Parallel()
	port := adjacentPorts(t)
	cmd := tenure(t, "dev", "--port", strconv.Itoa(port), "--max-script-time=20s", "--request-timeout=25s")
	// If the tests run under nohup, this keeps dev from inheriting that.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	run := startPiped(t, cmd)
	signal.Stop(hangups)
	run.readUntil("Ctrl-C")
	logKilobytes(t, run.connect(fmt.Sprint("127.0.0.1:", port)), overPipe)
	run.stop(syscall.SIGHUP)
}
