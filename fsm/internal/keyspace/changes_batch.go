package keyspace

import "github.com/tenuredb/tenure/fsm/internal/wire"

// A batch goes through the target's log as one command, so it must be quick to apply. These are its bounds,
// which only an edit that is alone in its batch may exceed.
const maxChangeBytes, maxChangeEdits = 128 << 10, 2000

// A batch is a series of records, each about one key. A keyChange begins a record.
type keyChange byte

const (
	deleteKey keyChange = iota + 1
	createKey           // edits an empty value, which takes the place of any other
	editKey             // edits the value that the key has
)

// An editKind begins each edit of a record.
type editKind byte

const (
	endOfEdits editKind = iota
	patchString
	addElement
	replaceElement
	dropElement
	insertIntoList
	cutFromList
	putIntoStream
	dropFromStream
)

// A changeWriter packs records into batches. If a batch fills up in the middle of a key, the next one goes on
// with another record for that key.
type changeWriter struct {
	yield   func(batch string) bool
	stopped bool // yield has returned false

	batch           []byte
	edits, maxEdits int // in the batch

	head   []byte // of the current key's next record
	weight int    // what each of its edits counts for
	isOpen bool   // the batch ends in a record that has yet to get its endOfEdits

	buf, element []byte // empty; the next edit and the next element are built on them
}

func (w *changeWriter) writeDeletion(name string) {
	w.head = wire.AppendString(append(w.head[:0], byte(deleteKey)), name)
	w.makeRoom(len(w.head), 1)
	w.batch = append(w.batch, w.head...)
}

// beginKey precedes the edits of a key. Unless one follows, nothing is written.
func (w *changeWriter) beginKey(change keyChange, ent *entry) {
	w.head = appendKey(append(w.head[:0], byte(change)), 0, *ent)
	w.weight = 1
	if c := ent.coll(); c != nil {
		w.head = append(w.head, byte(formOf(c)))
		w.weight += oneIf(countTimed(c) > 0 || c.kind() == TypeStream) // an edit of those changes up to four trees
	}
}

// edit returns the start of an edit, to complete and pass to add.
func (w *changeWriter) edit(kind editKind) []byte { return append(w.buf, byte(kind)) }

// add writes an edit of the current key. A batch may end after any edit, so each must leave a valid value.
func (w *changeWriter) add(edit []byte) {
	w.makeRoom(len(edit)+oneIf(!w.isOpen)*len(w.head), w.weight)
	if !w.isOpen {
		w.batch, w.isOpen = append(w.batch, w.head...), true
		w.head[0] = byte(editKey)
	}
	w.batch, w.buf = append(w.batch, edit...), edit[:0]
}

func (w *changeWriter) endKey() {
	if w.isOpen {
		w.batch, w.isOpen = append(w.batch, byte(endOfEdits)), false
	}
}

// makeRoom counts an edit of that size, in a new batch if need be. A huge name gets larger batches, or it
// would be repeated for each element.
func (w *changeWriter) makeRoom(size, weight int) {
	if w.edits+weight > w.maxEdits || len(w.batch)+size >= max(maxChangeBytes, 2*len(w.head)) {
		w.flush()
	}
	w.edits += weight
}

func (w *changeWriter) flush() {
	w.endKey()
	if len(w.batch) > 0 && !w.stopped {
		w.stopped = !w.yield(string(w.batch))
	}
	w.batch, w.edits = w.batch[:0], 0
}
