package keyspace

import (
	"unsafe" //nolint:depguard // to store a draft without a copy; no address decides anything

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A reply, a snapshot or another key may share a string, so a write within the string makes a copy.
// Nothing shares that copy until its key is looked up again. Until then the copy is the transaction's
// draft, and further writes change it in place. Reading its length or a short part of it leaves it a
// draft.

// A draft is the text of a box, as bytes that may still change.
type draft struct {
	box   *box
	bytes []byte
}

// peekString is live for a key that must hold a string or nothing. It keeps the draft, so
// the text must not leave this package.
func (tx *Tx) peekString(key string) (ent entry, text string, err error) {
	kept := tx.draft
	ent = tx.live(key)
	tx.draft = kept
	switch {
	case !ent.exists():
		return ent, "", nil
	case ent.coll() != nil:
		return ent, "", ErrWrongType
	}
	return ent, ent.text(), nil
}

// StringLen returns the length of the string at key, or 0 if there is none.
func (tx *Tx) StringLen(key string) (int, error) {
	_, text, err := tx.peekString(key)
	return len(text), err
}

// StringRange returns the bytes from start up to end, which must lie within the string at key.
// A short part is a copy, as it would otherwise keep the whole string in memory.
func (tx *Tx) StringRange(key string, start, end int) string {
	_, text, _ := tx.peekString(key)
	if end-start >= len(text)/2 {
		tx.draft = draft{}
		return text[start:end]
	}
	tx.spendOnCopy(end - start)
	return wire.Clone(text[start:end])
}

// PatchString writes patch into the string at key, which must not hold another type. It creates
// the string if need be, and fills it with zeros up to offset.
func (tx *Tx) PatchString(key string, offset int, patch string) {
	ent, old, _ := tx.peekString(key)
	size := max(len(old), offset+len(patch))
	switch {
	case offset >= len(old) && size <= max(2*len(old), maxShort):
		// A string that is filled from left to right need not be copied each time.
		tx.spendOnCopy(size - len(old))
		tx.AppendString(key, string(make([]byte, offset-len(old)))+patch)
	case size <= maxShort:
		tx.SetValue(key, old[:offset]+patch+old[min(offset+len(patch), len(old)):])
	case ent.box != nil && ent.box == tx.draft.box && size == len(old):
		tx.beginEdit()
		tx.Spend(CopyWork(len(patch)))
		tx.touch(key)
		wire.Copy(tx.draft.bytes[offset:], patch)
	default:
		tx.spendOnCopy(size)
		bytes := make([]byte, size)
		wire.Copy(bytes, old)
		wire.Copy(bytes[offset:], patch)
		tx.storeDraft(key, ent, bytes)
	}
}

// storeDraft makes bytes the string at key, whose entry was old.
func (tx *Tx) storeDraft(key string, old entry, bytes []byte) {
	ent := entry{old.pos, Never, newPair(key, ""), &box{text: unsafe.String(unsafe.SliceData(bytes), len(bytes))}}
	if old.exists() {
		ent.deadline = old.deadline
		tx.touch(key)
		tx.update(ent, old.indexed())
	} else {
		tx.create(ent)
	}
	tx.draft = draft{ent.box, bytes}
}
