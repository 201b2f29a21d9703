package harness

import (
	"syscall"
	"testing"
)

// Pause stops a running process that this package has started, with SIGSTOP. It returns once all its threads have stopped.
func Pause(tb testing.TB, pid int) {
	tb.Helper()
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		tb.Fatalf("pausing process %d: %v", pid, err)
	}
	awaitStop(tb, pid)
}

// awaitStop follows a SIGSTOP, because on a busy machine threads can go on for milliseconds after the signal. The kernel reports
// each stop once, so it would never return for a process that was paused already.
func awaitStop(tb testing.TB, pid int) {
	tb.Helper()
	if _, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil); err != nil {
		tb.Fatalf("waiting for process %d to stop: %v", pid, err)
	}
}
