package persistence

import (
	"encoding/binary"

	"github.com/hashicorp/raft"
)

// A stub is a log entry without its data. Its Extensions field holds the size of the data.
//
// Raft is given a stub in place of each large command, because Raft bounds its memory by counting
// entries, not bytes. It loads sixteen entries for each append, queues up to 2,048 for the state
// machine, and reads a whole entry every few milliseconds just to learn its term. Raft never looks
// at a command's data. The transport and the state machine do, and they call Load for one entry at
// a time.

// minStubbedBytes is the size of the smallest command that is given as a stub.
const minStubbedBytes = 64 << 10

// A stubInfo is all that is needed to make an entry's stub without reading the entry.
type stubInfo struct {
	term uint64
	size int
}

// stubInfoOf returns the zero value for an entry that is given whole.
func stubInfoOf(entry *raft.Log) stubInfo {
	if entry.Type != raft.LogCommand || len(entry.Data) < minStubbedBytes {
		return stubInfo{}
	}
	return stubInfo{entry.Term, len(entry.Data)}
}

// A stubTable has a stubInfo for each large command in the log, by index.
type stubTable map[uint64]stubInfo

// update brings the table up to date with an entry that is new, or that replaces another.
func (t stubTable) update(entry *raft.Log) {
	if stub := stubInfoOf(entry); stub.size > 0 {
		t[entry.Index] = stub
	} else {
		delete(t, entry.Index)
	}
}

func stubExtensions(size int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(size)) }

func isStub(entry *raft.Log) bool { return len(entry.Extensions) > 0 }

// EntrySize returns the length of an entry's data. For a stub, that is the data that Load would return.
func EntrySize(entry *raft.Log) int {
	if isStub(entry) {
		return int(binary.BigEndian.Uint64(entry.Extensions))
	}
	return len(entry.Data)
}
