package clientio

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/resp"
	"github.com/tenuredb/tenure/protocol/internal/spool"
)

// The size of a read bounds a chunk, and so what one round of consensus carries for a connection.
// It doubles while reads fill it.
const (
	MinReadBuffer = 16 << 10
	MaxReadBuffer = 256 << 10
)

const (
	// maxIdleCommands is the longest slice of commands that is kept while reads have the smallest size.
	maxIdleCommands = 1024
	// fewCommands is the longest that is kept for a chunk with far fewer.
	fewCommands = 32
	// sliceMemory is what each element of a slice of commands takes.
	sliceMemory = 24
	// callMemory is about what a command takes beside its arguments, from parsing to its reply.
	callMemory = 128
)

// IdleAfter is how long a connection goes without input before it may count as idle. It does after twice that.
const IdleAfter = 50 * time.Millisecond

// ErrIdle is what Read returns, with no chunk, when the client has been silent for a while. [Input.AwaitInput] must follow.
var ErrIdle = errors.New("the connection is idle")

// CommandMemory returns about how many bytes so many commands, with so many arguments in all, take
// beside the text of those arguments.
func CommandMemory(commands, args int) int { return callMemory*commands + resp.ArgMemory*args }

// An Input is the receiving side of a connection. For each chunk, its user calls Read, then Parse
// until the chunk is used up, then EndChunk. Only one goroutine at a time may use it.
type Input struct {
	socket   *Socket
	receiver receiver
	pool     *budget.Pool
	framer   *resp.Framer

	deadline time.Time // of reads; zero if there is none
	readSize int
	filled   int        // the length of the latest chunk
	commands [][]string // is reused by each Parse
	ahead    readAhead

	commandMemory budget.Gauge // commands that are unfinished, queued or running
	bufferMemory  budget.Gauge // the slice of commands
}

// readAhead is the input that arrived while the connection could not run it.
type readAhead struct {
	spool.Spool
	memory budget.Gauge
}

func (a *readAhead) keep(input string) {
	a.PutString(input)
	a.memory.Set(a.Len())
}

// take removes and returns the first bytes, up to size.
func (a *readAhead) take(size int) string {
	var input strings.Builder
	input.Grow(min(size, a.Len()))
	for input.Len() < size && a.Len() > 0 {
		input.Write(a.Take(size - input.Len()))
	}
	a.memory.Set(a.Len())
	return input.String()
}

// NewInput returns the Input of a socket whose account is in pool.
func NewInput(socket *Socket, pool *budget.Pool, framer *resp.Framer) *Input {
	account := socket.account
	return &Input{
		socket: socket, receiver: newReceiver(socket), pool: pool, framer: framer,
		readSize:      MinReadBuffer,
		ahead:         readAhead{memory: account.Gauge(budget.Input)},
		commandMemory: account.Gauge(budget.Command),
		bufferMemory:  account.Gauge(budget.State),
	}
}

// Read waits for the next chunk of input. A chunk that comes with an error must still be run. After
// any error but [ErrIdle], no more input will come.
func (in *Input) Read() (chunk string, err error) {
	if in.commandMemory.Bytes() > budget.Allowance {
		in.socket.account.AwaitRoom()
	}
	if in.ahead.Len() > 0 {
		chunk = in.ahead.take(in.ChunkSize(in.readSize))
	} else {
		chunk, err = in.readSocket()
	}
	in.filled = len(chunk)
	return chunk, err
}

