package transport

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"
)

func TestACampaignNeedsItsTermAndLetsNoRequestIn(t *testing.T) {
	for term, wantErr := range map[uint64]error{5: nil, 6: ErrTermOver} {
		synctest.Test(t, func(t *testing.T) {
			transport := &Transport{node: new(fakeNode), inbox: newInbox(t.Context().Done()), ctx: t.Context()}
			ended := make(chan error, 1)
			go func() { ended <- transport.Campaign(t.Context(), 5) }()
			first := <-transport.Consumer()
			go transport.deliver(raft.RPC{Command: &raft.AppendEntriesRequest{Term: 9}})
			synctest.Wait()
			first.Respond(&raft.AppendEntriesResponse{Term: term}, nil)

			_, campaigns := (<-transport.Consumer()).Command.(*raft.TimeoutNowRequest)
			if err := <-ended; !errors.Is(err, wantErr) || campaigns != (wantErr == nil) {
				t.Errorf("in term %d: got %v, and whether TimeoutNow came next is %v", term, err, campaigns)
			}
		})
	}
}

func TestOnlyTheTermsLeaderIsHeardAndOnlyOnArrival(t *testing.T) {
	leader, _ := start(t, 0)
	follower, node := start(t, 0)
	if _, err := heartbeat(leader, follower, 5); err != nil || node.heard.Load() != 1 {
		t.Fatalf("got %v, and %d were heard while the main loop is busy", err, node.heard.Load())
	}
	<-follower.Consumer()
	for _, term := range []uint64{4, 6} {
		go follower.receive(raft.RPC{Command: &raft.AppendEntriesRequest{Term: term}})
		<-follower.Consumer()
	}
	if heard := node.heard.Load(); heard != 1 {
		t.Errorf("%d were heard", heard)
	}
}

func TestACandidateRefusesARivalsPreVoteUntilItsOwnTimerFires(t *testing.T) {
	transport, _ := start(t, 0)
	go func() { _ = transport.Campaign(t.Context(), 5) }()
	(<-transport.Consumer()).RespChan <- raft.RPCResponse{Response: &raft.AppendEntriesResponse{Term: 5}}
	<-transport.Consumer()
	expectTermSeen := func(sent, want uint64) {
		t.Helper()
		go transport.deliver(raft.RPC{Command: &raft.RequestPreVoteRequest{Term: sent}})
		if got := (<-transport.Consumer()).Command.(*raft.RequestPreVoteRequest).Term; got != want {
			t.Errorf("Raft sees a pre-vote for term %d as one for term %d, want %d", sent, got, want)
		}
	}
	expectTermSeen(6, 0)
	expectTermSeen(7, 7)

	voter, _ := start(t, 0)
	go func() { (<-voter.Consumer()).RespChan <- raft.RPCResponse{Response: new(raft.RequestPreVoteResponse)} }()
	if err := transport.RequestPreVote("voter", voter.LocalAddr(), &raft.RequestPreVoteRequest{Term: 7}, new(raft.RequestPreVoteResponse)); err != nil {
		t.Fatal(err)
	}
	expectTermSeen(6, 6)
}
