package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// A Program is a server other than Tenure, which runs until the test ends.
type Program struct {
	tb      testing.TB
	process *process
}

// StartProgram starts a program, and waits for nothing. A failed test shows the end of its output.
func StartProgram(tb testing.TB, program string, args ...string) *Program {
	tb.Helper()
	log, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	if err != nil {
		tb.Fatal(err)
	}
	defer log.Close()
	p, err := newProcessGroup(tb).start(log, nil, program, args...)
	if err != nil {
		tb.Fatalf("starting %s: %v", program, err)
	}
	tb.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.done
		if tb.Failed() {
			output, _ := os.ReadFile(log.Name())
			tb.Logf("the output of %s ends:\n%s", program, output[max(0, len(output)-1000):])
		}
	})
	return &Program{tb, p}
}

// PID returns the ID of the program's process.
func (p *Program) PID() int { return p.process.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Program) Exited() bool { return p.process.exited() }

// Kill is kill -9. It returns once the process is gone.
func (p *Program) Kill() {
	p.tb.Helper()
	if err := p.process.cmd.Process.Kill(); err != nil {
		p.tb.Fatalf("killing %s: %v", p.process.cmd.Path, err)
	}
	<-p.process.done
}

// Pause is [Pause] for the program, which must not be paused already.
func (p *Program) Pause() {
	p.tb.Helper()
	Pause(p.tb, p.PID())
}
