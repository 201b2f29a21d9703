package raftnode

import (
	"slices"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func batchOf(node string, seq uint64) *fsm.Batch {
	return &fsm.Batch{Mark: fsm.Mark{Node: node, Boot: 1, Seq: seq}}
}

func TestMembersComeFirstInTurnWhateverTheOrderOfArrival(t *testing.T) {
	o := newOffice(t.Context(), 1)
	var firsts []string
	for seq := range uint64(6) {
		o.enqueue(nil)
		for _, node := range []string{"near", "middle", "far"} {
			o.enqueue(batchOf(node, seq))
		}
		firsts = append(firsts, o.take()[0].batch.Mark.Node)
	}
	if want := slices.Repeat([]string{"near", "middle", "far"}, 2); !slices.Equal(firsts, want) {
		t.Errorf("the entries began with %v", firsts)
	}
}

func TestAStalledLeaderQueuesOneBatchOfEachMember(t *testing.T) {
	o := newOffice(t.Context(), 1)
	other, abandoned, first := o.enqueue(batchOf("a", 1)), o.enqueue(batchOf("b", 1)), o.enqueue(batchOf("b", 2))
	resent := o.enqueue(batchOf("b", 2))
	if taken := o.take(); !slices.Equal(taken, []*proposal{other, resent}) {
		t.Fatalf("%d batches were queued", len(taken))
	}
	for _, dropped := range []*proposal{abandoned, first} {
		// An earlier attempt with the same mark may have been applied.
		if <-dropped.done; dropped.verdict.Fate == wire.Refused || dropped.verdict.Fate == wire.Applied {
			t.Errorf("a dropped batch has the fate %v", dropped.verdict.Fate)
		}
	}
}
