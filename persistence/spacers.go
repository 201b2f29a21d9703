package persistence

import "github.com/hashicorp/raft"

// A spacedLog keeps bbolt from writing a large entry again with each of the next few appends.
//
// An append rewrites the last leaf of bbolt's tree, and bbolt does not split a leaf until it has five
// keys, however large their values are. So every entry would reach the disk about four times. A
// spacedLog follows a large entry with empty ones, called spacers, which make the leaf split at once.
//
// To leave room for the spacers, an entry's key is its index times spacing.
type spacedLog struct{ raft.LogStore }

const (
	spacing = 8
	spacers = 4
	// minSpacedBytes is the size of the smallest entry for which spacers save more than they cost.
	minSpacedBytes = 16 << 10
)

func (s spacedLog) FirstIndex() (uint64, error) {
	key, err := s.LogStore.FirstIndex()
	return key / spacing, err
}

func (s spacedLog) LastIndex() (uint64, error) {
	key, err := s.LogStore.LastIndex()
	return key / spacing, err
}

func (s spacedLog) GetLog(index uint64, entry *raft.Log) error {
	err := s.LogStore.GetLog(index*spacing, entry)
	entry.Index /= spacing
	return err
}

func (s spacedLog) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s spacedLog) StoreLogs(entries []*raft.Log) error {
	stored := make([]*raft.Log, 0, len(entries)+spacers)
	for _, e := range entries {
		moved := *e
		moved.Index *= spacing
		stored = append(stored, &moved)
		for i := uint64(1); i <= spacers && len(e.Data) >= minSpacedBytes; i++ {
			stored = append(stored, &raft.Log{Index: moved.Index + i, Type: raft.LogNoop})
		}
	}
	return s.LogStore.StoreLogs(stored)
}

func (s spacedLog) DeleteRange(from, to uint64) error {
	return s.LogStore.DeleteRange(from*spacing, to*spacing+spacers)
}
