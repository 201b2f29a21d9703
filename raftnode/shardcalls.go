package raftnode

import (
	"cmp"
	"context"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// ErrUnsent marks a [ShardCall] that was surely not served. After any other error, it may have been.
var ErrUnsent = peer.ErrUnsent

// A ShardCall is a call between the nodes of different clusters, which a [Service] defines. It takes an A and answers
// with an R, both of which must be exported types that gob can encode. The nodes prove themselves to each other as
// members do.
type ShardCall[A, R any] struct {
	Name string
	// Bulk calls have a connection of their own, so that the others never queue behind megabytes.
	Bulk bool
}

func (c ShardCall[A, R]) method() peer.ShardMethod[A, R] {
	if c.Bulk {
		return peer.ShardMethod[A, R]{Name: c.Name, Lane: peer.Bulk}
	}
	return peer.ShardMethod[A, R]{Name: c.Name, Lane: peer.Control}
}

// Handle makes n answer the call with serve. It must come before [Node.Start]. [Node.Close] waits for serve.
func (c ShardCall[A, R]) Handle(n *Node, serve func(A) R) { c.method().Handle(n.network, serve) }

// Call makes the call from n to whichever node has its peer port at peerAddr. If ctx ends by its deadline, the
// connection is taken for dead and closed, which also fails the other calls that are under way on it.
func (c ShardCall[A, R]) Call(ctx context.Context, n *Node, peerAddr string, args A) (R, error) {
	return c.method().Call(ctx, n.network, peerAddr, args)
}

// AwaitLead returns once this node leads and serves. The context that it returns ends when that is over, or ctx ends.
// It fails once ctx has ended, or the node is closed.
func (n *Node) AwaitLead(ctx context.Context) (term context.Context, err error) {
	waiting, stop := notify.Either(ctx, n.ctx)
	defer stop()
	view, err := n.leader.AwaitServing(waiting)
	err = cmp.Or(err, ctx.Err()) // or a caller that loops would get one ended term after another
	if err != nil {
		return nil, err
	}
	term, end := notify.Either(view.Ctx, ctx)
	context.AfterFunc(term, end)
	return term, nil
}

// Now returns this node's estimate of cluster time, in Unix milliseconds. Unless it is sure, that time is unknown or
// in doubt, and must not be acted on.
func (n *Node) Now() (ms int64, sure bool) {
	ms, _, sure = n.clock.Now()
	return ms, sure
}
