package outbox

import (
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/protocol/internal/budget"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func account() *budget.Account { return budget.NewPool(1 << 40).Common() }

func socketPair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	if far, err = net.Dial("tcp", ln.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if near, err = ln.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

// directOnly fails the blocking write, which only the background goroutine uses.
type directOnly struct{ *net.TCPConn }

func (directOnly) Write([]byte) (int, error) { return 0, errors.New("a blocking write") }

func TestUsualWriteIsDirect(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("only Unix has the direct write")
	}
	near, far := socketPair(t)
	o := New(directOnly{near.(*net.TCPConn)}, account())
	if _, err := io.WriteString(o, "hello"); err != nil {
		t.Fatal(err)
	}
	near.Close()
	if got, err := io.ReadAll(far); string(got) != "hello" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestConcurrentWritesStayWholeAndInOrder(t *testing.T) {
	const writes = 400
	line := func(writer string, i int) string { return strings.Repeat(writer, 1+i*i) + "\n" }
	near, far := socketPair(t)
	o := New(near, account())
	var writers sync.WaitGroup
	for _, writer := range []string{"a", "b"} {
		writers.Go(func() {
			var buf []byte // reused, as a connection's is
			for i := range writes {
				buf = append(buf[:0], line(writer, i)...)
				if _, err := o.Write(buf); err != nil {
					t.Error(err)
				}
			}
		})
	}
	go func() {
		writers.Wait()
		if err := o.Flush(); err != nil {
			t.Error(err)
		}
		near.Close()
	}()

	all, err := io.ReadAll(far)
	seen := map[string]int{}
	for got := range strings.Lines(string(all)) {
		if writer := got[:1]; got != line(writer, seen[writer]) {
			t.Fatalf("write %d of %q is damaged", seen[writer], writer)
		}
		seen[got[:1]]++
	}
	if seen["a"] != writes || seen["b"] != writes {
		t.Errorf("read %v and then %v", seen, err)
	}
}

func TestQueueIsCountedAndTimedUntilItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe() // holds nothing
		a := account()
		o := New(near, a)
		_, _ = io.WriteString(o, "0123456789")
		if !o.Await(10, time.Second) || o.Await(9, time.Second) {
			t.Error("Await did not wait just beyond its level")
		}
		if a.Held() != 10 || o.Stalled() != time.Second {
			t.Errorf("%d bytes are counted, stalled for %v", a.Held(), o.Stalled())
		}
		_, _ = io.ReadFull(far, make([]byte, 10))
		if !o.Await(0, time.Second) || a.Held() != 0 || o.Stalled() != 0 {
			t.Errorf("after reading, %d bytes are counted, stalled for %v", a.Held(), o.Stalled())
		}

		_, _ = io.WriteString(o, "0123456789")
		near.Close()
		flushErr := o.Flush()
		_, writeErr := io.WriteString(o, "x")
		if !errors.Is(flushErr, io.ErrClosedPipe) || !errors.Is(writeErr, io.ErrClosedPipe) || a.Held() != 0 {
			t.Errorf("after a close: %v, %v and %d bytes", flushErr, writeErr, a.Held())
		}
	})
}
