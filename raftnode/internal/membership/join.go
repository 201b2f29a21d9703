package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

// A joinStage says how far a request to join has come.
type joinStage int

const (
	notAsked joinStage = iota
	reachedItself
	reachedNobody
	reachedEmptyNode
	reachedCluster
)

// A joinAttempt is the latest request by way of one address.
type joinAttempt struct {
	stage    joinStage
	obstacle string
}

// join asks to join, by each address of --join in turn, for as long as the node needs to.
func (b *Bootstrapper) join(ctx context.Context, ready func() bool) {
	attempts := make([]joinAttempt, len(b.Join))
	for turn := 0; ; turn = (turn + 1) % len(b.Join) {
		if b.needsToJoin() {
			stage, err := b.requestJoin(ctx, b.Join[turn])
			attempts[turn] = joinAttempt{stage, "this node has been admitted, and waits for the leader's data"}
			if err != nil {
				attempts[turn].obstacle = fmt.Sprintf("cannot join by way of %s: %v", b.Join[turn], err)
			}
			// The attempt that came furthest says the most. Nor does it change at each turn, which would fill the log.
			b.obstacle.Store(slices.MaxFunc(attempts, func(x, y joinAttempt) int { return cmp.Compare(x.stage, y.stage) }).obstacle)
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

func (b *Bootstrapper) requestJoin(ctx context.Context, addr string) (joinStage, error) {
	g, err := b.Network.Probe(ctx, addr)
	switch {
	case err != nil:
		return reachedNobody, err
	case g.ID == b.Self.ID:
		return reachedItself, errors.New("that is this node itself")
	case g.Empty:
		return reachedEmptyNode, fmt.Errorf("%s is in no cluster yet. If every node has --join and none has data, see `tenure found`", g.ID.Name())
	}
	b.joining.Store(g.Cluster)
	return reachedCluster, b.Network.RequestJoin(ctx, addr, b.Self.Addr)
}
