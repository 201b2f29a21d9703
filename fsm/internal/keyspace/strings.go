package keyspace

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
	ent := newString(old.spot, key, value, d)
	if old.exists() {
		tx.written(key, fresh)
		if fresh {
			tx.reportTimers(&old)
		} else {
			ent.packedTimers = old.packedTimers
		}
		tx.reportDropped(&old)
		tx.update(&ent, old.indexed())
	} else {
		tx.create(&ent)
	}
}
