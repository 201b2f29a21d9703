package logqueue

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// The tests run on synctest's clock, so their durations are exact, and take no time.

// An output takes a while for each write, and has room for so many bytes.
type output struct {
	mu     sync.Mutex
	open   chan struct{} // writes wait until it is closed
	delay  time.Duration
	room   int
	writes []string
}

func newQueue() (*Queue, *output) {
	out := &output{open: make(chan struct{}), room: math.MaxInt}
	q := New(out)
	q.ReportDrops(func(out io.Writer, lines uint64) { fmt.Fprintln(out, "dropped", lines) })
	return q, out
}

func (o *output) Write(p []byte) (int, error) {
	<-o.open
	time.Sleep(o.delay)
	o.mu.Lock()
	defer o.mu.Unlock()
	n := min(len(p), o.room)
	o.room -= n
	o.writes = append(o.writes, string(p[:n]))
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (o *output) expect(t *testing.T, want string) {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if got := strings.Join(o.writes, ""); got != want {
		t.Fatalf("got %d bytes that end with %q, want %d that end with %q", len(got), got[max(0, len(got)-50):], len(want), want[max(0, len(want)-50):])
	}
}

// waited writes a line, and says how long that took.
func waited(q *Queue, line string) time.Duration {
	began := time.Now()
	fmt.Fprintln(q, line)
	return time.Since(began)
}

func TestALineIsOutWhenWriteReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, out := newQueue()
		out.delay = time.Millisecond
		close(out.open)
		for i := range 200 {
			fmt.Fprintln(q, "last words")
			out.expect(t, strings.Repeat("last words\n", i+1))
			time.Sleep(100 * time.Millisecond)
		}
	})
}

func TestAStalledOutputCostsOneWaitAndTheLinesOverTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, out := newQueue()
		const fit, over = Limit / 1024, 7
		line := strings.Repeat("x", 1023)
		var total time.Duration
		for range fit + over {
			total += waited(q, line)
			time.Sleep(time.Second)
		}
		if total != MaxWait || q.Dropped() != over {
			t.Errorf("waited %v and dropped %d, want %v and %d", total, q.Dropped(), MaxWait, over)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		q.Flush(ctx)
		out.expect(t, "")

		close(out.open)
		q.Flush(t.Context())
		fmt.Fprintln(q, "next")
		out.expect(t, strings.Repeat(line+"\n", fit)+"dropped 7\nnext\n")
		for _, write := range out.writes {
			if len(write) > atomicWrite || !strings.HasSuffix(write, "\n") {
				t.Fatalf("a write of %d bytes could be mixed with another process's", len(write))
			}
		}
	})
}

func TestASlowOutputCostsLittleOfEachSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, out := newQueue()
		out.delay = MaxWait - time.Millisecond
		close(out.open)
		var total time.Duration
		for end := time.Now().Add(10 * time.Second); time.Now().Before(end); time.Sleep(MaxWait) {
			total += waited(q, "line")
		}
		if q.Flush(t.Context()); total > 10*MaxWait || q.Dropped() > 0 {
			t.Errorf("in 10 s, waited %v and dropped %d", total, q.Dropped())
		}
	})
}

func TestLinesThatTheOutputRefusesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, out := newQueue()
		out.room = len("whole\nto")
		close(out.open)
		for _, line := range []string{"whole", "torn", "lost"} {
			fmt.Fprintln(q, line)
		}
		out.room = math.MaxInt
		fmt.Fprintln(q, "next")
		out.expect(t, "whole\nto\nnext\ndropped 2\n")
	})
}

func TestALineOverTheLimitIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, out := newQueue()
		close(out.open)
		long := strings.Repeat("x", 2*atomicWrite)
		fmt.Fprintln(q, long)
		fmt.Fprintln(q, strings.Repeat("x", Limit))
		q.Flush(t.Context())
		out.expect(t, long+"\ndropped 1\n")
	})
}
