// Package transport carries Raft's messages. It is the library's network transport
// with its traps taken out; each method says what would go wrong without it.
package transport

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
)

const (
	// MaxAppendEntries is how many entries, or stubs of large ones, Raft takes for one append.
	MaxAppendEntries = 16
	// maxAppendBytes bounds one append, unless a single entry is larger, and with it
	// the time for which a follower's disk keeps it from everything else.
	maxAppendBytes = 2 << 20
	// pooledConns is one connection each for appends, heartbeats and announcements of commits.
	pooledConns = 3
	// ioTimeout is a last resort. A dead link is hung up on much sooner.
	ioTimeout = 30 * time.Second
	// retryPause separates attempts to reach a peer that is away. An append begins with firstRetryPause,
	// and doubles it: a follower that this leader has no connection to may suspect it.
	retryPause      = 25 * time.Millisecond
	firstRetryPause = time.Millisecond
)

var (
	errStalled      = errors.New("this leader's disk has stalled")
	errReaddressing = errors.New("the member is changing its address")
)

// A Node is what the transport needs to know about the node that it serves.
type Node interface {
	// Term returns the node's current term.
	Term() uint64
	// Heard is told when a message arrives from the leader of that term, with the leader's address.
	Heard(term uint64, leader []byte)
	// Campaigning is told of each request for a vote that the node sends.
	Campaigning(term uint64, skippedPreVote bool)
	// Snapshot describes the node's latest.
	Snapshot() persistence.SnapshotInfo
	// Replicating reports whether the node still leads term, with a member at that address.
	Replicating(term uint64, to raft.ServerAddress) bool
	// AnyVoter returns a voter of the node's configuration, or "" if it has none.
	AnyVoter() raft.ServerID
	// Reachable reports whether a member has answered lately.
	Reachable(id raft.ServerID) bool
	// Readdressing reports whether Raft is being told that a member has left this address.
	Readdressing(to raft.ServerAddress) bool
	// DiskStalled reports whether the node's disk has hung.
	DiskStalled() bool
	// Synced lowers a commit index to what the node itself has synced.
	Synced(index uint64) uint64
	// Load returns an entry with its data, which a stub lacks. It fails if the entry has left the log.
	Load(entry *raft.Log) (*raft.Log, error)
	// Upload calls LargeAppend on a member. It fails with peer.ErrNoUpload if that is too old.
	Upload(ctx context.Context, to raft.ServerAddress, req raft.AppendEntriesRequest, data []byte) (raft.AppendEntriesResponse, error)
}

// A Transport is a raft.Transport for one run of Raft.
//
// It does not pipeline appends, which can deadlock after one is rejected.
type Transport struct {
	*raft.NetworkTransport
	node       Node
	inbox      inbox
	heartbeats chan raft.RPC // the one that Raft has yet to see
	announcer  announcer
	ctx        context.Context // ends at Close
	close      func() error
	standingIn atomic.Uint64 // the term for which Campaign was called, until Raft's own timer fires
}

// New starts a transport on stream.
func New(stream raft.StreamLayer, node Node, logger hclog.Logger) *Transport {
	ctx, cancel := context.WithCancel(context.Background())
	t := &Transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:                  stream,
			Logger:                  logger,
			MaxPool:                 pooledConns,
			MaxRPCsInFlight:         1,
			Timeout:                 ioTimeout,
			MsgpackUseNewTimeFormat: true,
		}),
		node:       node,
		inbox:      newInbox(ctx.Done()),
		heartbeats: make(chan raft.RPC, 1),
		ctx:        ctx,
	}
	t.announcer.send = func(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest) {
		_ = t.send(id, to, req, new(raft.AppendEntriesResponse)) // Raft's next append finds out about a failure
	}
	t.NetworkTransport.SetHeartbeatHandler(t.heartbeat)
	var relays sync.WaitGroup
	relays.Go(func() { t.relay(t.NetworkTransport.Consumer(), t.receive) })
	relays.Go(func() { t.relay(t.heartbeats, t.deliver) })
	t.close = sync.OnceValue(func() error {
		cancel()
		relays.Wait()
		defer t.announcer.close()
		return t.NetworkTransport.Close()
	})
	return t
}

// Close ends the transport's connections, and any call that waits for a peer.
func (t *Transport) Close() error { return t.close() }

// Consumer returns the requests for Raft's main loop.
func (t *Transport) Consumer() <-chan raft.RPC { return t.inbox.requests }

func (t *Transport) relay(from <-chan raft.RPC, pass func(raft.RPC)) {
	for {
		select {
		case rpc := <-from:
			pass(rpc)
		case <-t.ctx.Done():
			return
		}
	}
}

// receive passes on a request that has just come from the network.
func (t *Transport) receive(rpc raft.RPC) {
	switch req := rpc.Command.(type) {
	case *raft.AppendEntriesRequest:
		t.noteArrival(req.Term, req.RPCHeader)
	case *raft.InstallSnapshotRequest:
		t.noteArrival(req.Term, req.RPCHeader)
	}
	t.deliver(rpc)
}

// noteArrival tells the node of a message from a leader, if that leads the node's term. A leader of a later
// term sends no more heartbeats until the node has stored that term, which must not count as silence.
func (t *Transport) noteArrival(term uint64, from raft.RPCHeader) {
	if term == t.node.Term() {
		t.node.Heard(term, from.Addr)
	}
}

