package membership

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

// join asks to join, by each address of --join in turn, for as long as the node needs to.
func (b *Bootstrapper) join(ctx context.Context, ready func() bool) {
	for turn := 0; ; turn++ {
		if b.needsToJoin() {
			addr := b.Join[turn%len(b.Join)]
			obstacle := "this node has been admitted, and waits for the leader's data"
			if err := b.requestJoin(ctx, addr); err != nil {
				obstacle = fmt.Sprintf("cannot join by way of %s: %v", addr, err)
			}
			b.obstacle.Store(obstacle)
		} else if ready() {
			return
		}
		if !notify.Sleep(ctx, members.PollInterval) {
			return
		}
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
		return errors.New("that is this node itself")
	case g.Empty:
		return fmt.Errorf("%s is in no cluster yet", g.ID.Name())
	}
	b.joining.Store(g.Cluster)
	return b.Network.RequestJoin(ctx, addr, b.Self.Addr)
}
