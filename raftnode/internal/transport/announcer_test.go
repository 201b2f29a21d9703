package transport

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"
)

// A testAnnouncer holds each announcement until the test expects it.
type testAnnouncer struct {
	announcer
	t    *testing.T
	sent chan string
}

func withAnnouncer(t *testing.T, test func(*testAnnouncer)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		a := &testAnnouncer{t: t, sent: make(chan string)}
		a.send = func(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest) {
			a.sent <- fmt.Sprintf("%s: term %d, after %d, commit %d", id, req.Term, req.PrevLogEntry, req.LeaderCommitIndex)
		}
		test(a)
		a.expect()
		a.close()
	})
}

// ack has a follower acknowledge one entry, in an append that told it of the commit of the one before.
func (a *testAnnouncer) ack(id raft.ServerID, term, index uint64) {
	entries := []*raft.Log{{Index: index, Term: term}}
	a.acknowledged(id, "", raft.AppendEntriesRequest{Term: term, PrevLogEntry: index - 1, LeaderCommitIndex: index - 1, Entries: entries})
}

// expect takes all the announcements that there are.
func (a *testAnnouncer) expect(want ...string) {
	a.t.Helper()
	var got []string
	for more := true; more; {
		synctest.Wait()
		select {
		case sent := <-a.sent:
			got = append(got, sent)
		default:
			more = false
		}
	}
	if !slices.Equal(got, want) {
		a.t.Errorf("it announced %q, want %q", got, want)
	}
}

func TestEachFollowerIsToldOnceAndOnlyOfWhatItHolds(t *testing.T) {
	withAnnouncer(t, func(a *testAnnouncer) {
		a.ack("quick", 5, 9)
		a.expect()
		a.announce(5, 9)
		a.expect("quick: term 5, after 9, commit 9")
		a.ack("slow", 5, 8)
		a.expect("slow: term 5, after 8, commit 8")
		a.ack("slow", 5, 9)
		a.expect("slow: term 5, after 9, commit 9")
		a.announce(5, 9)
		a.ack("quick", 5, 10)
	})
}

func TestAFollowerThatDoesNotAnswerHasOneAnnouncementUnderWay(t *testing.T) {
	withAnnouncer(t, func(a *testAnnouncer) {
		for index := range uint64(100) {
			a.ack("f", 5, index+1)
			a.announce(5, index+1)
		}
		a.expect("f: term 5, after 1, commit 1", "f: term 5, after 100, commit 100")
	})
}

func TestACommitIsNeverAnnouncedWithTheEntriesOfAnotherTerm(t *testing.T) {
	withAnnouncer(t, func(a *testAnnouncer) {
		a.ack("f", 5, 9)
		a.announce(7, 9)
		a.ack("f", 5, 9)
		a.ack("f", 8, 9)
		a.announce(7, 9)
	})
}

func TestAnAnnouncementIsAnAppendThatFollowsTheLastAcceptedEntry(t *testing.T) {
	leader, _ := start(t, 0)
	follower, _ := start(t, 0)
	header := raft.RPCHeader{Addr: []byte("leader")}
	for _, entry := range []*raft.Log{{Index: 9, Term: 4}, {Index: 10, Term: 5}} {
		go func() {
			rpc := <-follower.Consumer()
			rpc.Respond(&raft.AppendEntriesResponse{Term: 5, Success: entry.Index == 9}, nil)
		}()
		req := &raft.AppendEntriesRequest{RPCHeader: header, Term: 5, PrevLogEntry: entry.Index - 1, PrevLogTerm: 4, Entries: []*raft.Log{entry}}
		if err := leader.AppendEntries("peer", follower.LocalAddr(), req, new(raft.AppendEntriesResponse)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := heartbeat(leader, follower, 5); err != nil {
		t.Fatal(err)
	}
	<-follower.Consumer()
	leader.AnnounceCommit(5, 10)
	rpc := <-follower.Consumer()
	rpc.Respond(&raft.AppendEntriesResponse{Term: 5, Success: true}, nil)
	want := &raft.AppendEntriesRequest{RPCHeader: header, Term: 5, PrevLogEntry: 9, PrevLogTerm: 4, LeaderCommitIndex: 9}
	if diff := cmp.Diff(want, rpc.Command); diff != "" {
		t.Error(diff)
	}
}
