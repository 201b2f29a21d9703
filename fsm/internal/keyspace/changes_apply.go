package keyspace

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

var (
	errKeyRefused = errors.New("it does not belong here")
	errKeyMissing = errors.New("it is missing, or of another type")
)

// ApplyChanges applies a batch of [Keyspace.EncodeChanges] to database 0. Nothing is overdue to it, and no observer,
// hook, replica or watch hears of it. A key that accept refuses is an error. The keys count as last used at now.
// After an error the keyspace is of no use.
func (ks *Keyspace) ApplyChanges(batch string, now int64, accept func(key string) bool) error {
	for r := wire.NewReader(batch); r.More(); {
		change, key := readChange(r)
		if r.Err() != nil {
			return r.Err()
		}
		if !accept(key.name) {
			return inKey(key.name, errKeyRefused)
		}
		ks.applyChange(change, key, r, eviction.UsedAt(now))
		if r.Err() != nil {
			return inKey(key.name, r.Err())
		}
	}
	return nil
}

// readChange reads the start of a record. That of a deletion has only the key's name.
func readChange(r *wire.Reader) (keyChange, keyHeader) {
	change := keyChange(r.Byte())
	if change == deleteKey {
		return change, keyHeader{name: r.Text()}
	}
	key := readKey(r)
	if change != createKey && change != editKey || key.db != 0 {
		r.Fail(fmt.Errorf("there is no change %d to database %d", change, key.db))
	}
	return change, key
}

// applyChange reads the rest of a record. Like the functions below, it leaves any error in r.
func (ks *Keyspace) applyChange(change keyChange, key keyHeader, r *wire.Reader, use eviction.Use) {
	db := ks.dbs[0]
	old, was := db.keys.Get(key.name), notIndexed
	if old.exists() {
		was = old.indexed()
	}
	ent := entry{spot: old.spot, key: key.name, found: true}
	switch {
	case change != createKey && !old.exists(), change == editKey && old.kind() != key.kind:
		r.Fail(errKeyMissing)
		return
	case change == deleteKey:
		db.remove(&old, was)
		return
	case change == editKey:
		ent = old
	}
	if key.kind == TypeString {
		applyPatches(&ent, r)
	} else {
		ks.applyElementEdits(&ent, key.kind, r)
	}
	if r.Err() != nil {
		return
	}
	ent.setTimers(key.timers)
	ent.use = use
	db.put(&ent, was)
	if old.exists() {
		db.keys.slotOf(key.name).setUse(use)
	}
}

// readEditKind gives endOfEdits after an error.
func readEditKind(r *wire.Reader) editKind { return editKind(r.Byte()) }

func errNoSuchEdit(edit editKind, kind Type) error {
	return fmt.Errorf("a %s has no edit of kind %d", kind, edit)
}

func applyPatches(ent *entry, r *wire.Reader) {
	text := ent.text()
	for edit := readEditKind(r); edit != endOfEdits; edit = readEditKind(r) {
		offset, patch := r.Size(text.Len()), r.Text()
		switch {
		case edit != patchString:
			r.Fail(errNoSuchEdit(edit, TypeString))
		case text.Len() > 0:
			text = text.Patch(offset, patch)
		case len(patch) > maxShort:
			text = chunked.Of(wire.Clone(patch))
		default:
			text = chunked.Of(patch) // a patch to it, or the table, makes the copy
		}
	}
	if text.Len() > maxShort {
		ent.short, ent.box = "", newStringBox(text)
	} else {
		ent.short, ent.box = text.String(), nil
	}
}

// applyElementEdits gives the entry a box that the keyspace may change, and edits the collection in it.
func (ks *Keyspace) applyElementEdits(ent *entry, kind Type, r *wire.Reader) {
	f, empty := readForm(kind, r)
	switch {
	case empty == nil:
		r.Fail(fmt.Errorf("unknown type %d", kind))
		return
	case ent.box == nil:
		ent.box = &box{gen: ks.gen, coll: empty}
	case ent.box.gen != ks.gen:
		ent.box = &box{gen: ks.gen, coll: ent.box.coll.clone()}
	}
	for edit := readEditKind(r); edit != endOfEdits; edit = readEditKind(r) {
		ent.box.coll = applyElementEdit(ent.box.coll, f, edit, r)
	}
	if ent.box.coll.len() == 0 {
		r.Fail(errors.New("it is left empty"))
	}
}

// applyElementEdit returns the storage to use from then on.
func applyElementEdit(c collection, f form, edit editKind, r *wire.Reader) collection {
	list, _ := c.(*listRope)
	stream, _ := c.(*streamLog)
	var err error
	switch {
	case edit == addElement:
		return loadNew(c, f, r)
	case edit == replaceElement:
		c, err = replaceNamed(c, f, r)
	case edit == dropElement:
		err = dropNamed(c, r.Text())
	case list != nil && (edit == insertIntoList || edit == cutFromList):
		list.applyEdit(edit, r)
	case stream != nil && edit == putIntoStream:
		stream.loadRecord(r, anywhere)
	case stream != nil && edit == dropFromStream:
		err = stream.dropRecord(r)
	default:
		err = errNoSuchEdit(edit, c.kind())
	}
	if err != nil {
		r.Fail(err)
	}
	return c
}

// loadNew adds an element that c does not have.
func loadNew(c collection, f form, r *wire.Reader) collection {
	before := c.len()
	c = f.load(c, r)
	if c.len() != before+1 {
		r.Fail(errors.New("an element occurs twice"))
	}
	return c
}
