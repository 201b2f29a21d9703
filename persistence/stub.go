package persistence

import (
	"encoding/binary"
	"fmt"

	"github.com/hashicorp/raft"
)

// Raft counts entries, not bytes. It loads sixteen for each append, queues up to 2,048 for
// the state machine, and reads a whole entry every few milliseconds to learn its term.
//
// So in place of a large entry it is given a stub: the entry without its data, and with the
// size of that in Extensions. Raft never looks into a command. Those who do, the transport
// and the state machine, load the data when they get to it, one entry at a time.

// minStubbedBytes is the size from which a command is given as a stub.
const minStubbedBytes = 64 << 10

// An outline is what it takes to make the stub of an entry.
type outline struct {
	term uint64
	size int
}

// outlines has one for each large command in the log, by its index.
type outlines map[uint64]outline

func (o outlines) note(entry *raft.Log) {
	if entry.Type == raft.LogCommand && len(entry.Data) >= minStubbedBytes {
		o[entry.Index] = outline{entry.Term, len(entry.Data)}
	} else {
		delete(o, entry.Index)
	}
}

// GetLogOrStub is GetLog, except that it gives a stub for a large entry. It does so even for one
// that is cached, as Raft's queue would keep that long after the cache has let it go.
func (s *Store) GetLogOrStub(index uint64, entry *raft.Log) error {
	_, known := s.entries.lookUp(index)
	if known.size == 0 {
		return s.GetLog(index, entry)
	}
	*entry = raft.Log{Index: index, Term: known.term, Type: raft.LogCommand, Extensions: stubMark(known.size)}
	return nil
}

func stubMark(size int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(size)) }

func isStub(entry *raft.Log) bool { return len(entry.Extensions) > 0 }

// EntrySize returns the length of an entry's data, also if it is a stub.
func EntrySize(entry *raft.Log) int {
	if isStub(entry) {
		return int(binary.BigEndian.Uint64(entry.Extensions))
	}
	return len(entry.Data)
}

// Load returns the entry that a stub stands for, and any other entry as it is. It fails
// with raft.ErrLogNotFound if the entry has left the log since the stub was made.
func (s *Store) Load(entry *raft.Log) (*raft.Log, error) {
	if !isStub(entry) {
		return entry, nil
	}
	whole := new(raft.Log)
	err := s.GetLog(entry.Index, whole)
	if err != nil || whole.Term != entry.Term || whole.Type != raft.LogCommand {
		return nil, fmt.Errorf("loading entry %d of term %d: %w", entry.Index, entry.Term, raft.ErrLogNotFound)
	}
	return whole, nil
}
