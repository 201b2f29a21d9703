package transport

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// fakeNode is in term 5, and gives up on a peer after patience attempts.
type fakeNode struct {
	patience atomic.Int64
	stalled  atomic.Bool
	vacating atomic.Bool
	heard    atomic.Int64
}

func (*fakeNode) Term() uint64                                  { return 5 }
func (*fakeNode) Synced(index uint64) uint64                    { return index }
func (*fakeNode) AnyVoter() raft.ServerID                       { return "" }
func (*fakeNode) Reachable(raft.ServerID) bool                  { return true }
func (n *fakeNode) DiskStalled() bool                           { return n.stalled.Load() }
func (n *fakeNode) Readdressing(raft.ServerAddress) bool        { return n.vacating.Load() }
func (n *fakeNode) Replicating(uint64, raft.ServerAddress) bool { return n.patience.Add(-1) > 0 }

func (*fakeNode) Snapshot() (none persistence.SnapshotInfo) { return none }

func (n *fakeNode) Heard(uint64, []byte)   { n.heard.Add(1) }
func (*fakeNode) Campaigning(uint64, bool) {}

func (*fakeNode) Load(entry *raft.Log) (*raft.Log, error) { return entry, nil }

// Upload answers as a member of an older release does.
func (*fakeNode) Upload(context.Context, raft.ServerAddress, raft.AppendEntriesRequest, []byte) (raft.AppendEntriesResponse, error) {
	return raft.AppendEntriesResponse{}, peer.ErrNoUpload
}

// flakyStream loses its first connections.
type flakyStream struct {
	net.Listener
	losses atomic.Int64
}

func (s *flakyStream) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	c, err := net.DialTimeout("tcp", string(to), timeout)
	if err == nil && s.losses.Add(-1) >= 0 {
		_ = c.Close()
	}
	return c, err
}

func start(t *testing.T, losses int64) (*Transport, *fakeNode) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	node, stream := new(fakeNode), &flakyStream{Listener: ln}
	stream.losses.Store(losses)
	transport := New(stream, node, hclog.NewNullLogger())
	transport.SetHeartbeatHandler(func(raft.RPC) { t.Error("Raft's heartbeat handler was used") })
	t.Cleanup(func() { _ = transport.Close() })
	return transport, node
}

func heartbeat(from, to *Transport, term uint64) (resp raft.AppendEntriesResponse, err error) {
	req := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{Addr: []byte("leader")}, Term: term}
	return resp, from.AppendEntries("peer", to.LocalAddr(), req, &resp)
}

func TestAHeartbeatOfTheTermNeedsNoMainLoop(t *testing.T) {
	leader, _ := start(t, 0)
	follower, _ := start(t, 0)
	for range 5 {
		if resp, err := heartbeat(leader, follower, 5); err != nil || !resp.Success {
			t.Fatalf("got %+v, %v", resp, err)
		}
	}
	if seen := (<-follower.Consumer()).Command.(*raft.AppendEntriesRequest); seen.Term != 5 {
		t.Errorf("the main loop saw %+v", seen)
	}
}

func TestAHeartbeatOfAnotherTermIsTheMainLoops(t *testing.T) {
	leader, _ := start(t, 0)
	follower, _ := start(t, 0)
	for _, term := range []uint64{4, 6} {
		go func() {
			rpc := <-follower.Consumer()
			rpc.Respond(&raft.AppendEntriesResponse{Term: 99}, nil)
		}()
		if resp, err := heartbeat(leader, follower, term); err != nil || resp.Term != 99 {
			t.Errorf("term %d: got %+v, %v; want the main loop's answer", term, resp, err)
		}
	}
}

func TestAnAppendWaitsForItsPeerWhileTheTermLasts(t *testing.T) {
	follower, _ := start(t, 0)
	for patience, wantErr := range map[int64]bool{10: false, 2: true} {
		leader, node := start(t, 4)
		node.patience.Store(patience)
		if _, err := heartbeat(leader, follower, 5); (err != nil) != wantErr {
			t.Errorf("patience %d: got %v", patience, err)
		}
	}
}

