package psync

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source"
)

// bufferSize is that of the buffer for what the master sends. It also bounds a line.
const bufferSize = 256 << 10

// A socket is a connection on which no read or write waits for longer than patience. Its errors are
// those of a link: either that of its context, or a [*source.UnavailableError].
type socket struct {
	ctx      context.Context // which closes the connection when it ends
	conn     net.Conn
	patience time.Duration
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(s.patience)) // if that fails, so does the read
	n, err := s.conn.Read(p)
	return n, s.explain(err)
}

func (s *socket) write(p []byte) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(s.patience)) // if that fails, so does the write
	_, err := s.conn.Write(p)
	return s.explain(err)
}

var (
	errClosed = errors.New("it closed the connection")
	errSilent = errors.New("it has been silent")
)

// explain never returns io.EOF, so that a broken link is not taken for the end of a snapshot.
func (s *socket) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%w for %v", errSilent, s.patience)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errClosed
	default:
		err = fmt.Errorf("%w: %w", errClosed, err)
	}
	return &source.UnavailableError{Cause: err}
}

func encode(args ...string) []byte {
	frame := redcon.AppendArray(nil, len(args))
	for _, arg := range args {
		frame = redcon.AppendBulkString(frame, arg)
	}
	return frame
}

// readLine returns the next line with its ending. The line is valid until the next read.
func readLine(in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, protocolError{string(line), "a line"}
	}
	return line, err
}

// readStatus returns the next line that is not empty, or a [rediserr.Reply]. A master sends empty lines while it
// prepares a snapshot, to show that it is alive.
func readStatus(in *bufio.Reader) (string, error) {
	for {
		line, err := readLine(in)
		if err != nil {
			return "", err
		}
		text := strings.TrimRight(string(line), "\r\n")
		if message, failed := strings.CutPrefix(text, "-"); failed {
			return "", rediserr.Reply(strings.TrimSpace(message))
		}
		if text != "" {
			return text, nil
		}
	}
}
