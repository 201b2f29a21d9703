package psync

import (
	"bufio"
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
)

// blockSize is how many bytes of short arguments share one allocation.
const blockSize = 16 << 10

// A frameReader reads the commands of a stream, each of which is an array of bulk strings.
type frameReader struct {
	in     *bufio.Reader
	limits command.Limits
	read   int64 // bytes so far
	// block holds the latest arguments. A Builder never changes what it has been given, so they can share it.
	block strings.Builder
}

// A limitError says that a command or a transaction is more than the target takes.
type limitError struct {
	args  []string // of the command, as far as they were read
	what  string
	flag  string
	limit int
}

func (e *limitError) Error() string {
	return fmt.Sprintf("%s: %s, and the target's %s leaves room for %d. Raise it on every node, and run the import again",
		describe(e.args), e.what, e.flag, e.limit)
}

// next returns the arguments of the next command. It reads none that is over the limits.
func (r *frameReader) next() ([]string, error) {
	count, err := r.length('*')
	if err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, protocolError{"*0", "a command"}
	}
	args := make([]string, 0, min(count, r.limits.Args))
	for total := 0; len(args) < count; {
		if count > r.limits.Args && len(args) == min(2, r.limits.Args) { // the name and the key are for the message
			return nil, &limitError{args, fmt.Sprintf("it has %d arguments", count), "--max-args", r.limits.Args}
		}
		size, err := r.length('$')
		switch {
		case err != nil:
			return nil, err
		case size > r.limits.String:
			return nil, &limitError{args, fmt.Sprintf("it has a string of %d bytes", size), "--max-string-size", r.limits.String}
		case total+size > r.limits.Command:
			return nil, &limitError{args, fmt.Sprintf("it has %d bytes or more", total+size), "--max-command-size", r.limits.Command}
		}
		arg, err := r.bulk(size)
		if err != nil {
			return nil, err
		}
		args, total = append(args, arg), total+size
	}
	return args, nil
}

// length reads the line that begins an array or a bulk string.
func (r *frameReader) length(kind byte) (int, error) {
	line, err := readLine(r.in)
	// Empty lines come before the stream while a master is not ready. They are not part of its offset.
	for err == nil && r.read == 0 && len(line) == 1 {
		line, err = readLine(r.in)
	}
	if err != nil {
		return 0, err
	}
	r.read += int64(len(line))
	n, err := strconv.Atoi(string(bytes.TrimSuffix(line[1:], []byte("\r\n"))))
	if line[0] != kind || err != nil || n < 0 {
		return 0, protocolError{string(line), "a command"}
	}
	return n, nil
}

func (r *frameReader) bulk(size int) (string, error) {
	text := &r.block
	switch {
	case size > blockSize/4:
		text = new(strings.Builder)
		text.Grow(size)
	case size > text.Cap()-text.Len():
		text.Reset()
		text.Grow(blockSize)
	}
	start := text.Len()
	for end := start + size; text.Len() < end; {
		part, err := r.in.Peek(min(end-text.Len(), r.in.Size()))
		if err != nil {
			return "", err
		}
		text.Write(part)
		_, _ = r.in.Discard(len(part)) // it is buffered
	}
	ending, err := readLine(r.in)
	if err != nil {
		return "", err
	}
	if string(ending) != "\r\n" {
		return "", protocolError{string(ending), "the end of a string"}
	}
	r.read += int64(size + len(ending))
	return text.String()[start:], nil
}

// describe names a command and its first argument, which is nearly always its key.
func describe(args []string) string {
	switch len(args) {
	case 0:
		return "a command"
	case 1:
		return fmt.Sprintf("%.64s", strings.ToUpper(args[0]))
	}
	return fmt.Sprintf("%s %.256q", describe(args[:1]), args[1])
}
