package transport

import (
	"context"
	"errors"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// LargeAppend carries an append of one large entry, whose data is the payload.
//
// Raft's decoder grows a buffer by 256 KiB at a time, and copies it each time. To receive
// 64 MiB that way takes 8 GiB of allocations, and stalls the follower into an election.
var LargeAppend = peer.Upload[raft.AppendEntriesRequest, raft.AppendEntriesResponse]{Name: "Append"}

// send makes one attempt at a piece of an append, whose entries are loaded.
func (t *Transport) send(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if len(req.Entries) == 1 && len(req.Entries[0].Data) >= peer.MinUpload {
		err := t.sendLarge(to, *req, resp)
		if !errors.Is(err, peer.ErrNoUpload) {
			return err
		}
	}
	return t.NetworkTransport.AppendEntries(id, to, req, resp)
}

func (t *Transport) sendLarge(to raft.ServerAddress, req raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) (err error) {
	ctx, cancel := context.WithTimeout(t.ctx, ioTimeout)
	defer cancel()
	entry, data := *req.Entries[0], req.Entries[0].Data
	entry.Data = nil
	req.Entries = []*raft.Log{&entry}
	*resp, err = t.node.Upload(ctx, to, req, data)
	return err
}

// ServeLargeAppend is the handler of LargeAppend. It hands the append to Raft's main loop.
//
// It waits no longer than the leader does, which then sends the entry again. Otherwise the
// copies would pile up for as long as the main loop is busy.
func (t *Transport) ServeLargeAppend(req raft.AppendEntriesRequest, data []byte) (none raft.AppendEntriesResponse, err error) {
	if len(req.Entries) != 1 {
		return none, errors.New("a large append must have one entry")
	}
	req.Entries[0].Data = data
	t.noteArrival(req.Term, req.RPCHeader)
	t.skipSnapshotted(&req)
	ctx, cancel := context.WithTimeout(t.ctx, ioTimeout)
	defer cancel()
	return t.inbox.append(ctx, t.inbox.put, &req)
}
