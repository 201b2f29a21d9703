package readindex

import (
	"context"
	"sync"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A TermCaller asks one member for its term. It is a [peer.DirectCaller] outside of tests.
type TermCaller interface {
	Send(wire.Nothing) bool
	Receive(deadline time.Time) (uint64, error)
}

// termCallers are the TermCallers of one view. One round at a time has them.
type termCallers struct {
	mu      sync.Mutex
	view    members.View
	callers map[peer.Endpoint]TermCaller
}

// confirmDirectly asks the voters that were quickest lately, without another goroutine. It reports
// whether enough of them are in no later term than the view's. If not, others may still be.
func (i *Issuer) confirmDirectly(view members.View, voters members.Configuration, wanted int) bool {
	began := time.Now()
	chosen := i.quorum.quickestOf(voters, began)
	if len(chosen) < wanted || !i.direct.mu.TryLock() {
		return false
	}
	defer i.direct.mu.Unlock()
	chosen = chosen[:wanted]
	sent := true
	for _, m := range chosen {
		sent = i.termCaller(view, m).Send(wire.Nothing{}) && sent
	}
	if !sent {
		return false
	}
	for _, m := range chosen {
		term, err := i.termCaller(view, m).Receive(began.Add(hedgeAfter))
		if err != nil || term > view.Term {
			i.quorum.forgetQuickest()
			return false
		}
	}
	return true
}

// termCaller needs the lock of i.direct.
func (i *Issuer) termCaller(view members.View, m members.Member) TermCaller {
	d := &i.direct
	if d.view != view {
		d.view, d.callers = view, map[peer.Endpoint]TermCaller{}
	}
	if d.callers[m.Endpoint] == nil {
		d.callers[m.Endpoint] = i.NewTermCaller(view.Ctx, m.Endpoint, &i.asking)
	}
	return d.callers[m.Endpoint]
}

// TermCallers returns the NewTermCaller of a real node.
func TermCallers(network *peer.Network) func(context.Context, peer.Endpoint, *sync.WaitGroup) TermCaller {
	return func(ctx context.Context, to peer.Endpoint, running *sync.WaitGroup) TermCaller {
		return wire.DirectTerm.Caller(ctx, network, to, running)
	}
}

// Asker returns the AskLeader of a real node, whose own Issuer is local. Only one goroutine may call it.
func Asker(network *peer.Network, local *Issuer) func(members.View, wire.TermAck) wire.ReadIndex {
	var direct *peer.DirectCaller[uint64, wire.FixedReadIndex]
	var directIn members.View
	return func(view members.View, ack wire.TermAck) wire.ReadIndex {
		if view.Local {
			return local.Issue(ack)
		}
		if directIn != view {
			direct, directIn = wire.DirectConfirm.Caller(view.Ctx, network, view.Leader, &local.asking), view
		}
		if direct.Send(ack.Term) {
			index, err := direct.Receive(time.Now().Add(local.PeerTimeout))
			if err == nil {
				return index.ReadIndex()
			}
			// No poll uses this connection, so nothing else would notice if it alone went silent.
			direct.HangUp()
		}
		index, _ := wire.Confirm.Call(view.Ctx, network, view.Leader, ack)
		return index
	}
}
