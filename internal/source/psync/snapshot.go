package psync

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
)

// openSnapshot waits for a snapshot to begin. The reader takes from in no byte beyond the snapshot. The
// size is -1 if the master writes the snapshot straight to the socket.
func openSnapshot(in *bufio.Reader) (snapshot io.Reader, size int64, err error) {
	header, err := readStatus(in)
	if err != nil {
		return nil, 0, classifyReply(err)
	}
	if mark, ok := strings.CutPrefix(header, "$EOF:"); ok && len(mark) == idLength {
		return &markedReader{in: in, mark: []byte(mark)}, -1, nil
	}
	size, err = strconv.ParseInt(header[1:], 10, 64)
	if header[0] != '$' || err != nil || size < 0 {
		return nil, 0, protocolError{header, "the size of a snapshot"}
	}
	return io.LimitReader(in, size), size, nil
}

// A markedReader reads up to a mark, and consumes that too.
type markedReader struct {
	in    *bufio.Reader
	mark  []byte
	clear int  // how many of the buffered bytes are known to come before the mark
	ended bool // the mark has been consumed
}

func (r *markedReader) Read(p []byte) (int, error) {
	if r.clear == 0 && !r.ended {
		if err := r.search(); err != nil {
			return 0, err
		}
	}
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.in.Read(p[:min(len(p), r.clear)])
	r.clear -= n
	return n, err
}

func (r *markedReader) search() error {
	if _, err := r.in.Peek(len(r.mark)); err != nil {
		return err
	}
	buffered, _ := r.in.Peek(r.in.Buffered())
	r.clear = bytes.Index(buffered, r.mark)
	switch {
	case r.clear < 0: // the last bytes may be the beginning of the mark
		r.clear = len(buffered) - len(r.mark) + 1
	case r.clear == 0:
		_, _ = r.in.Discard(len(r.mark)) // it is buffered
		r.ended = true
	}
	return nil
}

// A notifyingReader calls atEnd whenever a read finds the end.
type notifyingReader struct {
	io.Reader
	atEnd func()
}

func (r notifyingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF {
		r.atEnd()
	}
	return n, err
}
