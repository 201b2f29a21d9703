package command

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// The memory of replies is bounded. A reply takes a reply.Value for each item. Short text is mostly
// copied out of the keyspace. Any other is shared with it, and costs nothing unless a later write replaces it.
//
// One command has a few items for each element or argument, so the data bounds them. But a transaction
// or an entry can repeat a command any number of times.

// LeastReplyMemory is what replies may take, however little data there is.
const LeastReplyMemory = 256 << 20

// ReplyMemory is the most that the replies of a transaction may take, or those of an entry.
func (tx *Tx) ReplyMemory() int { return max(LeastReplyMemory, 4*tx.Bytes()) }

// RefuseLargeReply returns what stands for a reply that is larger than [MaxReply].
func (tx *Tx) RefuseLargeReply() reply.Value {
	tx.ReplyTooLarge = true
	return reply.Errorf("ERR the command ran, but its reply is larger than the limit of %d MiB", MaxReply>>20)
}

// ErrReplyMemory is the error for replies that pass [Tx.ReplyMemory]. what is its subject and verb.
func (tx *Tx) ErrReplyMemory(what string) error {
	return fmt.Errorf("ERR the command ran, but %s more memory than the limit of %d MiB", what, tx.ReplyMemory()>>20)
}

// newItems returns room for n items of a reply. It counts the work first, so that a call which
// is stopped has not allocated them.
func (tx *Tx) newItems(n int) []reply.Value {
	tx.Spend(keyspace.StepWork.Times(n))
	return make([]reply.Value, 0, n)
}

// unpackedFields is how many fields and values of streams a Tx gives as items of their own. Each takes
// only a byte or two in a stream, so any further ones stay packed.
const unpackedFields = 1 << 16

// entryReply returns a stream's entry as a reply.
func (tx *Tx) entryReply(e keyspace.StreamEntry) reply.Value {
	count := e.Count()
	tx.Spend(keyspace.StepWork.Times(count))
	tx.fieldsGiven += count
	if tx.fieldsGiven > unpackedFields {
		return reply.Array(idReply(e.ID), reply.Packed(e.Packed()))
	}
	return reply.Array(idReply(e.ID), reply.Bulks(e.Fields()...))
}

// A listing builds a reply that has a row of many items for each element. Such a reply could take many
// times the memory of the data, so the listing stops at [Tx.ReplyMemory].
type listing struct {
	tx *Tx
	reply.Footprint
}

// add appends a row, and reports whether there is room for more.
func (l *listing) add(rows *[]reply.Value, row reply.Value) bool {
	l.tx.Spend(keyspace.StepWork.Times(len(row.Items)))
	*rows = append(*rows, row)
	for _, item := range row.Items {
		if item.Items == nil { // the rows of an inner list were counted as they were added
			l.Add(item)
		}
	}
	l.Items += reply.ItemMemory
	return l.Items <= l.tx.ReplyMemory()
}

// finish returns the whole reply, or an error if a row was left out.
func (l *listing) finish(whole reply.Value) reply.Value {
	if l.Items > l.tx.ReplyMemory() {
		return reply.Err(l.tx.ErrReplyMemory("its reply takes"))
	}
	return whole
}
