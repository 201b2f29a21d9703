package wire

import (
	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// The shortcuts for the two calls of which every round of reads makes one. Their types have a fixed
// layout, so any change to them needs a new name.
var (
	// DirectTerm is [Term].
	DirectTerm = peer.Direct[Nothing, uint64]{Name: "DirectTerm"}
	// DirectConfirm is [Confirm]. Its argument is the term of the caller's [TermAck].
	DirectConfirm = peer.Direct[uint64, FixedReadIndex]{Name: "DirectConfirm"}
)

// A FixedReadIndex is a [ReadIndex] in a layout that never changes.
type FixedReadIndex struct {
	Term, Index uint64
	Time        int64
	Era         uint64
}

// Fixed converts r.
func (r ReadIndex) Fixed() FixedReadIndex {
	return FixedReadIndex{r.Term, r.Index, r.At.Time, r.At.Era}
}

// ReadIndex reverses [ReadIndex.Fixed].
func (f FixedReadIndex) ReadIndex() ReadIndex {
	return ReadIndex{Term: f.Term, Index: f.Index, At: fsm.Moment{Time: f.Time, Era: f.Era}}
}
