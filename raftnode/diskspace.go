package raftnode

import (
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/persistence"
)

// A disk with less space than MinFreeDisk is low. Its node compacts its log as far as it can, and
// does not stay leader. If no other voter can take over, the cluster is out of space: it takes
// only writes that cannot grow the data, so that deleting some is a way out.

const outOfSpace = "the leader's disk is nearly full, and no other node can take over. Free some space, or delete keys"

var errTooLargeForDisk = errors.New("CLUSTERDOWN not applied: the leader's disk has no space for so large a command")

// maxDiskReserve caps diskReserve.
const maxDiskReserve = 16 << 20

// diskReserve is the free space that a snapshot leaves for the log, as a node that cannot
// append stops. The leader's entries leave half of it.
func (n *Node) diskReserve() int64 { return min(n.cfg.MinFreeDisk/4, maxDiskReserve) }

// measureDisk renews what the node knows about its disk's space.
func (n *Node) measureDisk() {
	space, err := n.store.Space()
	if err != nil {
		return // the next write will fail too, and say why
	}
	n.space.store(space)
	low := n.isLow(space)
	switch was := n.lowDisk.Swap(low); {
	case low && !was:
		n.log.Warn("the disk is nearly full: this node will not take writes as leader. Free some space",
			"dir", n.cfg.Dir, "free_bytes", space.Available())
	case was && !low:
		n.log.Info("the disk has space again", "dir", n.cfg.Dir, "free_bytes", space.Available())
	}
}

func (n *Node) isLow(space persistence.Space) bool {
	// A snapshot that is being written will free either the previous one's space, or its own.
	written := n.snapshots.unfinished.Load()
	if space.Available()+written < n.cfg.MinFreeDisk || space.Free < n.diskReserve() {
		return true
	}
	// The log must not take the space that the rest of it needs, or no snapshot would ever fit again.
	rest := n.snapshots.nextSize(n.store.Snapshot().Size, n.applied.load().Bytes) - written
	return written > 0 && space.Free-rest < 2*n.diskReserve()
}

// leadsWithoutSpace reports whether this node leads with a low disk, and has nobody to hand over to.
func (n *Node) leadsWithoutSpace() bool {
	if !n.lowDisk.Load() || n.serving() == nil {
		return false
	}
	successor, ok := n.successor()
	return !ok || !n.members.health(successor.ID).report.Ready
}

// followLeadersSpace tells the batcher whether the cluster is out of space.
func (n *Node) followLeadersSpace(v view) {
	out := n.leadsWithoutSpace()
	if v.leader.ID != n.self.ID {
		h := n.members.health(v.leader.ID)
		out = h.reachable && h.report.OutOfSpace
	}
	if n.batcher.outOfSpace.Swap(out) != out {
		n.batcher.wake.ring()
	}
}

// checkSpace returns the refusal of a batch that this node, as leader, has no space for.
func (n *Node) checkSpace(batch *fsm.Batch) (refusal verdict, ok bool) {
	size := batch.Size()
	fits := n.space.load().After(size) >= n.diskReserve()/2
	if fits && (!n.lowDisk.Load() || !slices.ContainsFunc(batch.Pipelines, mayGrowData)) {
		return verdict{}, true
	}
	refusal = refused(outOfSpace)
	refusal.TooLarge = !fits && size > maxEntryBytes
	return refusal, false
}

func mayGrowData(p fsm.Pipeline) bool { return slices.ContainsFunc(p.Calls, callMayGrowData) }

func callMayGrowData(call command.Call) bool {
	if call.IsTransaction() {
		return slices.ContainsFunc(call.Body.Calls, callMayGrowData)
	}
	return call.Spec.Is(command.DenyOOM) || call.Spec.Is(command.Grows) || call.Spec.Is(command.Scripted)
}
