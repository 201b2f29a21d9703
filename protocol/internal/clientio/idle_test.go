package clientio

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
)

// fallIdle reads until the connection is idle, and then waits for input in the background.
func (f *fixture) fallIdle(t *testing.T) (woken <-chan struct{}) {
	t.Helper()
	began := time.Now()
	chunk, err := f.in.Read()
	if took := time.Since(began); chunk != "" || !errors.Is(err, ErrIdle) || took < IdleAfter || took > 2*IdleAfter {
		t.Fatalf("after %v, Read returned %q, %v", took, chunk, err)
	}
	f.in.PrepareToWait()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.in.AwaitInput()
	}()
	time.Sleep(time.Hour)
	select {
	case <-done:
		t.Fatal("AwaitInput returned without input")
	default:
	}
	return done
}

func TestAnIdleConnectionHoldsNothingAndReadsAsBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.send(strings.Repeat("a\n", (MaxReadBuffer-MinReadBuffer)/2))
		for range 4 { // the size of a read doubles each time
			f.chunk(t, false)
		}
		for _, input := range []string{strings.Repeat("\n", MaxReadBuffer), "\n"} {
			woken := f.fallIdle(t)
			if held := f.socket.Account().Held(); held != 0 {
				t.Errorf("it holds %d bytes", held)
			}
			f.send(input)
			<-woken
			if got := f.chunk(t, false); got != len(input) {
				t.Errorf("%d bytes came as a chunk of %d", len(input), got)
			}
		}
	})
}

func TestAClientThatKeepsSendingIsNeverIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		for range 10 {
			time.AfterFunc(IdleAfter-time.Millisecond, func() { f.send("PING\n") })
			f.chunk(t, false)
		}
	})
}

func TestWhatEndsAConnectionEndsItsIdleWaitAndIsNotTakenForIdleness(t *testing.T) {
	for name, tc := range map[string]struct {
		end  func(*fixture)
		want error
	}{
		"the client leaves": {func(f *fixture) { f.client.Close() }, io.EOF},
		"StopReading":       {func(f *fixture) { f.socket.StopReading() }, os.ErrDeadlineExceeded},
		"Evict":             {func(f *fixture) { f.socket.Evict() }, os.ErrDeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			woken := f.fallIdle(t)
			tc.end(f)
			<-woken
			if _, err := f.in.Read(); !errors.Is(err, tc.want) {
				t.Errorf("after %s, Read returned %v", name, err)
			}
		})
	}
}

func TestARelaySendsAfterAnIdleTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		arrived := make(chan struct{})
		relay := f.out.StartRelay(arrived, func() { f.out.Reply(reply.Status("news")) })
		defer relay.Stop()
		for _, pause := range []time.Duration{0, IdleAfter, 2 * IdleAfter, time.Hour} {
			time.Sleep(pause)
			arrived <- struct{}{}
			heard := make([]byte, len("+news\r\n"))
			if _, err := io.ReadFull(f.client, heard); err != nil || string(heard) != "+news\r\n" {
				t.Errorf("after %v, the client got %q, %v", pause, heard, err)
			}
		}
	})
}
