package simnet

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// A pair is the hosts a and b, and a connection that a has dialled.
type pair struct {
	*Network
	t              *testing.T
	a, b           *Host
	listener       net.Listener
	client, server net.Conn
}

func inBubble(t *testing.T, test func(p *pair)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &pair{Network: New(1), t: t}
		p.a, p.b = p.Boot("a"), p.Boot("b")
		var err error
		p.listener, err = p.b.Listen(1)
		p.wantErr(err, nil)
		p.client, p.server = p.connect()
		test(p)
	})
}

func (p *pair) dial() (net.Conn, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	return p.a.Dial(ctx, "b:1")
}

func (p *pair) connect() (client, server net.Conn) {
	p.t.Helper()
	client, err := p.dial()
	p.wantErr(err, nil)
	server, err = p.listener.Accept()
	p.wantErr(err, nil)
	return client, server
}

func (p *pair) wantErr(got, want error) {
	p.t.Helper()
	if !errors.Is(got, want) {
		p.t.Fatalf("got the error %v, want %v", got, want)
	}
}

func (p *pair) wantDial(want error) {
	p.t.Helper()
	_, err := p.dial()
	p.wantErr(err, want)
}

func (p *pair) send(c net.Conn, text string) {
	p.t.Helper()
	_, err := io.WriteString(c, text)
	p.wantErr(err, nil)
}

// wantRead reads for a minute, and checks what came and how that ended.
func (p *pair) wantRead(c net.Conn, text string, end error) {
	p.t.Helper()
	p.wantErr(c.SetReadDeadline(time.Now().Add(time.Minute)), nil)
	got, err := io.ReadAll(c)
	if string(got) != text {
		p.t.Fatalf("read %q, want %q", got, text)
	}
	p.wantErr(err, end)
}

var silence = os.ErrDeadlineExceeded

func TestCloseArrivesAfterTheBytes(t *testing.T) {
	inBubble(t, func(p *pair) {
		p.Impair("a", "b", Fault{Delay: time.Second})
		began := time.Now()
		p.send(p.client, "one ")
		p.send(p.client, "two")
		p.wantErr(p.client.Close(), nil)
		p.wantRead(p.server, "one two", nil)
		if took := time.Since(began); took != time.Second+Latency {
			t.Errorf("the bytes took %v", took)
		}
		p.wantRead(p.client, "", net.ErrClosed)
	})
}

func TestDeadlinesInterruptCalls(t *testing.T) {
	inBubble(t, func(p *pair) {
		time.AfterFunc(time.Second, func() { _ = p.client.SetDeadline(time.Now()) })
		_, err := p.client.Read(make([]byte, 1))
		p.wantErr(err, os.ErrDeadlineExceeded)
		_, err = p.client.Write([]byte("late"))
		p.wantErr(err, os.ErrDeadlineExceeded)
	})
}

func TestCutHoldsOneDirectionUntilAllCutsEnd(t *testing.T) {
	inBubble(t, func(p *pair) {
		p.send(p.client, "before")
		time.Sleep(Latency)
		first, second := p.Impair("a", "b", Fault{Cut: true}), p.Impair("a", "b", Fault{Cut: true})
		p.send(p.client, "during")
		p.send(p.server, "back")
		p.wantRead(p.client, "back", silence)
		p.wantDial(context.DeadlineExceeded)
		first()
		p.wantRead(p.server, "before", silence)
		second()
		p.wantRead(p.server, "during", silence)
	})
}

func TestCutRepliesSparesTheSendersOwnConnections(t *testing.T) {
	inBubble(t, func(p *pair) {
		p.Impair("a", "b", Fault{CutReplies: true})
		p.Impair("b", "a", Fault{CutReplies: true})
		p.send(p.client, "request")
		p.send(p.server, "reply")
		p.wantRead(p.server, "request", silence)
		p.wantRead(p.client, "", silence)
	})
}

func TestResetLosesWhatIsOnItsWay(t *testing.T) {
	inBubble(t, func(p *pair) {
		p.send(p.client, "lost")
		p.Reset("b", "a")
		p.wantRead(p.server, "", syscall.ECONNRESET)
		p.wantRead(p.client, "", syscall.ECONNRESET)
		p.wantDial(nil)
	})
}

func TestDialIsRefusedByAFaultAndByAClosedPort(t *testing.T) {
	inBubble(t, func(p *pair) {
		undo := p.Impair("a", "b", Fault{Refuse: true})
		p.wantDial(syscall.ECONNREFUSED)
		undo()
		p.wantDial(nil)
		_, err := p.b.Listen(1)
		p.wantErr(err, syscall.EADDRINUSE)
		p.wantErr(p.listener.Close(), nil)
		p.wantDial(syscall.ECONNREFUSED)
	})
}

func TestHostWithoutPowerIsSilentUntilItBoots(t *testing.T) {
	inBubble(t, func(p *pair) {
		p.b.PowerOff()
		p.wantRead(p.server, "", net.ErrClosed)
		p.wantErr(p.server.Close(), nil)
		p.send(p.client, "anyone?")
		p.wantRead(p.client, "", silence)
		p.wantDial(context.DeadlineExceeded)
		p.Boot("b")
		p.wantRead(p.client, "", syscall.ECONNRESET)
	})
}

func TestKeepAliveFindsThatThePeerHasRebooted(t *testing.T) {
	inBubble(t, func(p *pair) {
		began := time.Now()
		p.Boot("b")
		p.wantRead(p.client, "", syscall.ECONNRESET)
		if took := time.Since(began); took != keepAlive {
			t.Errorf("the reset came after %v", took)
		}
	})
}

func TestKilledProcessHangsUpAndIsRefused(t *testing.T) {
	inBubble(t, func(p *pair) {
		p.send(p.server, "last words")
		p.b.Kill()
		p.wantRead(p.client, "last words", nil)
		p.wantDial(syscall.ECONNREFUSED)
		_, err := p.b.Listen(2)
		p.wantErr(err, net.ErrClosed)
	})
}

func TestJitterReordersOnlyAcrossConnections(t *testing.T) {
	inBubble(t, func(p *pair) {
		client2, server2 := p.connect()
		p.Impair("a", "b", Fault{Jitter: time.Second})
		overtaken := 0
		for range 20 {
			p.send(p.client, "1")
			p.send(client2, "2")
			arrivals := make(chan byte)
			for _, c := range []net.Conn{p.server, server2} {
				go func() {
					var b [1]byte
					_, _ = c.Read(b[:])
					arrivals <- b[0]
				}()
			}
			if first, _ := <-arrivals, <-arrivals; first == '2' {
				overtaken++
			}
		}
		if overtaken == 0 || overtaken == 20 {
			t.Errorf("the second connection overtook the first %d times in 20", overtaken)
		}
		for _, digit := range "0123456789" {
			p.send(p.client, string(digit))
		}
		p.wantRead(p.server, "0123456789", silence)
	})
}
