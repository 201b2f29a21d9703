package simdisk

import (
	"github.com/hashicorp/raft"
	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/persistence/journal"
)

// entryOverhead is the space that an entry takes besides its data.
const entryOverhead = 128

// contents is what a data directory holds. A Disk has those that are synced, and a Store those that can be read.
type contents struct {
	identity persistence.Identity
	vote     journal.Vote
	snapshot snapshot
	log      btree.Map[uint64, *raft.Log]
	logBytes int64
	journal  []byte // the file, which a process reads only at its start
}

// A snapshot is a finished one. The zero value stands for none.
type snapshot struct {
	meta raft.SnapshotMeta
	data []byte
}

func (c *contents) clone() *contents {
	clone := *c
	clone.log = *c.log.Copy()
	return &clone
}

func (c *contents) size() int64 { return c.logBytes + c.snapshot.meta.Size }

func entrySize(entry *raft.Log) int64 { return int64(len(entry.Data)) + entryOverhead }

// extent returns the log's first and last index, or zeros if it is empty.
func (c *contents) extent() (first, last uint64) {
	first, _, _ = c.log.Min()
	last, _, _ = c.log.Max()
	return first, last
}

func (c *contents) put(entries []*raft.Log) {
	for _, entry := range entries {
		if previous, ok := c.log.Set(entry.Index, entry); ok {
			c.logBytes -= entrySize(previous)
		}
		c.logBytes += entrySize(entry)
	}
}

func (c *contents) deleteRange(from, to uint64) {
	first, last := c.extent()
	for index := max(from, first); index <= min(to, last); index++ {
		if entry, ok := c.log.Delete(index); ok {
			c.logBytes -= entrySize(entry)
		}
	}
}
