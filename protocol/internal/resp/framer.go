// Package resp reads commands from, and writes replies in, the Redis protocol.
//
// It encodes with redcon but does not parse with it: that parser has no limits,
// takes quadratic time, and panics on some lengths.
package resp

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
)

// maxHeader bounds a line that holds a count or a length, as it does in Redis.
const maxHeader = 64 << 10

// ArgMemory is about what an argument takes beside its bytes: its header on the wire and in a slice.
const ArgMemory = 32

// A client that has not authenticated may send only commands of the size of a login.
const maxArgsBeforeAuth, maxLengthBeforeAuth = 10, 16 << 10

// Where Redis has the same error, these are its words.
var (
	errCount            = errors.New("ERR Protocol error: invalid multibulk length")
	errLength           = errors.New("ERR Protocol error: invalid bulk length")
	errCountLine        = errors.New("ERR Protocol error: too big mbulk count string")
	errLengthLine       = errors.New("ERR Protocol error: too big bulk count string")
	errInlineLine       = errors.New("ERR Protocol error: too big inline request")
	errCommandSize      = errors.New("ERR Protocol error: too big request")
	errUnbalanced       = errors.New("ERR Protocol error: unbalanced quotes in request")
	errCountBeforeAuth  = errors.New("ERR Protocol error: unauthenticated multibulk length")
	errLengthBeforeAuth = errors.New("ERR Protocol error: unauthenticated bulk length")
	errNeedMoreData     = errors.New("the input ends within a command")
)

// A state is what a Framer expects next.
type state uint8

const (
	wantCommand state = iota
	wantInline        // the rest of a line of words
	wantCount         // *<arguments>
	wantLength        // $<bytes>
	wantBulk          // those bytes, and two more
)

// A Framer cuts a stream of bytes into commands, and enforces the limits on them.
//
// The result does not depend on how the stream is split into chunks. Time is linear
// in the input, and memory follows the bytes that arrive, not those announced.
type Framer struct {
	limits     command.Limits
	maxInline  int
	beforeAuth bool // during FeedUnauthenticated

	input string          // what is left of the current chunk
	held  strings.Builder // a line or an argument that began in an earlier chunk
	state state
	skip  bool // whether the byte after a header's CR is still to come

	// args holds the arguments so far. Its spare capacity serves the following
	// commands, so that a chunk of many costs one allocation.
	args    []string
	missing int // arguments still to come
	size    int // of the arguments announced so far
	length  int // of the argument to come

	// An argument that lies within one chunk is a slice of it, and so keeps the whole chunk alive.
	sliced int // bytes of the current chunk in such arguments of the current command
	slack  int // the other bytes of the earlier chunks that the command keeps alive
}

// NewFramer returns a Framer at the start of a stream. maxInline bounds the line of
// an inline command, in bytes before its LF.
func NewFramer(limits command.Limits, maxInline int) *Framer {
	return &Framer{limits: limits, maxInline: maxInline}
}

// Feed takes the next chunk of the stream and appends to commands those that it
// completes. No command is empty, and the caller may keep them.
//
// An error is the reply to a broken frame, which came after the commands returned.
// The stream cannot be read any further.
func (f *Framer) Feed(commands [][]string, chunk string) ([][]string, error) {
	commands, _, err := f.feed(commands, chunk)
	return commands, err
}

// FeedUnauthenticated is Feed for a client that has not authenticated. It has tighter limits, and
// stops after one command, which may be the login that lifts them. It returns the rest of the chunk.
func (f *Framer) FeedUnauthenticated(commands [][]string, chunk string) (_ [][]string, rest string, err error) {
	f.beforeAuth = true
	defer func() { f.beforeAuth = false }()
	return f.feed(commands, chunk)
}

// Held returns about how many bytes are taken by a command that is not yet complete.
func (f *Framer) Held() int {
	if f.state == wantCommand {
		return 0
	}
	held := f.held.Cap() + f.size + f.slack + ArgMemory*len(f.args)
	if f.state == wantBulk {
		held -= f.length // these bytes have only been announced
	}
	return held
}

func (f *Framer) feed(commands [][]string, chunk string) (_ [][]string, rest string, err error) {
	f.input = chunk
	before := len(commands)
	for err == nil && f.input != "" && (!f.beforeAuth || len(commands) == before) {
		if f.state != wantCommand || f.skip || f.beforeAuth || !f.readWhole() {
			err = f.step()
		}
		if err == nil && f.state == wantCommand && len(f.args) > 0 {
			commands = append(commands, slices.Clip(f.args))
			f.args = f.args[len(f.args):]
		}
	}
	if err == nil {
		rest = f.input
	}
	f.input = ""
	if f.sliced > 0 {
		f.sliced, f.slack = 0, f.slack+len(chunk)-f.sliced
	}
	if len(commands) > before {
		// Sharing an array with finished commands would keep them alive.
		f.args = append([]string(nil), f.args...)
	}
	if errors.Is(err, errNeedMoreData) {
		err = nil
	}
	return commands, rest, err
}

