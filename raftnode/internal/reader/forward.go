package reader

import (
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// The bounds of the reads that a follower has the leader answer. They are copied several times on both
// nodes, so any others wait until the follower has caught up.
const (
	maxForwarded      = 128       // at a time
	maxForwardedBytes = 256 << 10 // of the calls, and of the replies
)

// countsSize is room for the hits and misses that follow the replies.
const countsSize = 16

// forward asks the leader to answer a pipeline. After any failure it returns no replies.
func (r *Reader) forward(ctx context.Context, deadline time.Time, p fsm.Pipeline, index wire.ReadIndex) []reply.Value {
	view := r.Leadership.View()
	if view.Local || !view.HasLeader() || p.Size() > maxForwardedBytes {
		return nil
	}
	select {
	case r.forwarded <- struct{}{}:
		defer func() { <-r.forwarded }()
	default:
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	req := wire.ReadRequest{Ticket: index, Batch: fsm.Batch{Pipelines: []fsm.Pipeline{p}}.Encode(), Counted: true}
	encoded, _ := members.AskLeader(ctx, r.Network, view, wire.Read, nil, req)
	replies, _ := reply.Decode(encoded)
	last := len(replies) - 1
	if last < 0 || replies[last].Kind != reply.KindPush || len(replies[last].Items) != 2 {
		return replies // from a release that does not count
	}
	counts := replies[last].Items
	r.Machine.Reads().Count(fsm.Lookups{Hits: uint64(counts[0].Int), Misses: uint64(counts[1].Int)})
	return replies[:last]
}

// Serve answers [wire.Read]. It leaves a long read to the client's own node.
func (r *Reader) Serve(ctx context.Context, req wire.ReadRequest) []byte {
	batch, err := fsm.DecodeBatch(req.Batch)
	if err != nil || len(batch.Pipelines) != 1 || slices.ContainsFunc(batch.Pipelines[0].Calls, command.Call.IsLogged) {
		return nil
	}
	var counts []fsm.Lookups // after each reply; they are for the client's own node
	replies, _ := r.readAt(ctx, r.deadline(), batch.Pipelines[0], req.Ticket, func(q fsm.Query) ([]reply.Value, error) {
		q.Counted = func(soFar fsm.Lookups) { counts = append(counts, soFar) }
		return r.lanes.answerShort(q)
	})
	fitting, size := 0, 0
	for _, value := range replies {
		grown := size + value.Size()
		if grown > maxForwardedBytes {
			break
		}
		fitting, size = fitting+1, grown
	}
	if fitting == 0 {
		return nil
	}
	replies = replies[:fitting]
	if req.Counted {
		replies = append(replies, reply.Push(reply.Int(int64(counts[fitting-1].Hits)), reply.Int(int64(counts[fitting-1].Misses))))
	}
	return reply.Append(make([]byte, 0, size+countsSize), replies)
}
