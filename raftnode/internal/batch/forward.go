package batch

import (
	"context"
	"errors"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// MaxForwardedAnswers bounds the bytes of the answers that the leader sends back. A node gets larger
// ones from its own apply.
const MaxForwardedAnswers = 4 << 20

// A Result is the leader's answer to one attempt. The zero Result is an unknown fate.
type Result struct {
	wire.WriteResult
	// Answers has one for each pipeline, or is nil; see [wire.WriteResult.Replies].
	Answers []fsm.Answer
}

// Refused returns the Result of an attempt that will never be applied.
func Refused(reason string) Result {
	return Result{WriteResult: wire.WriteResult{Fate: wire.Refused, Reason: reason}}
}

// A Leader is the part of this node that takes batches while it leads.
type Leader interface {
	IsServing() bool
	Propose(context.Context, *fsm.Batch) Result
}

// A Forwarder is the [Sender] of a real node. It is also the other end, which serves the batches
// that other members forward.
type Forwarder struct {
	Local   Leader
	Network *peer.Network
	Tracker *members.Tracker
}

// CanSend implements Sender.
func (f Forwarder) CanSend(view members.View) bool {
	if view.Local {
		return f.Local.IsServing()
	}
	if f.Tracker.Health(view.Leader.ID).Report.Clock.LeadsWithoutTime() {
		return false
	}
	return f.Network.Connect(view.Ctx, view.Leader, wire.Write.Lane) == nil
}

// Send implements Sender.
func (f Forwarder) Send(ctx context.Context, view members.View, batch *fsm.Batch) Result {
	if view.Local {
		return f.Local.Propose(ctx, batch)
	}
	result, err := f.forward(ctx, view, batch)
	switch {
	case errors.Is(err, peer.ErrUnsent):
		return Refused("the leader cannot be reached")
	case err != nil:
		return Result{}
	case len(result.Replies) == 0:
		return Result{WriteResult: result}
	}
	answers, _ := fsm.DecodeAnswers(result.Replies, *batch) // without them, this node's own apply supplies them
	return Result{result, answers}
}

func (f Forwarder) forward(ctx context.Context, view members.View, batch *fsm.Batch) (wire.WriteResult, error) {
	ctx, cancel := notify.Either(ctx, view.Ctx)
	defer cancel()
	data := batch.Encode()
	if batch.Size() >= peer.MinUpload {
		result, err := wire.LargeWrite.Call(ctx, f.Network, view.Leader, wire.Nothing{}, data)
		if !errors.Is(err, peer.ErrNoUpload) {
			return result, err
		}
	}
	return wire.Write.Call(ctx, f.Network, view.Leader, data)
}

// Serve answers the other members' writes until ctx ends.
func (f Forwarder) Serve(ctx context.Context) {
	wire.Write.Handle(f.Network, func(data []byte) wire.WriteResult { return f.propose(ctx, data) })
	wire.LargeWrite.Handle(f.Network, func(_ wire.Nothing, data []byte) (wire.WriteResult, error) { return f.propose(ctx, data), nil })
}

func (f Forwarder) propose(ctx context.Context, data []byte) wire.WriteResult {
	// A node stops at an entry that it cannot decode, so such a batch must stay out of the log.
	batch, err := fsm.DecodeBatch(wire.AsString(data))
	if err != nil {
		return Refused("the leader cannot read the request: " + err.Error()).WriteResult
	}
	result := f.Local.Propose(ctx, &batch)
	size := 0
	for _, answer := range result.Answers {
		size += reply.Array(answer.Replies...).Size()
	}
	if result.Answers != nil && size <= MaxForwardedAnswers {
		result.Replies = fsm.AppendAnswers(make([]byte, 0, size), batch, result.Answers)
	}
	return result.WriteResult
}
