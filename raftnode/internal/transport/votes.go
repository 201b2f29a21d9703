package transport

import "github.com/hashicorp/raft"

// RequestVote implements raft.Transport; see pastStaleConns.
func (t *Transport) RequestVote(id raft.ServerID, to raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	t.node.Campaigning(req.Term, req.LeadershipTransfer)
	return pastStaleConns(func() error { return t.NetworkTransport.RequestVote(id, to, req, resp) })
}

// RequestPreVote implements raft.WithPreVote; see pastStaleConns.
func (t *Transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	t.standingIn.Store(0) // that election is over, and a rival may be the only one who can win the next
	return pastStaleConns(func() error { return t.NetworkTransport.RequestPreVote(id, to, req, resp) })
}

// pastStaleConns repeats a call until it has had a fresh connection. The pooled ones
// may be to a process that has since restarted, and each would cost an election.
func pastStaleConns(call func() error) (err error) {
	for range pooledConns + 1 {
		err = call()
		if err == nil {
			break
		}
	}
	return err
}

// admitCandidate lets Raft judge a candidate by its term and log alone, as the algorithm has it.
//
// The library also refuses one that is no voter in this node's configuration. But a node that was
// away has an old one, and learns the new one only from a leader, who may need its vote.
// The library uses a request's ID for that test only, and records a vote by the address.
// A removed node still cannot disturb the rest: it fails the pre-vote against a leader or a longer log.
func (t *Transport) admitCandidate(rpc raft.RPC) {
	switch req := rpc.Command.(type) {
	case *raft.RequestVoteRequest:
		req.ID = nil
	case *raft.RequestPreVoteRequest:
		req.ID = []byte(t.node.AnyVoter())
	}
}
