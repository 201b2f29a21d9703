package harness

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

// linked returns a link, and the two ends of a connection through it.
func linked(t *testing.T) (link *Link, dialler, target net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddr(t))
	must(t, err)
	defer listener.Close()
	link = newLink()
	t.Cleanup(link.close)
	dialler = dialThrough(t, link, listener.Addr().String())
	target, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { dialler.Close(); target.Close() })
	return link, dialler, target
}

// dialThrough opens a connection to the target, and puts the link in its middle.
func dialThrough(t *testing.T, link *Link, target string) net.Conn {
	t.Helper()
	entrance, err := net.Listen("tcp", FreeAddr(t))
	must(t, err)
	defer entrance.Close()
	dialler, err := net.Dial("tcp", entrance.Addr().String())
	must(t, err)
	accepted, err := entrance.Accept()
	must(t, err)
	link.forward(accepted, target)
	return dialler
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func expectText(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(Timeout)))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %.20q, %v; want %.20q", got, err, want)
	}
}

func expectSilence(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes, %v; want silence", n, err)
	}
}

func expectEnd(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(Timeout)))
	if n, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes, %v; want the end", n, err)
	}
}

func TestSilentLinkHidesDataAndHangUpUntilItOpens(t *testing.T) {
	link, dialler, target := linked(t)
	link.Set(Silent)
	write(t, dialler, "late")
	dialler.Close()
	expectSilence(t, target)
	link.Set(Open)
	expectText(t, target, "late")
	expectEnd(t, target)
}

func TestResetLinkDiscardsWhatItHeld(t *testing.T) {
	link, dialler, target := linked(t)
	link.Set(Silent)
	write(t, dialler, "never")
	link.Set(Reset)
	link.Set(Open)
	expectEnd(t, dialler)
	expectEnd(t, target)
}

func TestLinkWithoutRepliesPassesRequests(t *testing.T) {
	link, dialler, target := linked(t)
	link.Set(NoReplies)
	write(t, dialler, "request")
	expectText(t, target, "request")
	write(t, target, "reply")
	expectSilence(t, dialler)
}

func TestSmallOnlyLinkStopsAtALargeMessage(t *testing.T) {
	link, dialler, target := linked(t)
	link.Set(SmallOnly)
	write(t, dialler, "small")
	expectText(t, target, "small")
	large := strings.Repeat("x", smallSize+1)
	write(t, dialler, large)
	expectSilence(t, target)
	link.Set(Open)
	expectText(t, target, large)
}

func TestDelayedLinkTakesAtLeastThatLong(t *testing.T) {
	const delay = 50 * time.Millisecond
	link, dialler, target := linked(t)
	link.SetDelay(delay)
	sent := time.Now()
	write(t, dialler, "slow")
	expectText(t, target, "slow")
	if took := time.Since(sent); took < delay {
		t.Errorf("it took %v, want at least %v", took, delay)
	}
}
