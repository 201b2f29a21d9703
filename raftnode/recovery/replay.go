package recovery

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// An ApplyError means that the state machine failed in an entry.
type ApplyError struct {
	Index uint64
	Cause string
}

func (e *ApplyError) Error() string {
	return fmt.Sprintf("log entry %d cannot be applied: %s", e.Index, e.Cause)
}

// Replay rebuilds the state from a stopped node's snapshot and log. It writes nothing.
//
// It applies the log to its end, as [Recover] would have it applied. A node learns that an entry is
// committed only after the leader has acknowledged it, so to stop at [Contents.Applied] would lose such writes.
// If before is not 0, Replay leaves out the entry of that index and all later ones. It calls warn ahead of
// the entry in which the node died, which may end this process too.
func Replay(dir string, before uint64, warn func(EntrySummary)) (*fsm.Machine, Contents, error) {
	machine := fsm.New()
	c, err := read(dir, machine, func(log *raft.Log, soFar *Contents) error {
		if before != 0 && log.Index >= before {
			return nil
		}
		if log.Index == soFar.Crashed.Index {
			warn(soFar.Crashed)
		}
		return apply(machine, log)
	})
	if failure, ok := errors.AsType[*ApplyError](err); ok {
		return nil, c, failure // and not the advice about a damaged directory
	}
	switch {
	case err != nil:
		return nil, c, err
	case c.Index == 0:
		return nil, c, fmt.Errorf("data directory %s holds no data, as %s is in no cluster yet", dir, c.Name)
	case before > c.Index:
		return nil, c, fmt.Errorf("cannot stop before entry %d: the log of %s ends at entry %d", before, c.Name, c.Index)
	case before != 0 && before <= c.Snapshot:
		return nil, c, fmt.Errorf("cannot stop before entry %d: the snapshot of %s has all entries up to %d", before, c.Name, c.Snapshot)
	}
	return machine, c, nil
}

// apply does with an entry what a running node does, but answers no client.
func apply(machine *fsm.Machine, log *raft.Log) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &ApplyError{log.Index, fmt.Sprint(cause)}
		}
	}()
	switch log.Type {
	case raft.LogConfiguration:
		machine.SetMembers(log.Index, members.FromRaft(raft.DecodeConfiguration(log.Data)).IDs())
	case raft.LogCommand:
		entry, err := fsm.DecodeEntry(wire.AsString(log.Data))
		if err != nil {
			return err
		}
		machine.Apply(log.Index, log.Term, entry, func(fsm.BatchID) bool { return false })
	default: // Raft's own
	}
	return nil
}
