package command

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// What keeps the memory of replies bounded. A reply takes a reply.Value for each item. It shares
// its text with the keyspace, so that costs nothing unless a later write replaces it.
//
// One command's items are a few for each element or argument, and so are bounded by the data. A
// transaction or an entry can repeat a command any number of times.

// leastReplyMemory is what replies may take, however little data there is.
const leastReplyMemory = 256 << 20

// replyMemory is the most that the replies of a transaction may take, or those of an entry.
func (tx *Tx) replyMemory() int { return max(leastReplyMemory, 4*tx.Bytes()) }

// heldReplies measures the replies that are kept while later commands run.
type heldReplies struct {
	reply.Footprint
	copiedBefore int
}

// fit reports whether the replies are within the limit. They can have kept no more text from
// being freed than has been copied meanwhile, besides what the keyspace had at first.
func (h *heldReplies) fit(tx *Tx) bool {
	memory := h.Items + min(h.Text, tx.Meter.Copied-h.copiedBefore)
	return memory <= leastReplyMemory || memory <= tx.replyMemory()
}

// Keep returns what to hold of a reply until the entry is done. A leader gives an entry too
// little work to pass the limit, but those before versions.Bounds did not.
func (tx *Tx) Keep(value reply.Value) reply.Value {
	const small = 64 << 10
	fitted, before := tx.kept.fit(tx), tx.kept
	tx.kept.Add(value)
	if !fitted && tx.kept.Items+tx.kept.Text > before.Items+before.Text+small {
		tx.kept = before
		return reply.Err(tx.errReplyMemory("its reply and those batched with it take"))
	}
	return value
}

func (tx *Tx) errReplyMemory(what string) error {
	return fmt.Errorf("ERR the command ran, but %s more memory than the limit of %d MiB", what, tx.replyMemory()>>20)
}

// newItems returns room for n items of a reply. It counts the work first, so that a call which
// is stopped has not allocated them.
func (tx *Tx) newItems(n int) []reply.Value {
	tx.Spend(keyspace.StepWork.Times(n))
	return make([]reply.Value, 0, n)
}

// unpackedFields is how many fields and values of streams a Tx gives as items of their own.
// Each takes a byte or two in a stream, so past that they stay packed.
const unpackedFields = 1 << 16

// entryReply is a stream's entry.
func (tx *Tx) entryReply(e keyspace.StreamEntry) reply.Value {
	count := e.Count()
	tx.Spend(keyspace.StepWork.Times(count))
	tx.fieldsGiven += count
	if tx.fieldsGiven > unpackedFields {
		return reply.Array(idReply(e.ID), reply.Packed(e.Packed()))
	}
	return reply.Array(idReply(e.ID), reply.Bulks(e.Fields()...))
}

// A listing builds a reply with a row of many items for each element, which could take many
// times the memory of the data.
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
	return l.Items <= l.tx.replyMemory()
}

// finish returns the whole reply, or an error if a row was left out.
func (l *listing) finish(whole reply.Value) reply.Value {
	if l.Items > l.tx.replyMemory() {
		return reply.Err(l.tx.errReplyMemory("its reply takes"))
	}
	return whole
}
