package raftnode

import (
	"context"
	"errors"
	"net/rpc"
	"time"

	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var (
	errNoMember       = errors.New("it is no longer a member")
	errEarlierRelease = errors.New("it runs an earlier release")
)

// Directory returns this node's count of the cluster's pub/sub subscriptions.
func (n *Node) Directory() *directory.Directory { return n.directory }

// newDirectory gives up on a member sooner than peerTimeout, as SUBSCRIBE waits until then.
func (n *Node) newDirectory() *directory.Directory {
	return directory.New(directory.Config{
		Self:    string(n.self.ID),
		Peers:   directoryPeers{n},
		Timeout: max(time.Second, 2*n.cfg.ElectionTimeout),
		Logger:  n.log,
	})
}

func (n *Node) serveSubscriptions(req directory.Request) directory.Update {
	return n.directory.Serve(n.ctx, req)
}

// directoryPeers is the node as its directory's way to the other members.
type directoryPeers struct{ n *Node }

// Members implements directory.Peers.
func (p directoryPeers) Members() (others []string) {
	for _, m := range p.n.roll() {
		if m.ID != p.n.self.ID {
			others = append(others, string(m.ID))
		}
	}
	return others
}

// Ask implements directory.Peers.
func (p directoryPeers) Ask(ctx context.Context, id string, req directory.Request) (directory.Update, error) {
	m, listed := p.n.roll().find(peer.ID(id))
	if !listed {
		return directory.Update{}, errNoMember
	}
	update, err := wire.Subscriptions.Call(ctx, p.n.network, m.Endpoint, req)
	// Handlers return no errors, so a member answers with one only if it does not know the call.
	if _, answered := errors.AsType[rpc.ServerError](err); answered {
		err = errEarlierRelease
	}
	return update, err
}
