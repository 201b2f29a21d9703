package clients

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A write is one line of a program in failover mode. The first is that of failover:1.
type write struct {
	at    time.Time
	acked bool
	err   string
}

// A writer is a running program in failover mode.
type writer struct {
	t    *testing.T
	name string        // its command line
	stop func()        // closes its input, and requires that it ends well
	done chan struct{} // closed when it has exited

	mu     sync.Mutex
	writes []write
}

func startWriter(t *testing.T, command []string) *writer {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	var log bytes.Buffer
	cmd.Stderr = &log
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}

	w := &writer{t: t, name: strings.Join(command, " "), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			w.record(lines.Text())
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v", cmd, err)
		}
	}()
	w.stop = sync.OnceFunc(func() {
		input.Close()
		overdue := time.AfterFunc(harness.Timeout, func() { _ = cmd.Process.Kill() })
		defer overdue.Stop()
		<-w.done
	})
	t.Cleanup(func() {
		w.stop()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", w.name, log.Bytes()[max(0, log.Len()-4000):])
		}
	})
	return w
}

func (w *writer) record(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := len(w.writes) + 1
	message, failed := strings.CutPrefix(line, fmt.Sprintf("err %d ", n))
	switch {
	case failed:
		w.writes = append(w.writes, write{at: time.Now(), err: message})
	case line == fmt.Sprint("ack ", n):
		w.writes = append(w.writes, write{at: time.Now(), acked: true})
	default:
		w.t.Errorf("the program printed %q, want the outcome of write %d", line, n)
	}
}

func (w *writer) history() []write {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.writes)
}

// steady is how many acknowledgements in a row show that a program works.
const steady = 50

// waitSteady waits for that many new ones, and returns all writes up to the last of them.
func (w *writer) waitSteady(c *harness.Cluster) []write {
	w.t.Helper()
	return w.waitSteadyAfter(c, len(w.history()))
}

// waitSteadyAfter is waitSteady for the acknowledgements that follow so many writes.
func (w *writer) waitSteadyAfter(c *harness.Cluster, from int) []write {
	w.t.Helper()
	var writes []write
	c.WaitFor("steady acknowledgements from "+w.name, func() error {
		select {
		case <-w.done:
			w.t.Fatalf("%s has ended", w.name)
		default:
		}
		writes = w.history()
		recent := writes[max(from, len(writes)-steady):]
		if i := slices.IndexFunc(recent, func(w write) bool { return !w.acked }); i >= 0 {
			return fmt.Errorf("writes fail: %s", recent[i].err)
		}
		if len(recent) < steady {
			return fmt.Errorf("there were only %d", len(recent))
		}
		return nil
	})
	return writes
}
