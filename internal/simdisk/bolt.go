package simdisk

import "github.com/hashicorp/raft"

// A boltLog is the model of the log in raft.db, which stands behind the journal. The journal lets one
// caller change it at a time.
type boltLog struct{ store *Store }

func (b boltLog) extent() (first, last uint64) {
	b.store.locked(func() { first, last = b.store.visible.extent() })
	return first, last
}

func (b boltLog) FirstIndex() (uint64, error) {
	first, _ := b.extent()
	return first, nil
}

func (b boltLog) LastIndex() (uint64, error) {
	_, last := b.extent()
	return last, nil
}

func (b boltLog) GetLog(index uint64, entry *raft.Log) error {
	b.store.disk.mu.Lock()
	defer b.store.disk.mu.Unlock()
	stored, ok := b.store.visible.log.Get(index)
	if !ok {
		return raft.ErrLogNotFound
	}
	*entry = *stored
	return nil
}

func (b boltLog) StoreLog(entry *raft.Log) error { return b.StoreLogs([]*raft.Log{entry}) }

// StoreLogs lets the entries be read at once, and has synced them when it returns.
func (b boltLog) StoreLogs(entries []*raft.Log) error {
	s := b.store
	var copies []*raft.Log
	var size int64
	for _, entry := range entries {
		copies = append(copies, new(*entry))
		size += entrySize(entry)
	}
	s.must(s.checkSpace(size))
	w := &write{change: func(c *contents) { c.put(copies) }}
	s.locked(func() {
		w.change(s.visible)
		if isAppend := len(s.appending) > 0 && s.appending[0] == entries[0]; isAppend { // and not a bulk write
			w.entries = copies
		}
	})
	s.sync(w)
	return nil
}

func (b boltLog) DeleteRange(from, to uint64) error {
	b.store.commit(func(c *contents) { c.deleteRange(from, to) })
	return nil
}
