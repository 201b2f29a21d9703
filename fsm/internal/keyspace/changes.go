package keyspace

import (
	"bytes"
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// The keys of moving slots travel to another shard in rounds: first all of them, and then what has changed since
// the round before. The records are described in docs/storage.md.

// EncodeChanges yields batches that turn database 0 of since into database 0 of ks. Both are forks that nobody
// changes, and both can be used again. It skips what they share, so it is quick if since is a recent fork of the
// same keyspace. Any other will do, such as an empty one.
func (ks *Keyspace) EncodeChanges(since *Keyspace) iter.Seq[string] {
	return ks.encodeChanges(since, maxChangeEdits)
}

func (ks *Keyspace) encodeChanges(since *Keyspace, editsPerBatch int) iter.Seq[string] {
	return func(yield func(string) bool) {
		w := &changeWriter{yield: yield, maxEdits: editsPerBatch}
		for was, is := range changedEntries(&since.dbs[0].keys, &ks.dbs[0].keys) {
			if is.exists() {
				w.writeKey(&was, &is)
			} else {
				w.writeDeletion(was.name())
			}
			if w.stopped {
				return
			}
		}
		w.flush()
	}
}

// writeKey writes what turns a key that was, if it existed, into the key that is.
func (w *changeWriter) writeKey(was, is *entry) {
	if isEditable(was, is) {
		w.beginKey(editKey, is)
		if was.timers() != is.timers() {
			w.add(nil) // the head of a record has them
		}
		w.writeEdits(was, is)
	} else {
		w.beginKey(createKey, is)
		w.writeWhole(is)
	}
	w.endKey()
}

// isEditable reports whether to send the edits that lead from one value to the other, and not all of the second.
func isEditable(was, is *entry) bool {
	switch {
	case was.box == nil || is.box == nil || was.kind() != is.kind():
		return false
	case was.box == is.box:
		return true
	case is.kind() == TypeString:
		return was.text().Len() <= is.text().Len()
	case is.coll().len() < was.coll().len()/2: // there is more to drop than to send
		return false
	case is.kind() == TypeHash:
		return isHashEditable(was.coll().(fields), is.coll().(fields))
	case is.kind() == TypeList:
		return true
	case is.kind() == TypeStream: // no edit takes away the settings of receipts
		return was.coll().(*streamLog).receipts == nil || is.coll().(*streamLog).receipts != nil
	}
	return was.coll().large() && is.coll().large()
}

func (w *changeWriter) writeWhole(is *entry) {
	if c := is.coll(); c != nil {
		c.encode(w.element, func(element []byte) bool {
			w.element = element[:0]
			w.add(append(w.edit(addElement), element...))
			return !w.stopped
		})
		return
	}
	// Most strings fit in the first patch, and so are stored in one piece.
	text := is.text()
	if text.Len() <= maxChangeBytes/2 {
		w.add(text.Encode(wire.AppendSize(w.edit(patchString), 0)))
		return
	}
	w.writePatches(chunked.String{}, text)
}

func (w *changeWriter) writeEdits(was, is *entry) {
	if was.box == is.box {
		return
	}
	switch c := is.coll().(type) {
	case nil:
		w.writePatches(was.text(), is.text())
	case *listRope:
		w.writeListEdits(was.coll().(*listRope), c)
	case *streamLog:
		w.writeStreamEdits(was.coll().(*streamLog), c)
	case *largeHash:
		w.writeNamedEdits(formOf(c), c.kind(), changedFields(was.coll().(*largeHash), c))
	case fields:
		w.writeOrderedEdits(was.coll().(fields), c)
	case memberStore:
		w.writeNamedEdits(formOf(c), c.kind(), changedMembers(was.coll().(memberStore), c))
	}
}

func (w *changeWriter) writePatches(was, is chunked.String) {
	for offset, patch := range is.PatchesSince(was) {
		w.add(wire.AppendString(wire.AppendSize(w.edit(patchString), offset), patch))
		if w.stopped {
			return
		}
	}
}

// changedEntries yields the entries that differ between two tables, as they were and as they are. One of
// the two may not exist. Entries with different boxes count as different.
func changedEntries(was, is *table) iter.Seq2[entry, entry] {
	return func(yield func(entry, entry) bool) {
		for a, b := range pairUp(unsharedLeaves(&was.root, &is.root), place.compare) {
			if !a.holdsSame(b) && !yield(a.entryIfAny(), b.entryIfAny()) {
				return
			}
		}
	}
}

func (p place) entryIfAny() entry {
	if p.page == nil {
		return entry{}
	}
	return p.entry()
}

// compare orders places as a table does. It copies nothing if they have the same name.
func (p place) compare(q place) int {
	s, t := p.slot(), q.slot()
	switch {
	case s.pos < t.pos:
		return -1
	case s.pos > t.pos:
		return 1
	case s.isOutside() || t.isOutside():
		return p.page.compareName(p.i, q.name())
	}
	return bytes.Compare(p.page.packed(s)[:s.nameLen], q.page.packed(t)[:t.nameLen])
}

// holdsSame reports whether both places exist, and have equal entries.
func (p place) holdsSame(q place) bool {
	if p.page == nil || q.page == nil {
		return false
	}
	s, t := p.slot(), q.slot()
	switch {
	case s.end != t.end || s.timersLen() != t.timersLen() || s.isOutside() != t.isOutside():
		return false
	case s.isOutside():
		return p.page.outside[s.offset()] == q.page.outside[t.offset()]
	}
	return bytes.Equal(p.page.packed(s), q.page.packed(t))
}
