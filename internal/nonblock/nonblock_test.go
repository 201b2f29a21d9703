package nonblock

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func socketPair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	near, err = net.Dial("tcp", ln.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close() })
	far, err = ln.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { far.Close() })
	return near, far
}

func TestWhatAFullSocketHasTakenArrivesAndNothingElse(t *testing.T) {
	near, far := socketPair(t)
	piece, tryWrite := bytes.Repeat([]byte("0123456"), 10_000), TryWriter(near)
	var sent []byte
	for n := tryWrite(piece); n > 0; n = tryWrite(piece) {
		sent = append(sent, piece[:n]...)
	}
	near.Close()
	got, err := io.ReadAll(NewReader(far))
	if err != nil || len(sent) == 0 || !bytes.Equal(got, sent) {
		t.Errorf("%d bytes were sent, and %d came, with the error %v", len(sent), len(got), err)
	}
	if n := tryWrite(piece); n != 0 {
		t.Errorf("a closed socket took %d bytes", n)
	}
}

func TestAReaderWaitsUntilItsConnectionsDeadline(t *testing.T) {
	_, far := socketPair(t)
	_ = far.SetReadDeadline(time.Now().Add(time.Millisecond))
	if n, err := NewReader(far).Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %d, %v", n, err)
	}
}