// readSocket waits for one chunk. It keeps for later what it has read beyond that.
func (in *Input) readSocket() (string, error) {
	s := in.socket
	if in.commandMemory.Bytes() > 0 {
		s.awaitsRest.Store(max(1, int64(s.outbox.Age())))
		defer s.awaitsRest.Store(0)
		in.setDeadline(time.Time{}) // the client is not idle but stalled, which is timed without a break
	} else if time.Until(in.deadline) < IdleAfter { // a busy connection seldom has to move its deadline
		in.setDeadline(time.Now().Add(2 * IdleAfter))
	}
	input, err := s.counters.countRead(in.receiver.receive(in.readSize))
	if errors.Is(err, os.ErrDeadlineExceeded) && s.mayRead() {
		if input == "" {
			return "", ErrIdle
		}
		err = nil
	}
	size := in.ChunkSize(len(input))
	if err != nil || size == len(input) {
		return input, err
	}
	in.ahead.keep(input[size:])
	return strings.Clone(input[:size]), nil // a slice would keep the rest alive a second time
}

func (in *Input) setDeadline(deadline time.Time) {
	if !deadline.Equal(in.deadline) {
		in.deadline = deadline
		in.socket.setReadDeadline(deadline)
	}
}

// PrepareToWait frees what only makes a busy connection faster, and lets reads wait for any time.
// It comes before AwaitInput or ReadAhead, on the goroutine that has served the connection: its stack
// has room for the work, and that of the goroutine that waits is to stay small.
func (in *Input) PrepareToWait() {
	in.setDeadline(time.Time{})
	in.commands = nil
	in.bufferMemory.Set(0)
}

// AwaitInput waits, without a buffer, until Read has something to return. That may be an error.
func (in *Input) AwaitInput() {
	if in.ahead.Len() == 0 {
		_ = in.awaitAndKeep(in.ChunkSize(in.readSize)) // what fails this read fails the next too
	}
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
	if cap(in.commands) > max(len(chunk), fewCommands) {
		in.commands = nil // a command of this chunk may block, and would keep the room of a long pipeline
	}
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

// EndChunk stops counting the commands that have run, and sizes the next Read.
// Its arguments are as for Parse.
func (in *Input) EndChunk(unauthenticated bool, queued int) {
	in.commandMemory.Set(queued + in.framer.Held())
	in.readSize = in.nextReadSize(unauthenticated)
	if in.readSize == MinReadBuffer && cap(in.commands) > maxIdleCommands {
		in.commands = nil
	}
	in.bufferMemory.Set(sliceMemory * cap(in.commands))
}

// nextReadSize lets reads grow only while memory is plentiful, because many connections may then
// send a chunk of that size at once.
func (in *Input) nextReadSize(unauthenticated bool) int {
	size := in.readSize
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
// It reports whether the client is still there. PrepareToWait must come first.
func (in *Input) ReadAhead(limit int) bool {
	var err error
	for err == nil && in.ahead.Len() < limit {
		err = in.awaitAndKeep(min(limit-in.ahead.Len(), MinReadBuffer))
	}
	return isOpen(err) && !in.socket.Dropped()
}

// awaitAndKeep waits for input without a buffer, and keeps up to size bytes of it for later.
func (in *Input) awaitAndKeep(size int) error {
	input, err := in.socket.counters.countRead(in.receiver.receiveWhenIdle(size))
	in.ahead.keep(input)
	return err
}

// readAheadOnce keeps what one read brings within a timeout. It reports whether more may come.
func (in *Input) readAheadOnce(timeout time.Duration) bool {
	in.setDeadline(time.Now().Add(timeout))
	input, err := in.socket.counters.countRead(in.receiver.receive(MinReadBuffer))
	in.setDeadline(time.Time{})
	in.ahead.keep(input)
	return isOpen(err) && in.socket.mayRead()
}

// isOpen reports whether the client may send more after a read that returned err.
func isOpen(err error) bool { return err == nil || errors.Is(err, os.ErrDeadlineExceeded) }

// Release frees all that the Input holds. The Input must not be used afterwards.
func (in *Input) Release() {
	in.framer, in.commands, in.ahead.Spool = nil, nil, spool.Spool{}
	in.commandMemory.Set(0)
	in.bufferMemory.Set(0)
	in.ahead.memory.Set(0)
}
