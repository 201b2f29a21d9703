package clientio

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// These methods are for a connection that has become a replica's link, on which commands get no replies.

// rawWrite is the most that Send queues at a time. It stays within the allowance, so the pool never evicts for it.
const rawWrite = budget.Allowance / 2

// OutlastShutdown lets the connection go on reading while the server shuts down. It has no effect
// once that has begun.
func (s *Socket) OutlastShutdown() {
	s.outlasts.Store(true) // first, so that a shutdown that the next line misses finds it set
	if s.stopping.Err() != nil {
		s.outlasts.Store(false)
		s.StopReading()
	}
}

// Send returns once the socket has taken all of p. It fails with [os.ErrDeadlineExceeded] if the client stops
// reading for as long as timeout. The Output must have ended.
func (s *Socket) Send(p []byte, timeout time.Duration) error {
	for part := range slices.Chunk(p, rawWrite) {
		if _, err := s.outbox.Write(part); err != nil {
			return err
		}
		if !s.outbox.Await(0, timeout) {
			return os.ErrDeadlineExceeded
		}
	}
	return s.outbox.Flush()
}

// Listen passes each chunk of input to heard, as the commands that it completes, until the input fails or ends.
// Heard must not keep them.
func (in *Input) Listen(heard func(commands [][]string)) error {
	for {
		chunk, readErr := in.Read()
		if errors.Is(readErr, ErrIdle) {
			in.PrepareToWait()
			in.AwaitInput()
			continue
		}
		commands, _, parseErr := in.Parse(chunk, false, 0)
		heard(commands)
		clear(commands)
		in.EndChunk(false, 0)
		if readErr != nil || parseErr != nil {
			return errors.Join(readErr, parseErr)
		}
	}
}
