package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var debugLogs = flag.Bool("debug-logs", false, "keep the nodes' debug lines too, which include Raft's")

// A report is the record of one run: its schedule, its nodes' logs and its first violation.
type report struct {
	tally   *tally
	traffic traffic
	began   time.Time

	mu        sync.Mutex
	violation string
	schedule  []string
	logs      bytes.Buffer
}

func newReport(total *tally) *report {
	return &report{tally: total, began: time.Now()}
}

// note adds a line to the schedule, and to the logs.
func (r *report) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := fmt.Sprintf("%8.4fs %s", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
	r.schedule = append(r.schedule, line)
	fmt.Fprintln(&r.logs, "---", line)
}

// log adds a line to the logs alone.
func (r *report) log(format string, args ...any) {
	fmt.Fprintf(r, "--- %8.4fs %s\n", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

// violate fails the run. Only the first violation is kept, as the rest may follow from it.
func (r *report) violate(broken invariant, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.violation == "" {
		r.violation = broken.headline() + fmt.Sprintf(format, args...)
		fmt.Fprintln(&r.logs, "---", r.violation)
	}
}

func (r *report) failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.violation != ""
}

// logger returns one that adds to the logs, with the times of the schedule.
func (r *report) logger(node string) *slog.Logger {
	sinceStart := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
			a.Value = slog.DurationValue(a.Value.Time().Sub(r.began))
		}
		return a
	}
	options := &slog.HandlerOptions{ReplaceAttr: sinceStart}
	if *debugLogs {
		options.Level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(r, options)).With("node", node)
}

// Write adds to the logs.
func (r *report) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.Write(p)
}

// newEvidenceDir returns a directory that is kept only if the test fails.
func newEvidenceDir(t *testing.T, seed uint64) string {
	t.Helper()
	dir, err := os.MkdirTemp("", fmt.Sprint("tenure-simulation-", seed, "-")) //nolint:usetesting // t.TempDir is never kept
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			_ = os.RemoveAll(dir)
		}
	})
	return dir
}

// publish fails the test if there was a violation.
func (r *report) publish(t *testing.T, dir string) {
	t.Helper()
	if !r.failed() {
		return
	}
	path := filepath.Join(dir, "nodes.log")
	if err := os.WriteFile(path, r.logs.Bytes(), 0o600); err != nil {
		t.Error(err)
	}
	t.Errorf("%s\nThe nodes' logs are in %s. The schedule was:\n%s", r.violation, path, strings.Join(r.schedule, "\n"))
}
