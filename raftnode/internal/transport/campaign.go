package transport

import (
	"context"
	"errors"

	"github.com/hashicorp/raft"
)

// ErrTermOver reports that a node has gone on to a later term than the one in which it was to campaign.
var ErrTermOver = errors.New("the term is over")

// ownHeader is for the requests that a transport makes of its own node. It names no sender.
var ownHeader = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}

// LastIndex returns the end of Raft's log, once the main loop has dealt with the requests before this one.
func (t *Transport) LastIndex(ctx context.Context) (uint64, error) {
	// Raft only answers an append of term 0, which is older than any.
	resp, err := t.inbox.append(ctx, t.inbox.put, &raft.AppendEntriesRequest{RPCHeader: ownHeader})
	return resp.LastLog, err
}

// Campaign makes Raft start an election at once, if it is still in term. Another node must have led that
// term, and this node must be a voter.
//
// It gives Raft the TimeoutNow of a hand-over, so the other voters do not refuse for the sake of their
// leader. But Raft obeys that in any term, and ignores it if it is a candidate already. So an empty append
// goes first, which shows the term, and makes a candidate a follower. No other request can come between
// the two.
func (t *Transport) Campaign(ctx context.Context, term uint64) error {
	t.standingIn.Store(term + 1)
	if err := t.inbox.takeTurn(ctx); err != nil {
		return err
	}
	defer t.inbox.endTurn()
	resp, err := t.inbox.append(ctx, t.inbox.putInTurn, &raft.AppendEntriesRequest{RPCHeader: ownHeader, Term: term})
	if err != nil {
		return err
	}
	if resp.Term != term {
		return ErrTermOver
	}
	return t.inbox.putInTurn(ctx, raft.RPC{Command: &raft.TimeoutNowRequest{RPCHeader: ownHeader}, RespChan: make(chan raft.RPCResponse, 1)})
}

// refuseRival makes Raft refuse a pre-vote for the term in which this node stands. Raft would grant it, and
// a voter whose timer fired while this node stored its term would split the vote.
func (t *Transport) refuseRival(rpc raft.RPC) {
	if req, ok := rpc.Command.(*raft.RequestPreVoteRequest); ok && req.Term == t.standingIn.Load() {
		req.Term = 0
	}
}
