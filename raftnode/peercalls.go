package raftnode

import (
	"context"
	"errors"
	"net/rpc"
	"slices"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// handlePeerCalls gives each call of package wire to the part that answers it.
func (n *Node) handlePeerCalls() {
	wire.Poll.Handle(n.network, func(wire.Nothing) wire.Report { return n.report() })
	wire.Term.Handle(n.network, func(wire.Nothing) uint64 { return n.store.Term() })
	wire.Leads.Handle(n.network, n.raft.Leads)
	wire.Suspects.Handle(n.network, func(term uint64) wire.Suspicion { return n.campaigner.Answer(n.ctx, term) })
	wire.DirectTerm.Handle(n.network, func(peer.ID, wire.Nothing) uint64 { return n.store.Term() })
	wire.Holds.Handle(n.network, n.copies.holds)
	wire.Count.Handle(n.network, func(wire.Nothing) MemberStats { return n.ownMemberStats() })
	wire.Read.Handle(n.network, func(req wire.ReadRequest) []byte { return n.reader.Serve(n.ctx, req) })
	wire.Confirm.Handle(n.network, n.issuer.Issue)
	wire.DirectConfirm.Handle(n.network, func(from peer.ID, term uint64) wire.FixedReadIndex {
		return n.issuer.Issue(wire.TermAck{From: from, Term: term}).Fixed()
	})
	wire.Settle.Handle(n.network, func(index wire.ReadIndex) wire.ReadIndex { return n.issuer.Settle(n.ctx, index) })
	wire.Admin.Handle(n.network, n.admin.Server.Do)
	wire.Change.Handle(n.network, n.admin.Server.Change)
	n.forwarder.Serve(n.ctx)
	n.uses.Serve()
	n.network.HandleFounding(func(founding peer.Founding) error { return n.bootstrapper.FoundOnRequest(n.ctx, founding) })
	n.network.HandleJoin(func(joiner peer.Endpoint) error {
		ctx, cancel := context.WithTimeout(n.ctx, n.cfg.peerTimeout()*9/10) // the joiner waits no longer
		defer cancel()
		return n.admin.Admit(ctx, joiner)
	})
}

// ID returns this node's member ID: its name and incarnation.
func (n *Node) ID() string { return string(n.greeter.Self.ID) }

// OtherMembers returns the IDs of the other members.
func (n *Node) OtherMembers() []string {
	return slices.DeleteFunc(n.raft.Configuration().IDs(), func(id string) bool { return id == n.ID() })
}

// A PeerCall is a call between members that a [Service] defines. It takes an A and answers with an R, both
// of which must be exported types that gob can encode. Such calls have a connection of their own.
type PeerCall[A, R any] struct{ Name string }

var (
	errNoMember       = errors.New("it is no longer a member")
	errEarlierRelease = errors.New("it runs an earlier release")
)

func (c PeerCall[A, R]) method() peer.Method[A, R] {
	return peer.Method[A, R]{Name: c.Name, Lane: peer.Service}
}

// Handle makes n answer the call with serve. It must come before [Node.Start].
func (c PeerCall[A, R]) Handle(n *Node, serve func(A) R) { c.method().Handle(n.network, serve) }

// Call makes the call from n to the member with an ID.
func (c PeerCall[A, R]) Call(ctx context.Context, n *Node, id string, args A) (result R, err error) {
	m, listed := n.raft.Configuration().Find(peer.ID(id))
	if !listed {
		return result, errNoMember
	}
	result, err = c.method().Call(ctx, n.network, m.Endpoint, args)
	// Handlers return no errors, so a member answers with one only if it does not know the call.
	if _, answered := errors.AsType[rpc.ServerError](err); answered {
		err = errEarlierRelease
	}
	return result, err
}