func TestAStalledLeaderFallsSilent(t *testing.T) {
	leader, node := start(t, 0)
	follower, _ := start(t, 0)
	node.stalled.Store(true)
	if _, err := heartbeat(leader, follower, 5); err == nil {
		t.Error("the heartbeat was sent")
	}
}

func TestAnAddressThatIsBeingReplacedAcknowledgesOnlyHeartbeats(t *testing.T) {
	leader, node := start(t, 0)
	follower, _ := start(t, 0)
	for _, want := range []error{nil, errReaddressing} {
		go func() {
			rpc := <-follower.Consumer()
			node.vacating.Store(want != nil)
			rpc.Respond(&raft.AppendEntriesResponse{Term: 5, Success: true}, nil)
		}()
		req := &raft.AppendEntriesRequest{Term: 5, Entries: []*raft.Log{{Index: 1, Term: 5}}}
		if err := leader.AppendEntries("peer", follower.LocalAddr(), req, new(raft.AppendEntriesResponse)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if resp, err := heartbeat(leader, follower, 5); err != nil || !resp.Success {
		t.Errorf("a heartbeat got %+v, %v", resp, err)
	}
}

func TestALargeEntryReachesAnOlderMemberByRaftsOwnProtocol(t *testing.T) {
	leader, _ := start(t, 0)
	follower, _ := start(t, 0)
	go func() {
		rpc := <-follower.Consumer()
		data := rpc.Command.(*raft.AppendEntriesRequest).Entries[0].Data
		rpc.Respond(&raft.AppendEntriesResponse{Term: 5, Success: len(data) == peer.MinUpload}, nil)
	}()
	req := &raft.AppendEntriesRequest{Term: 5, Entries: []*raft.Log{{Index: 1, Term: 5, Data: make([]byte, peer.MinUpload)}}}
	var resp raft.AppendEntriesResponse
	if err := leader.AppendEntries("peer", follower.LocalAddr(), req, &resp); err != nil || !resp.Success {
		t.Errorf("got %+v, %v", resp, err)
	}
}

func TestAVoteGetsPastStaleConnections(t *testing.T) {
	candidate, _ := start(t, pooledConns)
	voter, _ := start(t, 0)
	go func() {
		rpc := <-voter.Consumer()
		rpc.Respond(&raft.RequestVoteResponse{Granted: true}, nil)
	}()
	var resp raft.RequestVoteResponse
	if err := candidate.RequestVote("peer", voter.LocalAddr(), &raft.RequestVoteRequest{}, &resp); err != nil || !resp.Granted {
		t.Errorf("got %+v, %v", resp, err)
	}
}

func TestSplitChainsPiecesAndHoldsBackTheCommitIndex(t *testing.T) {
	type piece struct{ Prev, PrevTerm, Entries, Commit uint64 }
	describe := func(sizes ...int) (pieces []piece) {
		req := raft.AppendEntriesRequest{PrevLogEntry: 10, PrevLogTerm: 1, LeaderCommitIndex: 13}
		for i, size := range sizes {
			req.Entries = append(req.Entries, &raft.Log{Index: uint64(11 + i), Term: 2, Data: make([]byte, size)})
		}
		for _, p := range split(req) {
			pieces = append(pieces, piece{p.PrevLogEntry, p.PrevLogTerm, uint64(len(p.Entries)), p.LeaderCommitIndex})
		}
		return pieces
	}
	got := [][]piece{describe(), describe(1, 1), describe(3*maxAppendBytes, maxAppendBytes-1, 1, 1)}
	want := [][]piece{{{10, 1, 0, 10}}, {{10, 1, 2, 12}}, {{10, 1, 1, 11}, {11, 2, 2, 13}, {13, 2, 1, 13}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
