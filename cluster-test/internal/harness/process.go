package harness

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A processGroup cannot outlive the test binary. Its first member is
// a shell that waits for a pipe to close, then kills the group. The pipe closes even
// if the test binary is killed or times out, when no cleanup function runs.
type processGroup struct{ id int }

func newProcessGroup(tb testing.TB) processGroup {
	tb.Helper()
	// The kernel sends SIGHUP to an orphaned group that has a paused member.
	watchdog := exec.Command("sh", "-c", "trap '' HUP; read -r _; kill -s KILL 0")
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		tb.Fatalf("starting the watchdog: %v", err)
	}
	tb.Cleanup(func() {
		pipe.Close()
		_ = watchdog.Wait() // it always dies of its own signal
	})
	return processGroup{watchdog.Process.Pid}
}

// A process is one run of a program.
type process struct {
	cmd  *exec.Cmd
	done chan struct{} // closed when it has exited
}

// start runs a program in the group, and appends its output to a log.
func (g processGroup) start(log *os.File, env []string, program string, args ...string) (*process, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TENURE_") })
	cmd.Env = append(cmd.Env, "TENURE_FOUNDING_DELAY=0s") // a test's own setting overrides this
	cmd.Env = append(cmd.Env, env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
	}()
	return p, nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
