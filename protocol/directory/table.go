package directory

import "github.com/tidwall/btree"

// A Table counts the subscribers of each topic on one node. One that this package hands out
// is a snapshot, which never changes.
type Table struct {
	channels, shardChannels *btree.Map[string, int]
	patterns                patternIndex
	bytes                   int // the sizes of its topics
}

func newTable() *Table {
	return &Table{channels: new(btree.Map[string, int]), shardChannels: new(btree.Map[string, int]), patterns: newPatternIndex()}
}

// snapshot takes constant time, as the trees are copied on write.
func (t *Table) snapshot() *Table {
	return &Table{t.channels.Copy(), t.shardChannels.Copy(), patternIndex{t.patterns.tree.Copy()}, t.bytes}
}

func (t *Table) names(shard bool) *btree.Map[string, int] {
	if shard {
		return t.shardChannels
	}
	return t.channels
}

// set records how many subscribers a valid topic has. With none, it leaves the table.
func (t *Table) set(topic Topic, subscribers int) {
	var wasListed bool
	names := t.names(topic.Kind == Shard)
	switch {
	case topic.Kind == Pattern:
		wasListed = t.patterns.set(topic.Name, subscribers)
	case subscribers > 0:
		_, wasListed = names.Set(topic.Name, subscribers)
	default:
		_, wasListed = names.Delete(topic.Name)
	}
	if wasListed {
		t.bytes -= topic.size()
	}
	if subscribers > 0 {
		t.bytes += topic.size()
	}
}
