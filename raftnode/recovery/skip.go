package recovery

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// ErrApplied reports an entry that cannot be skipped. Its clients may have had their replies,
// and later entries may hold what scripts computed from its outcome.
var ErrApplied = errors.New("a member has applied it, so its writes may have been acknowledged")

// Skippable describes the entry at index, or says why Recover must not skip it.
func (c Contents) Skippable(index uint64) (EntrySummary, error) {
	switch {
	case index > c.Index:
		return EntrySummary{}, fmt.Errorf("cannot skip entry %d: the log of %s ends at entry %d", index, c.Name, c.Index)
	case index <= c.Applied:
		return EntrySummary{}, fmt.Errorf("cannot skip entry %d: %w", index, ErrApplied)
	}
	for _, summary := range c.Unapplied {
		if summary.Index == index {
			return summary, nil
		}
	}
	return EntrySummary{}, fmt.Errorf("cannot skip entry %d: it is Raft's own, and holds no commands", index)
}

// skipEntry replaces an entry by one that records its batches as done, and runs nothing.
//
// The rest stays. The batch IDs keep a batch from being applied if it is sent again, and the time
// and the cluster version must not fall behind what members may have acted on.
func skipEntry(store *persistence.Store, index uint64) error {
	var log raft.Log
	if err := store.GetLog(index, &log); err != nil {
		return fmt.Errorf("reading entry %d: %w", index, err)
	}
	entry, err := fsm.DecodeEntry(wire.AsString(log.Data))
	if err != nil {
		return fmt.Errorf("reading entry %d: %w", index, err)
	}
	entry.DeleteBudget = fsm.Budget{}
	for i := range entry.Batches {
		entry.Batches[i].Pipelines = nil
	}
	log.Data = entry.Encode()
	store.Replace(&log)
	store.ForgetCrash()
	return nil
}
