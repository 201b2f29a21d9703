package harness

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// The test runs itself as a second process, which starts a child and is then killed.
// The child holds a pipe open, so the pipe's end shows that it is gone.
func TestKilledTestBinaryLeavesNoProcess(t *testing.T) {
	const role = "HARNESS_TEST_DOOMED"
	if os.Getenv(role) != "" {
		child, err := newProcessGroup(t).start(os.Stdout, nil, "sh", "-c", "trap '' HUP; exec sleep 120")
		must(t, err)
		must(t, child.cmd.Process.Signal(syscall.SIGSTOP))
		fmt.Println("started")
		<-child.done
		return
	}

	out, in, err := os.Pipe()
	must(t, err)
	defer out.Close()
	doomed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	doomed.Env, doomed.Stdout = append(os.Environ(), role+"=1"), in
	must(t, doomed.Start())
	in.Close()
	must(t, out.SetReadDeadline(time.Now().Add(Timeout)))
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, doomed.Process.Kill())
	_ = doomed.Wait()
	if line != "started\n" {
		t.Fatalf("read %q, %v", line, err)
	}

	if _, err := io.Copy(io.Discard, out); err != nil {
		t.Fatalf("the child is still there: %v", err)
	}
}
