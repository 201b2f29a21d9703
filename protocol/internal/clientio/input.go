package clientio

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/resp"
	"github.com/tenuredb/tenure/protocol/internal/spool"
)

// The read buffer bounds a chunk, and so what one round of consensus carries for a connection.
// It doubles while reads fill it.
const (
	MinReadBuffer = 16 << 10
	MaxReadBuffer = 256 << 10
)

const (
	// maxIdleCommands is the longest slice of commands that is kept beside the smallest read buffer.
	maxIdleCommands = 1024
	// sliceMemory is what each element of a slice of commands takes.
	sliceMemory = 24
	// callMemory is about what a command takes beside its arguments, from parsing to its reply.
	callMemory = 128
)

// CommandMemory returns about how many bytes so many commands, with so many arguments in all, take
// beside the text of those arguments.
func CommandMemory(commands, args int) int { return callMemory*commands + resp.ArgMemory*args }

// An Input is the receiving side of a connection. For each chunk, its user calls Read, then Parse
// until the chunk is used up, then EndChunk. Only one goroutine at a time may use it.
type Input struct {
	socket *Socket
	pool   *budget.Pool
	framer *resp.Framer

	buf      []byte
	filled   int        // how much of buf the latest Read used
	commands [][]string // is reused by each Parse
	ahead    readAhead

	commandMemory budget.Gauge // commands that are unfinished, queued or running
	bufferMemory  budget.Gauge // buf beyond its smallest size, and the slice of commands
}

// readAhead is the input that arrived while the connection could not run it.
type readAhead struct {
	spool.Spool
	memory budget.Gauge
}

func (a *readAhead) Write(p []byte) (int, error) {
	a.keep(p)
	return len(p), nil
}

func (a *readAhead) keep(p []byte) {
	a.Put(p)
	a.memory.Set(a.Len())
}

func (a *readAhead) moveTo(buf []byte) (n int) {
	for n < len(buf) && a.Len() > 0 {
		n += copy(buf[n:], a.Take(len(buf)-n))
	}
	a.memory.Set(a.Len())
	return n
}

// NewInput returns the Input of a socket whose account is in pool.
func NewInput(socket *Socket, pool *budget.Pool, framer *resp.Framer) *Input {
	account := socket.account
	return &Input{
		socket: socket, pool: pool, framer: framer,
		buf:           make([]byte, MinReadBuffer),
		ahead:         readAhead{memory: account.Gauge(budget.Input)},
		commandMemory: account.Gauge(budget.Command),
		bufferMemory:  account.Gauge(budget.State),
	}
}

// Read waits for the next chunk of input. A chunk that comes with an error must still be run.
func (in *Input) Read() (chunk string, err error) {
	if in.commandMemory.Bytes() > budget.Allowance {
		in.socket.account.AwaitRoom()
	}
	if in.ahead.Len() > 0 {
		in.filled = in.ahead.moveTo(in.buf[:in.ChunkSize(len(in.buf))])
	} else {
		in.filled, err = in.readSocket()
	}
	return string(in.buf[:in.filled]), err
}

// readSocket fills buf with one chunk. It keeps for later what it has read beyond that.
func (in *Input) readSocket() (int, error) {
	s := in.socket
	if in.commandMemory.Bytes() > 0 {
		s.awaitsRest.Store(max(1, int64(time.Since(s.created))))
		defer s.awaitsRest.Store(0)
	}
	n, err := s.conn.Read(in.buf)
	size := in.ChunkSize(n)
	if err != nil || size == n {
		return n, err
	}
	in.ahead.keep(in.buf[size:n])
	return size, nil
}

// ChunkSize returns how many of n bytes of input to run at once. That is fewer while memory is
// short, because parsed commands take several times their size.
func (in *Input) ChunkSize(n int) int {
	if n > MinReadBuffer && in.pool.Crowded() {
		return MinReadBuffer
	}
	return n
}

// Parse returns the commands that a chunk completes. The caller must clear that slice once it has
// run them. They are counted together with queued, the bytes that MULTI holds.
//
// For a client that has yet to authenticate, Parse stops after one command and returns the rest
// of the chunk. An error is the reply to a broken frame that follows the commands.
func (in *Input) Parse(chunk string, unauthenticated bool, queued int) (commands [][]string, rest string, err error) {
	bytes := queued + in.framer.Held() + len(chunk)
	if unauthenticated {
		in.commands, rest, err = in.framer.FeedUnauthenticated(in.commands[:0], chunk)
	} else {
		in.commands, err = in.framer.Feed(in.commands[:0], chunk)
	}
	for _, args := range in.commands {
		bytes += CommandMemory(1, len(args))
	}
	in.commandMemory.Set(bytes)
	return in.commands, rest, err
}

// EndChunk stops counting the commands that have run, and sizes the buffer for the next Read.
// Its arguments are as for Parse.
func (in *Input) EndChunk(unauthenticated bool, queued int) {
	in.commandMemory.Set(queued + in.framer.Held())
	size := in.nextBufferSize(unauthenticated)
	if size != len(in.buf) {
		in.buf = make([]byte, size)
	}
	if size == MinReadBuffer && cap(in.commands) > maxIdleCommands {
		in.commands = nil
	}
	in.bufferMemory.Set(size - MinReadBuffer + sliceMemory*cap(in.commands))
}

// nextBufferSize lets the buffer grow only while memory is plentiful, because a connection that
// then falls idle keeps its buffer.
func (in *Input) nextBufferSize(unauthenticated bool) int {
	size := len(in.buf)
	switch {
	case in.filled == size && size < MaxReadBuffer && !unauthenticated && in.pool.Plentiful():
		return 2 * size
	case size > MinReadBuffer && (in.filled < MinReadBuffer/2 || in.pool.Crowded()):
		return MinReadBuffer
	default:
		return size
	}
}

// ReadAhead keeps input for later, until it holds limit bytes or [Socket.StopReading] is called.
// It reports whether the client is still there.
func (in *Input) ReadAhead(limit int) bool {
	_, err := io.CopyN(&in.ahead, in.socket.conn, int64(limit-in.ahead.Len()))
	return isOpen(err) && !in.socket.Dropped()
}

// readAheadOnce keeps what one read brings within a timeout. It reports whether more may come.
func (in *Input) readAheadOnce(buf []byte, timeout time.Duration) bool {
	s := in.socket
	_ = s.conn.SetReadDeadline(time.Now().Add(timeout))
	n, err := s.conn.Read(buf)
	s.ResumeReading()
	in.ahead.keep(buf[:n])
	return isOpen(err) && !s.isStopping()
}

// isOpen reports whether the client may send more after a read that returned err.
func isOpen(err error) bool { return err == nil || errors.Is(err, os.ErrDeadlineExceeded) }

// Release frees all that the Input holds. The Input must not be used afterwards.
func (in *Input) Release() {
	in.framer, in.buf, in.commands, in.ahead.Spool = nil, nil, nil, spool.Spool{}
	in.commandMemory.Set(0)
	in.bufferMemory.Set(0)
	in.ahead.memory.Set(0)
}
