package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestAPausedProgramHasStopped(t *testing.T) {
	p := StartProgram(t, "sleep", "120")
	p.Pause()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	must(t, err)
	if !strings.Contains(string(status), "T (stopped)") {
		t.Errorf("its status is:\n%.100s", status)
	}
}
