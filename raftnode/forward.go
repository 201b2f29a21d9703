package raftnode

import (
	"context"
	"errors"
	"unsafe"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// largeWrite is wire.Write for a large batch, which is the payload.
var largeWrite = peer.Upload[wire.Nothing, wire.Receipt]{Name: "Write"}

// forward sends a batch to the leader of v, which is another node.
func (n *Node) forward(ctx context.Context, v view, batch fsm.Batch) (wire.Receipt, error) {
	ctx, cancel := either(ctx, v.ctx)
	defer cancel()
	if batch.Size() >= peer.MinUpload {
		receipt, err := largeWrite.Call(ctx, n.network, v.leader, wire.Nothing{}, batch.Encode())
		if !errors.Is(err, peer.ErrNoUpload) {
			return receipt, err
		}
	}
	return wire.Write.Call(ctx, n.network, v.leader, batch.Encode())
}

func (n *Node) serveLargeWrite(_ wire.Nothing, batch []byte) (wire.Receipt, error) {
	return n.serveWrite(batch), nil
}

// asText returns data as a string, without the copy that would double a large entry.
// Nothing may change data afterwards.
func asText(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
