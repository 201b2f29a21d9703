package raftnode

import (
	"context"
	"errors"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var errTicketVoid = errors.New("the ticket's leader is gone")

// The bounds of the reads that a follower has the leader answer. They are copied several times
// on both nodes, so all others wait until the follower has caught up.
const (
	maxForwardedReads     = 128       // at a time
	maxForwardedReadBytes = 256 << 10 // of the calls, and of the replies
)

// read answers a prefix of a pipeline that writes nothing. It waits for the cluster until ctx
// ends, and for a long read's turn until patient does.
func (n *Node) read(ctx, patient context.Context, s *Session, p fsm.Pipeline) ([]reply.Value, error) {
	for {
		ticket, err := n.awaitTicket(ctx)
		if err != nil {
			return nil, err
		}
		// A follower hears of a commit only with the next append. Asking is quicker.
		if n.applied.load().Index < ticket.Index {
			if replies := n.readOnLeader(ctx, p, ticket); len(replies) > 0 {
				return replies, nil
			}
		}
		replies, err := n.readLocally(ctx, p, ticket, func(q fsm.Query) ([]reply.Value, error) { return n.answer(patient, s, q) })
		if !errors.Is(err, errTicketVoid) {
			return replies, err
		}
	}
}

// answer runs a query of any length on this node's state.
func (n *Node) answer(ctx context.Context, s *Session, q fsm.Query) ([]reply.Value, error) {
	replies, err := n.reader.AnswerShort(q)
	if !errors.Is(err, command.ErrLong) {
		return replies, err
	}
	wanted, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if s.OnLongRead != nil {
		ended := s.OnLongRead(q.Calls[0], stop)
		defer ended()
	}
	replies, err = n.reader.AnswerLong(wanted, q)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return []reply.Value{reply.Err(context.Cause(wanted))}, nil
	}
	return replies, err
}

func (n *Node) readOnLeader(ctx context.Context, p fsm.Pipeline, ticket wire.Ticket) []reply.Value {
	v := n.view.load()
	if v.leader.ID == n.self.ID || v.leader.ID == "" || p.Size() > maxForwardedReadBytes {
		return nil
	}
	select {
	case n.forwardedReads <- struct{}{}:
		defer func() { <-n.forwardedReads }()
	default:
		return nil
	}
	req := wire.ReadRequest{Ticket: ticket, Batch: fsm.Batch{Pipelines: []fsm.Pipeline{p}}.Encode()}
	encoded, _ := askLeader(ctx, n, v, wire.Read, nil, req) // after any failure, the read runs here
	replies, _ := reply.Decode(encoded)
	return replies
}

// readLocally passes answer the query, once this node's state is fit for it.
func (n *Node) readLocally(ctx context.Context, p fsm.Pipeline, ticket wire.Ticket, answer func(fsm.Query) ([]reply.Value, error)) ([]reply.Value, error) {
	for {
		if _, err := n.awaitIndex(ctx, ticket.Index); err != nil {
			return nil, err
		}
		replies, err := answer(fsm.Query{Pipeline: p, At: ticket.At, Limits: n.cfg.Limits})
		if !errors.Is(err, command.ErrUnsettled) {
			return replies, err
		}
		// Something looks expired that the log has not yet seen expire.
		v, err := n.awaitLeader(ctx)
		if err != nil {
			return nil, err
		}
		settle := func(t wire.Ticket) wire.Ticket { return n.settleWithin(ctx, t) }
		if ticket, err = askLeader(ctx, n, v, wire.Settle, settle, ticket); err != nil || ticket.Term == 0 {
			return nil, errTicketVoid
		}
	}
}

func (n *Node) settle(ticket wire.Ticket) wire.Ticket { return n.settleWithin(n.ctx, ticket) }

// settleWithin serves wire.Settle. Within a term the leader's clock never goes back,
// so its next entry will do.
func (n *Node) settleWithin(ctx context.Context, ticket wire.Ticket) wire.Ticket {
	o := n.serving()
	if o == nil || o.term != ticket.Term {
		return wire.Ticket{}
	}
	if state := n.applied.load(); state.Time < ticket.At.Time && state.Era == ticket.At.Era {
		if o.propose(ctx, nil).Fate != wire.Applied {
			return wire.Ticket{}
		}
	}
	ticket.Index = n.applied.load().Index
	return ticket
}
