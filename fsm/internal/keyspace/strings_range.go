package keyspace

import (
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/reply"
)

// StringRange returns the bytes of text from start up to end, as a bulk string. A short part is a
// copy, as it would otherwise keep the whole string in memory.
func (tx *Tx) StringRange(text chunked.String, start, end int) reply.Value {
	if end-start >= text.Len()/2 {
		return text.Slice(start, end)
	}
	tx.spendOnCopy(end - start)
	return reply.Bulk(text.Copy(start, end))
}

// PatchString writes patch into the string at key, which must not hold another type. It creates
// the string if need be, and fills it with zeros up to offset. Its work is in proportion to the patch.
func (tx *Tx) PatchString(key string, offset int, patch string) {
	old := tx.live(key)
	text := old.text()
	if offset == 0 && len(patch) >= text.Len() {
		tx.SetValue(key, patch)
		return
	}
	if max(text.Len(), offset+len(patch)) <= maxShort {
		item, _ := tx.Lookup(key)
		tx.putString(key, text.Patch(offset, patch).String(), item.Deadline, false)
	} else {
		tx.patchLong(old, key, offset, patch)
	}
	tx.effects.PatchString(tx.at(key), offset, patch)
}

func (tx *Tx) patchLong(old entry, key string, offset int, patch string) {
	text := old.text()
	tx.spendOnCopy(text.PatchBytes(offset, len(patch)))
	ent := newBoxed(old.spot, key, newStringBox(text.Patch(offset, patch)), Never)
	if !old.exists() {
		tx.create(&ent)
		return
	}
	ent.deadline, ent.packedTimers = old.deadline, old.packedTimers
	tx.touch(key)
	tx.update(&ent, old.indexed())
}
