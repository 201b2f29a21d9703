package clientio

import (
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/spool"
)

// Buffers is the bytes that a connection holds, as its account counts them. So Waiting and Commands
// are rounded down to the precision of a [budget.Gauge].
type Buffers struct {
	Waiting  int64 // input behind a command that waits
	Commands int64 // that are being received, are queued in a transaction, or are running
	Unsent   int64 // output that the client has yet to read
	Messages int64 // that wait to be rendered, and that other connections may share
	Total    int64 // these and all else
}

// Input returns the bytes that came from the client.
func (b Buffers) Input() int64 { return b.Waiting + b.Commands }

// Output returns the bytes that are for the client.
func (b Buffers) Output() int64 { return b.Unsent + b.Messages }

// UnsentChunks returns how many chunks of the outbox the unsent bytes fill.
func (b Buffers) UnsentChunks() int64 { return (b.Unsent + spool.ChunkSize - 1) / spool.ChunkSize }

// Buffers returns what the connection holds.
func (s *Socket) Buffers() Buffers {
	h := s.account.Holdings()
	return Buffers{h.Held[budget.Input], h.Held[budget.Command], h.Held[budget.Output], h.Pinned, h.Total}
}
