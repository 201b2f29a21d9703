package keyspace

import "strings"

// LookupString is Lookup for a key that must hold a string, or fail with ErrWrongType.
func (tx *Tx) LookupString(key string) (item Item, ok bool, err error) {
	item, ok = tx.Lookup(key)
	if ok && item.Type != TypeString {
		return Item{}, false, ErrWrongType
	}
	return item, ok, nil
}

// SetString makes key a string with deadline d, whatever it held. A deadline that
// has [Tx.Elapsed] deletes the key.
func (tx *Tx) SetString(key, value string, d Deadline) {
	if tx.Elapsed(d) {
		tx.Delete(key)
	} else {
		tx.putString(key, value, d, true)
	}
}

// SetValue makes key a string, whatever it held, and keeps its deadline.
func (tx *Tx) SetValue(key, value string) {
	item, _ := tx.Lookup(key)
	tx.putString(key, value, item.Deadline, false)
}

func (tx *Tx) putString(key, value string, d Deadline, fresh bool) {
	old := tx.liveForRemoval(key)
	tx.spendOnCopy(len(value))
	ent := newString(old.pos, key, value, d)
	if old.exists() {
		tx.written(key, fresh)
		tx.reportIfStream(old)
		tx.update(ent, old.indexed())
	} else {
		tx.create(ent)
	}
}

// appendsInPlace reports whether AppendString can spare itself a copy of the string.
func (tx *Tx) appendsInPlace(ent entry) bool {
	return ent.box != nil && ent.box.gen == tx.ks.gen && ent.box.grow != nil
}

// AppendString adds to the string at key, which must not hold another type, and
// creates it if need be. A run of appends takes time in proportion to what they add.
func (tx *Tx) AppendString(key, suffix string) {
	ent := tx.live(key)
	if !ent.exists() {
		tx.SetString(key, suffix, Never)
		return
	}
	if !tx.appendsInPlace(ent) {
		tx.spendOnCopy(len(ent.text()))
	}
	tx.spendOnCopy(len(suffix))
	tx.touch(key)
	tx.change(ent, func(r *box) {
		if r.grow == nil {
			r.grow = new(strings.Builder)
			r.grow.Grow(len(r.text) + len(suffix))
			r.grow.WriteString(r.text)
		}
		r.grow.WriteString(suffix)
		r.text = r.grow.String()
	})
}
