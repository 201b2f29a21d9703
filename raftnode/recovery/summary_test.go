package recovery

import (
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/simcluster"
)

func TestASummaryLeavesOutTheCallsThatWereDeferred(t *testing.T) {
	later := command.StandIn(command.UntilNextEntry)
	entry := fsm.Entry{Batches: []fsm.Batch{{Pipelines: []fsm.Pipeline{
		{Calls: append(simcluster.Calls(t, "SETRANGE k 0 x", "SETRANGE k 1 x"), later, later, later)},
		{Calls: []command.Call{command.Transaction(simcluster.Calls(t, "DEL k")), command.StandIn(command.UntilDeletes)}},
	}}}}
	if got, want := summarize(new(raft.Log), entry).Commands, "SETRANGE x2, DEL, EXEC"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
