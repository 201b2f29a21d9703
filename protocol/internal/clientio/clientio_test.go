package clientio

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/resp"
)

// A fixture is the server's side of a connection without buffers, and the client's end of it.
type fixture struct {
	client   net.Conn
	pool     *budget.Pool
	socket   *Socket
	in       *Input
	out      *Output
	shutDown context.CancelFunc
}

const poolLimit = 64 << 20

func newFixture(t *testing.T) *fixture {
	t.Helper()
	near, far := net.Pipe()
	stopping, shutDown := context.WithCancel(context.Background())
	f := &fixture{client: near, pool: budget.NewPool(poolLimit), shutDown: shutDown}
	f.socket = NewSocket(stopping, far, f.pool.Common())
	f.in = NewInput(f.socket, f.pool, resp.NewFramer(command.DefaultLimits(), 1<<10))
	f.out = NewOutput(f.in)
	t.Cleanup(func() {
		shutDown()
		near.Close()
		f.socket.HangUp()
	})
	return f
}

// send writes in the background, as a pipe takes nothing until it is read.
func (f *fixture) send(input string) {
	go func() { _, _ = io.WriteString(f.client, input) }()
}

// chunk reads and parses one chunk, and returns its length.
func (f *fixture) chunk(t *testing.T, unauthenticated bool) int {
	t.Helper()
	chunk, err := f.in.Read()
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := f.in.Parse(chunk, false, 0); err != nil {
		t.Fatal(err)
	}
	f.in.EndChunk(unauthenticated, 0)
	return len(chunk)
}

func TestEveryDropWakesAWaiterAtOnceAndOutlastsResumeReading(t *testing.T) {
	errSlow := errors.New("too slow")
	for name, tc := range map[string]struct {
		drop    func(*Socket)
		killed  bool
		severed error
	}{
		"Kill":  {(*Socket).Kill, true, nil},
		"Evict": {(*Socket).Evict, true, nil},
		"Sever": {func(s *Socket) { s.Sever(errSlow) }, false, errSlow},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				var woken atomic.Bool
				go func() { woken.Store(f.socket.AwaitDrop(t.Context())) }()
				synctest.Wait()
				tc.drop(f.socket)
				synctest.Wait()
				if !woken.Load() || f.socket.Killed() != tc.killed || !errors.Is(f.socket.Severed(), tc.severed) {
					t.Errorf("woken: %t, killed: %t, severed: %v", woken.Load(), f.socket.Killed(), f.socket.Severed())
				}
				f.socket.ResumeReading()
				if f.in.ReadAhead(1) {
					t.Error("the client is taken to be still there")
				}
			})
		})
	}
}

func TestResumeReadingDoesNotUndoAShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.shutDown()
		f.socket.StopReading()
		f.socket.ResumeReading()
		if _, err := f.in.Read(); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Read returned %v", err)
		}
	})
}

func TestChunksGrowOnlyForAnAuthenticatedClientWhileMemoryIsPlentiful(t *testing.T) {
	for name, tc := range map[string]struct {
		unauthenticated bool
		used            int
		want            int
	}{
		"plenty":          {false, 0, MaxReadBuffer},
		"a third used":    {false, poolLimit / 3, MinReadBuffer},
		"unauthenticated": {true, 0, MinReadBuffer},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				f.pool.Common().Add(budget.State, tc.used)
				f.send(strings.Repeat("\n", 8*MaxReadBuffer))
				for range 6 {
					f.chunk(t, tc.unauthenticated)
				}
				if got := f.chunk(t, tc.unauthenticated); got != tc.want {
					t.Errorf("a chunk has %d bytes, want %d", got, tc.want)
				}
			})
		})
	}
}

func TestAnUnfinishedCommandIsCountedAndStallsUntilRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sent = 12 << 10
		f := newFixture(t)
		f.send("*1\r\n$100000\r\n" + strings.Repeat("x", sent))
		f.chunk(t, false)
		if held := f.socket.Account().Held(); held < sent {
			t.Errorf("%d bytes are counted for %d", held, sent)
		}

		read := make(chan struct{})
		go func() {
			defer close(read)
			_, _ = f.in.Read()
		}()
		time.Sleep(time.Minute)
		if stalled := f.socket.Stalled(); stalled.Round(time.Second) != time.Minute {
			t.Errorf("it has stalled for %v", stalled)
		}
		f.socket.StopReading()
		<-read
		f.in.Release()
		if held, stalled := f.socket.Account().Held(), f.socket.Stalled(); held != 0 || stalled != 0 {
			t.Errorf("after Release, it holds %d bytes and has stalled for %v", held, stalled)
		}
	})
}

func TestAClientThatWritesBeforeItReadsIsNotDeadlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.pool.Common().Add(budget.State, poolLimit*3/4) // so that Pace waits beyond one Window
		f.out.Answer(reply.Bulk(strings.Repeat("v", 2*Window)))
		go func() {
			_, _ = io.WriteString(f.client, "PING\r\n")
			_, _ = io.Copy(io.Discard, f.client)
		}()
		f.out.Pace()
		if unsent := f.socket.Unsent(); unsent > Window {
			t.Errorf("Pace returned with %d bytes unsent", unsent)
		}
		if chunk, err := f.in.Read(); chunk != "PING\r\n" || err != nil {
			t.Errorf("the input that came meanwhile is %q, %v", chunk, err)
		}
	})
}

func TestARelaySendsUntilTheOutputHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		heard := make(chan []byte)
		go func() {
			all, _ := io.ReadAll(f.client)
			heard <- all
		}()
		arrived := make(chan struct{})
		relay := f.out.StartRelay(arrived, func() { f.out.Reply(reply.Status("news")) })
		arrived <- struct{}{}
		synctest.Wait()
		f.out.Lock()
		f.out.End()
		f.out.Unlock()
		arrived <- struct{}{}
		relay.Stop()
		f.socket.HangUp()
		if got := string(<-heard); got != "+news\r\n" {
			t.Errorf("the client got %q", got)
		}
	})
}
