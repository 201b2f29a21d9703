package membership

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

var errOwnAddr = errors.New("that is this node itself")

// join asks to join, by each address of --join in turn, for as long as the node needs to.
func (b *Bootstrapper) join(ctx context.Context, ready func() bool) {
	for turn := 0; ; turn++ {
		if b.needsToJoin() {
			addr := b.Join[turn%len(b.Join)]
			b.noteAttempt(addr, b.requestJoin(ctx, addr))
		} else if ready() {
			return
		}
		if !notify.Sleep(ctx, members.PollInterval) {
			return
		}
	}
}

// noteAttempt records how a request to join has ended.
func (b *Bootstrapper) noteAttempt(addr string, err error) {
	switch {
	case err == nil:
		b.obstacle.Store("this node has been admitted, and waits for the leader's data")
	case errors.Is(err, errOwnAddr) && b.obstacle.Load() != "":
		// Nodes that share their flags all list themselves. What another address gave says more.
	default:
		b.obstacle.Store(fmt.Sprintf("cannot join by way of %s: %v", addr, err))
	}
}

// needsToJoin reports whether the node is empty, or is listed at another address than its own. A node that
// has data and is not listed was removed, and stays out.
func (b *Bootstrapper) needsToJoin() bool {
	self, listed := b.Raft.Configuration().Find(b.Self.ID)
	return b.Store.Empty() || listed && self.Endpoint != b.Self
}

func (b *Bootstrapper) requestJoin(ctx context.Context, addr string) error {
	g, err := b.Network.Probe(ctx, addr)
	switch {
	case err != nil:
		return err
	case g.ID == b.Self.ID:
		return errOwnAddr
	case g.Empty:
		return fmt.Errorf("%s is in no cluster yet. If every node has --join and none has data, see `tenure found`", g.ID.Name())
	}
	b.joining.Store(g.Cluster)
	return b.Network.RequestJoin(ctx, addr, b.Self.Addr)
}
