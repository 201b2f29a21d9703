package leader

import (
	"slices"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func batchOf(node string, seq uint64) *fsm.Batch {
	return &fsm.Batch{ID: fsm.BatchID{Node: node, Boot: 1, Seq: seq}}
}

func TestMembersComeFirstInTurnWhateverTheOrderOfArrival(t *testing.T) {
	q := newQueue()
	var firsts []string
	for seq := range uint64(6) {
		q.add(nil)
		for _, node := range []string{"near", "middle", "far"} {
			q.add(batchOf(node, seq))
		}
		firsts = append(firsts, q.take()[0].batch.ID.Node)
	}
	if want := slices.Repeat([]string{"near", "middle", "far"}, 2); !slices.Equal(firsts, want) {
		t.Errorf("the entries began with %v", firsts)
	}
}

func TestAStalledLeaderQueuesOneBatchOfEachMember(t *testing.T) {
	q := newQueue()
	other, abandoned, first := q.add(batchOf("a", 1)), q.add(batchOf("b", 1)), q.add(batchOf("b", 2))
	resent := q.add(batchOf("b", 2))
	if taken := q.take(); !slices.Equal(taken, []*proposal{other, resent}) {
		t.Fatalf("%d batches were queued", len(taken))
	}
	for _, dropped := range []*proposal{abandoned, first} {
		// An earlier attempt with the same mark may have been applied.
		if <-dropped.done; dropped.result.Fate == wire.Refused || dropped.result.Fate == wire.Applied {
			t.Errorf("a dropped batch has the fate %v", dropped.result.Fate)
		}
	}
}
