package transport

import (
	"context"

	"github.com/hashicorp/raft"
)

// An inbox takes requests to Raft's main loop, which deals with one at a time.
type inbox struct {
	requests chan raft.RPC
	turn     chan struct{} // has an item while somebody holds the turn to send
	closed   <-chan struct{}
}

func newInbox(closed <-chan struct{}) inbox {
	return inbox{requests: make(chan raft.RPC), turn: make(chan struct{}, 1), closed: closed}
}

// put waits until the main loop has taken a request.
func (in inbox) put(ctx context.Context, rpc raft.RPC) error {
	if err := in.takeTurn(ctx); err != nil {
		return err
	}
	defer in.endTurn()
	return in.putInTurn(ctx, rpc)
}

// takeTurn keeps everybody else's requests from the main loop, until endTurn.
func (in inbox) takeTurn(ctx context.Context) error {
	return sendUnlessDone(ctx, in.closed, in.turn, struct{}{})
}

func (in inbox) endTurn() { <-in.turn }

// putInTurn is put for the one who holds the turn.
func (in inbox) putInTurn(ctx context.Context, rpc raft.RPC) error {
	return sendUnlessDone(ctx, in.closed, in.requests, rpc)
}

// append has the main loop answer an append, which reaches it by way of put or putInTurn.
func (in inbox) append(ctx context.Context, put func(context.Context, raft.RPC) error, req *raft.AppendEntriesRequest) (none raft.AppendEntriesResponse, err error) {
	answers := make(chan raft.RPCResponse, 1)
	if err := put(ctx, raft.RPC{Command: req, RespChan: answers}); err != nil {
		return none, err
	}
	select {
	case answer := <-answers:
		if answer.Error != nil {
			return none, answer.Error
		}
		return *answer.Response.(*raft.AppendEntriesResponse), nil
	case <-in.closed:
		return none, raft.ErrTransportShutdown
	}
}

func sendUnlessDone[T any](ctx context.Context, closed <-chan struct{}, to chan<- T, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return raft.ErrTransportShutdown
	}
}
