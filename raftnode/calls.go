package raftnode

import (
	"context"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// maxForwardedReplies bounds the replies that travel between nodes. Larger ones are
// computed by the client's own node, when it has caught up.
const maxForwardedReplies = 4 << 20

func (n *Node) handleCalls() {
	wire.Poll.Handle(n.network, n.report)
	wire.Term.Handle(n.network, func(wire.Nothing) uint64 { return n.store.Term() })
	wire.Holds.Handle(n.network, n.holds)
	wire.Read.Handle(n.network, n.serveRead)
	wire.Write.Handle(n.network, n.serveWrite)
	largeWrite.Handle(n.network, n.serveLargeWrite)
	wire.Confirm.Handle(n.network, n.issueTicket)
	wire.Settle.Handle(n.network, n.settle)
	wire.Order.Handle(n.network, n.obey)
	wire.Change.Handle(n.network, n.consider)
	wire.Count.Handle(n.network, n.count)
	wire.Subscriptions.Handle(n.network, n.serveSubscriptions)
}

// askLeader makes a call to the leader of v, or runs local if that is this node.
func askLeader[A, R any](ctx context.Context, n *Node, v view, method peer.Method[A, R], local func(A) R, args A) (R, error) {
	if v.leader.ID == n.self.ID {
		return local(args), nil
	}
	ctx, cancel := either(ctx, v.ctx)
	defer cancel()
	return method.Call(ctx, n.network, v.leader, args)
}

// either returns a context that ends as soon as a or b does.
func either(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(a)
	stop := context.AfterFunc(b, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (n *Node) serveWrite(data []byte) wire.Receipt {
	// An entry that a node cannot decode stops it, so none is made from such a batch.
	batch, err := fsm.DecodeBatch(asText(data))
	if err != nil {
		return wire.Receipt{Fate: wire.Refused, Reason: "the leader cannot read the request: " + err.Error()}
	}
	v := n.propose(n.ctx, &batch)
	v.Replies = encodeReplies(v.replies)
	return v.Receipt
}

func (n *Node) serveRead(req wire.ReadRequest) []byte {
	batch, err := fsm.DecodeBatch(req.Batch)
	if err != nil || len(batch.Pipelines) != 1 || countWhile(batch.Pipelines[0].Calls, isRead) != len(batch.Pipelines[0].Calls) {
		return nil
	}
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.RequestTimeout)
	defer cancel()
	// A long read is for the client's own node to run.
	replies, err := n.readLocally(ctx, batch.Pipelines[0], req.Ticket, n.reader.AnswerShort)
	if err != nil {
		return nil
	}
	size := 0
	return encodeReplies(replies[:countWhile(replies, func(v reply.Value) bool {
		size += v.Size()
		return size <= maxForwardedReadBytes
	})])
}

func isRead(call command.Call) bool { return !call.Spec.IsLogged() }

func encodeReplies(replies []reply.Value) []byte {
	size := reply.Array(replies...).Size()
	if len(replies) == 0 || size > maxForwardedReplies {
		return nil
	}
	return reply.Append(make([]byte, 0, size), replies)
}
