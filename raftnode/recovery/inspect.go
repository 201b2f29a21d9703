package recovery

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Contents describes the data directory of a stopped node.
type Contents struct {
	Name, Cluster string
	// Members are those of the latest configuration that it holds.
	Members membership.Peers
	// Pinned names those of them that joined or have moved, whose addresses no flag overrides.
	Pinned []string
	// Snapshot is the index of its snapshot, or 0. Index and Term are those of its last entry.
	Snapshot, Index, Term uint64
	// Time is the latest that any entry carries; zero if none does.
	Time time.Time

	// Sharded is set if the snapshot is that of a shard, or the log has a step of one.
	Sharded bool

	// Applied is the highest index that the directory shows some member to have applied.
	// Unapplied describes the entries after that, except Raft's own.
	Applied   uint64
	Unapplied []EntrySummary
	// Crashed is the entry in which the node died, if it has not got past it since.
	// Crashes is how often the node has died in it, or 0.
	Crashed EntrySummary
	Crashes uint64
}

// Inspect reads all of a stopped node's directory, as a start would. It applies no entry,
// and writes nothing.
func Inspect(dir string) (Contents, error) {
	return read(dir, fsm.New(), func(*raft.Log, *Contents) error { return nil })
}

// read is Inspect. It loads the snapshot into machine, and passes each later entry to visit, with
// the contents up to that entry.
func read(dir string, machine *fsm.Machine, visit func(*raft.Log, *Contents) error) (Contents, error) {
	var c Contents
	var record persistence.ApplyRecord
	var conflicts bool
	identity, err := persistence.Inspect(dir, persistence.Inspector{
		Record:   func(r persistence.ApplyRecord) { record, c.Applied = r, r.Applied },
		Snapshot: func(meta *raft.SnapshotMeta, state io.Reader) error { return c.readSnapshot(machine, meta, state) },
		Entry: func(log *raft.Log) error {
			// A crash just after a snapshot has come from the leader can leave a log that conflicts with it.
			// A start drops that log.
			conflicts = conflicts || log.Index == c.Snapshot && log.Term != c.Term
			if log.Index <= c.Snapshot || conflicts {
				return nil
			}
			if err := c.readEntry(log, record); err != nil {
				return err
			}
			return visit(log, &c)
		},
	})
	if errors.Is(err, fsm.ErrNewerRelease) {
		return c, fmt.Errorf("data directory %s was %w", dir, fsm.ErrNewerRelease)
	}
	c.Name, c.Cluster = identity.Name, identity.Cluster
	return c, err
}

func (c *Contents) readSnapshot(machine *fsm.Machine, meta *raft.SnapshotMeta, contents io.Reader) error {
	err := machine.Restore(contents)
	c.Snapshot, c.Index, c.Term = meta.Index, meta.Index, meta.Term
	c.Applied = max(c.Applied, meta.Index)
	c.Sharded = machine.Shard() != nil
	c.setMembers(meta.Configuration)
	c.raiseTime(machine.Progress().Time)
	return err
}

func (c *Contents) readEntry(log *raft.Log, record persistence.ApplyRecord) error {
	c.Index, c.Term = log.Index, log.Term
	if log.Type == raft.LogConfiguration {
		c.setMembers(raft.DecodeConfiguration(log.Data))
	}
	if log.Type != raft.LogCommand {
		return nil
	}
	entry, err := fsm.DecodeEntry(wire.AsString(log.Data))
	if err != nil {
		return fmt.Errorf("log entry %d: %w", log.Index, err)
	}
	c.raiseTime(entry.Time)
	c.Sharded = c.Sharded || hasShardStep(entry)
	// A leader stamps an entry with a time only when it has applied all before it.
	if entry.Time > 0 && entry.Term == log.Term && len(c.Unapplied) > 0 {
		c.Applied, c.Unapplied = c.Unapplied[len(c.Unapplied)-1].Index, c.Unapplied[:0]
	}
	if log.Index > c.Applied {
		c.Unapplied = append(c.Unapplied, summarize(log, entry))
	}
	if log.Index == record.CrashIndex {
		c.Crashed, c.Crashes = summarize(log, entry), record.Crashes
	}
	return nil
}

func hasShardStep(entry fsm.Entry) bool {
	for _, batch := range entry.Batches {
		for _, p := range batch.Pipelines {
			if slices.ContainsFunc(p.Calls, func(call command.Call) bool { return call.Spec != nil && call.Spec.Is(command.Internal) }) {
				return true
			}
		}
	}
	return false
}

func (c *Contents) setMembers(config raft.Configuration) {
	c.Members, c.Pinned = nil, nil
	for _, e := range members.FromRaft(config) {
		if !slices.Contains(c.Members.Names(), e.ID.Name()) {
			c.Members = append(c.Members, membership.Peer{Name: e.ID.Name(), Addr: e.Addr})
		}
		if e.Pinned {
			c.Pinned = append(c.Pinned, e.ID.Name())
		}
	}
}

func (c *Contents) raiseTime(millis int64) {
	if t := time.UnixMilli(millis).UTC(); millis > 0 && t.After(c.Time) {
		c.Time = t
	}
}
