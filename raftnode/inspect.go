package raftnode

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// Holdings describes the data directory of a stopped node.
type Holdings struct {
	Name, Cluster string
	// Members are those of the latest configuration that it holds.
	Members Peers
	// Pinned names those of them that joined or have moved, whose addresses no flag overrides.
	Pinned []string
	// Snapshot is the index of its snapshot, or 0. Index and Term are those of its last entry.
	Snapshot, Index, Term uint64
	// Time is the latest that any entry carries; zero if none does.
	Time time.Time

	// Applied is the highest index that the directory shows some member to have applied.
	// Unapplied describes the entries after that, except Raft's own.
	Applied   uint64
	Unapplied []EntrySummary
	// Suspect is the entry in which the node died, if it has not got past it since.
	// Deaths is how often it has, or 0.
	Suspect EntrySummary
	Deaths  uint64
}

// Inspect reads all of a stopped node's directory, as a start would. It applies no entry,
// and writes nothing.
func Inspect(dir string) (Holdings, error) {
	var h Holdings
	var record persistence.ApplyRecord
	identity, err := persistence.Inspect(dir, persistence.Inspector{
		Record:   func(r persistence.ApplyRecord) { record, h.Applied = r, r.Applied },
		Snapshot: h.readSnapshot,
		Entry:    func(log *raft.Log) error { return h.readEntry(log, record) },
	})
	if errors.Is(err, fsm.ErrNewerRelease) {
		return h, fmt.Errorf("data directory %s was %w", dir, fsm.ErrNewerRelease)
	}
	h.Name, h.Cluster = identity.Name, identity.Cluster
	return h, err
}

func (h *Holdings) readSnapshot(meta *raft.SnapshotMeta, contents io.Reader) error {
	machine := fsm.New()
	err := machine.Restore(contents)
	h.Snapshot, h.Index, h.Term, h.Applied = meta.Index, meta.Index, meta.Term, max(h.Applied, meta.Index)
	h.setMembers(meta.Configuration)
	h.raiseTime(machine.Progress().Time)
	return err
}

func (h *Holdings) readEntry(log *raft.Log, record persistence.ApplyRecord) error {
	if log.Index <= h.Snapshot {
		return nil
	}
	h.Index, h.Term = log.Index, log.Term
	if log.Type == raft.LogConfiguration {
		h.setMembers(raft.DecodeConfiguration(log.Data))
	}
	if log.Type != raft.LogCommand {
		return nil
	}
	entry, err := fsm.DecodeEntry(asText(log.Data))
	if err != nil {
		return fmt.Errorf("log entry %d: %w", log.Index, err)
	}
	h.raiseTime(entry.Time)
	// A leader stamps an entry with a time only when it has applied all before it.
	if entry.Time > 0 && entry.Term == log.Term && len(h.Unapplied) > 0 {
		h.Applied, h.Unapplied = h.Unapplied[len(h.Unapplied)-1].Index, h.Unapplied[:0]
	}
	if log.Index > h.Applied {
		h.Unapplied = append(h.Unapplied, summarize(log, entry))
	}
	if log.Index == record.Suspect {
		h.Suspect, h.Deaths = summarize(log, entry), record.Deaths
	}
	return nil
}

func (h *Holdings) setMembers(c raft.Configuration) {
	h.Members, h.Pinned = nil, nil
	for _, s := range c.Servers {
		e := peer.ParseRaftAddress(s.Address)
		if !slices.Contains(h.Members.Names(), e.ID.Name()) {
			h.Members = append(h.Members, Peer{e.ID.Name(), e.Addr})
		}
		if e.Pinned {
			h.Pinned = append(h.Pinned, e.ID.Name())
		}
	}
}

func (h *Holdings) raiseTime(millis int64) {
	if t := time.UnixMilli(millis).UTC(); millis > 0 && t.After(h.Time) {
		h.Time = t
	}
}