// step reads one part of a command from the input, which is not empty.
func (f *Framer) step() error {
	if f.skip {
		f.input, f.skip = f.input[1:], false
		return nil
	}
	switch f.state {
	case wantInline:
		return f.readInline()
	case wantCount:
		return f.readCount()
	case wantLength:
		return f.readLength()
	case wantBulk:
		return f.readBulk()
	default:
		f.state, f.size, f.sliced, f.slack = wantInline, 0, 0, 0
		if f.input[0] == '*' {
			f.state = wantCount
		}
		return nil
	}
}

func (f *Framer) readInline() error {
	line, err := f.line('\n', f.maxInline, errInlineLine)
	if errors.Is(err, errInlineLine) && !f.beforeAuth {
		return overLimit(err, "an inline command", f.maxInline, "bytes", "max-inline-size")
	}
	if err != nil {
		return err
	}
	words, err := splitInline(line)
	if err != nil {
		return err
	}
	if err := f.admitCount(int64(len(words))); err != nil {
		return err
	}
	for _, word := range words {
		if err := f.admitLength(int64(len(word))); err != nil {
			return err
		}
	}
	// The spare capacity must stay, or the next array would allocate again for all the rest of the chunk.
	f.state, f.args = wantCommand, append(f.args, words...)
	return nil
}

func (f *Framer) readCount() error {
	line, err := f.header(errCountLine)
	if err != nil {
		return err
	}
	count, err := command.ParseInt(line[1:])
	if err != nil || count > math.MaxInt32 {
		return errCount
	}
	if count <= 0 {
		f.state = wantCommand
		return nil
	}
	f.state, f.missing = wantLength, int(count)
	return f.admitCount(count)
}

func (f *Framer) readLength() error {
	line, err := f.header(errLengthLine)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(line, "$") {
		return fmt.Errorf("ERR Protocol error: expected '$', got '%s'", (line + "\r")[:1])
	}
	length, err := command.ParseInt(line[1:])
	if err != nil || length < 0 {
		return errLength
	}
	f.state, f.length = wantBulk, int(length)
	return f.admitLength(length)
}

// readBulk, like Redis, does not look at the two bytes after the argument.
func (f *Framer) readBulk() error {
	rest := f.length + len("\r\n") - f.held.Len()
	f.reserve(min(rest, len(f.input)))
	if len(f.input) < rest {
		return f.hold()
	}
	if f.held.Len() == 0 {
		f.sliced += rest
	}
	arg := f.take(rest)[:f.length]
	if len(f.args) == cap(f.args) {
		f.args = slices.Grow(f.args, 1+argsIn(f.input))
	}
	f.args = append(f.args, arg)
	f.state = wantLength
	f.missing--
	if f.missing == 0 {
		f.state = wantCommand
	}
	return nil
}

// reserve makes room for n more bytes of an argument that is partly held. The room doubles, but
// only up to the argument's length. The builder's own growth could end at twice that.
func (f *Framer) reserve(n int) {
	if f.held.Len() == 0 || f.held.Cap()-f.held.Len() >= n {
		return
	}
	begun := f.held.String()
	f.held.Reset()
	f.held.Grow(min(2*len(begun)+n, f.length+len("\r\n")))
	f.held.WriteString(begun)
}

func (f *Framer) admitCount(count int64) error {
	if f.beforeAuth && count > maxArgsBeforeAuth {
		return errCountBeforeAuth
	}
	if count > int64(f.limits.Args) {
		return overLimit(errCount, "a command", f.limits.Args, "arguments", "max-args")
	}
	return nil
}

func (f *Framer) admitLength(length int64) error {
	if f.beforeAuth && length > maxLengthBeforeAuth {
		return errLengthBeforeAuth
	}
	if length > int64(f.limits.String) {
		return overLimit(errLength, "an argument", f.limits.String, "bytes", "max-string-size")
	}
	f.size += int(length)
	if f.size > f.limits.Command {
		return overLimit(errCommandSize, "a command", f.limits.Command, "bytes", "max-command-size")
	}
	return nil
}

func overLimit(err error, what string, limit int, unit, flag string) error {
	return fmt.Errorf("%w: %s may have at most %d %s (--%s)", err, what, limit, unit, flag)
}

// header reads up to a CR. Like Redis, it skips the next byte without checking for an LF.
func (f *Framer) header(tooLong error) (string, error) {
	line, err := f.line('\r', maxHeader, tooLong)
	f.skip = err == nil
	return line, err
}

// line reads through the byte end, and returns the at most limit bytes before it.
func (f *Framer) line(end byte, limit int, tooLong error) (string, error) {
	if f.beforeAuth {
		limit = min(limit, maxHeader)
	}
	at := strings.IndexByte(f.input, end)
	room := limit - f.held.Len()
	switch {
	case at > room, at < 0 && len(f.input) > room:
		return "", tooLong
	case at < 0:
		return "", f.hold()
	}
	line := f.take(at + 1)
	return line[:len(line)-1], nil
}

// hold keeps the rest of the input for when more arrives.
func (f *Framer) hold() error {
	f.held.Grow(len(f.input)) // doubles, where a plain write would grow by a quarter
	f.held.WriteString(f.input)
	return errNeedMoreData
}

// take returns what is held, followed by the next n bytes of the input.
func (f *Framer) take(n int) string {
	s := f.input[:n]
	f.input = f.input[n:]
	if f.held.Len() > 0 {
		f.held.WriteString(s)
		s = f.held.String()
		f.held.Reset()
	}
	return s
}