func (t *Transport) deliver(rpc raft.RPC) {
	t.admitCandidate(rpc)
	t.refuseRival(rpc)
	if req, ok := rpc.Command.(*raft.AppendEntriesRequest); ok {
		t.skipSnapshotted(req)
	}
	_ = t.inbox.put(t.ctx, rpc) // it fails only when the transport closes, and the connection with it
}

// skipSnapshotted drops from an append what this node's snapshot covers, which is committed and
// so the same as the leader's. A leader that lost an answer sends such entries again. Raft would
// look for the one before them in the log, and reject them for ever if that has been compacted.
func (t *Transport) skipSnapshotted(req *raft.AppendEntriesRequest) {
	snapshot := t.node.Snapshot()
	if len(req.Entries) > 0 && req.PrevLogEntry < snapshot.Index {
		covered := min(snapshot.Index-req.PrevLogEntry, uint64(len(req.Entries)))
		req.PrevLogEntry, req.PrevLogTerm, req.Entries = snapshot.Index, snapshot.Term, req.Entries[covered:]
	}
}

// SetHeartbeatHandler does nothing. Raft's handler changes the term from outside its
// main loop, so a deposed leader can append in its successor's term and replicas diverge.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// heartbeat answers a heartbeat of the current term at once, as it changes nothing,
// and shows it to the main loop later. Otherwise a slow sync on the followers would
// make the leader step down. Neither commits nor reads rely on this answer.
func (t *Transport) heartbeat(rpc raft.RPC) {
	req := rpc.Command.(*raft.AppendEntriesRequest)
	if req.Term != t.node.Term() {
		t.deliver(rpc)
		return
	}
	t.node.Heard(req.Term, req.Addr)
	header := raft.RPCHeader{ProtocolVersion: req.ProtocolVersion}
	rpc.Respond(&raft.AppendEntriesResponse{RPCHeader: header, Term: req.Term, Success: true}, nil)
	select {
	case t.heartbeats <- raft.RPC{Command: req, RespChan: make(chan raft.RPCResponse, 1)}:
	default:
	}
}

// AppendEntries sends entries in pieces of a bounded size, and waits for a peer that
// is away. After failures Raft would back off for up to ten seconds, and leave a node
// that has returned without entries for as long.
func (t *Transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	req.LeaderCommitIndex = t.node.Synced(req.LeaderCommitIndex)
	for _, piece := range split(*req) {
		if err := t.appendPiece(id, to, piece, resp); err != nil {
			return err
		}
		if !resp.Success {
			break
		}
		t.announcer.acknowledged(id, to, piece)
	}
	if len(req.Entries) > 0 || resp.Term > req.Term {
		return t.unlessReaddressing(to)
	}
	return nil
}

// AnnounceCommit tells the followers that the entry at index is committed, which this node has applied as
// the leader of that term. It does not wait.
func (t *Transport) AnnounceCommit(term, index uint64) { t.announcer.announce(term, index) }

// appendPiece loads the entries of a piece, and sends it until the peer answers.
func (t *Transport) appendPiece(id raft.ServerID, to raft.ServerAddress, piece raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) (err error) {
	piece.Entries = slices.Clone(piece.Entries) // or the whole append would keep their data
	for i, entry := range piece.Entries {
		piece.Entries[i], err = t.node.Load(entry)
		if err != nil {
			return err
		}
	}
	for wait := firstRetryPause; ; wait = min(2*wait, retryPause) {
		// Heartbeats come from their own goroutine, and would keep a node leading
		// that cannot append.
		err = errStalled
		if !t.node.DiskStalled() {
			err = t.send(id, to, &piece, resp)
		}
		if err == nil || !t.pause(wait, piece.Term, to) {
			return err
		}
	}
}

// unlessReaddressing withholds an answer from an address that is being replaced. When entries are
// acknowledged or a term is stale, Raft reads its record of the member without the lock under
// which it writes the new address. After an error it only sends again.
func (t *Transport) unlessReaddressing(to raft.ServerAddress) error {
	if t.node.Readdressing(to) {
		return errReaddressing
	}
	return nil
}

// split cuts an append by bytes. Each piece announces no commit index beyond its own
// last entry: a follower would commit whatever it holds up to there, even a stale tail.
func split(req raft.AppendEntriesRequest) (pieces []raft.AppendEntriesRequest) {
	for {
		n, size := 0, 0
		for ; n < len(req.Entries); n++ {
			size += persistence.EntrySize(req.Entries[n])
			if n > 0 && size > maxAppendBytes {
				break
			}
		}
		piece := req
		piece.Entries = req.Entries[:n]
		piece.LeaderCommitIndex = min(req.LeaderCommitIndex, req.PrevLogEntry+uint64(n))
		pieces = append(pieces, piece)
		if n == len(req.Entries) {
			return pieces
		}
		last := req.Entries[n-1]
		req.PrevLogEntry, req.PrevLogTerm, req.Entries = last.Index, last.Term, req.Entries[n:]
	}
}

// InstallSnapshot reports a failure only when the peer is back, for the same reason
// that AppendEntries waits.
func (t *Transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	err := t.NetworkTransport.InstallSnapshot(id, to, req, resp, data)
	if err == nil && resp.Term > req.Term {
		return t.unlessReaddressing(to)
	}
	for waiting := err != nil; waiting; {
		waiting = t.pause(retryPause, req.Term, to) && !t.node.Reachable(id)
	}
	return err
}

// pause waits a moment, and reports whether there is still a reason to try again.
func (t *Transport) pause(wait time.Duration, term uint64, to raft.ServerAddress) bool {
	select {
	case <-time.After(wait):
		return t.node.Replicating(term, to)
	case <-t.ctx.Done():
		return false
	}
}
