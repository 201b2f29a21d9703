package raftnode

import (
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
)

func TestASummaryLeavesOutTheCallsThatWereDeferred(t *testing.T) {
	entry := fsm.Entry{Batches: []fsm.Batch{{Pipelines: []fsm.Pipeline{
		{Calls: append(parseCalls(t, "SETRANGE k 0 x", "SETRANGE k 1 x"), command.Deferred(), command.Deferred(), command.Deferred())},
		{Calls: []command.Call{command.Transaction(parseCalls(t, "DEL k")), command.DeferredForDeletes()}},
	}}}}
	if got, want := summarize(new(raft.Log), entry).Commands, "SETRANGE x2, DEL, EXEC"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
