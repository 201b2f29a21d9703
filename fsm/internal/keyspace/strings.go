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
		tx.effects.SetString(tx.at(key), value, d.forReplica())
	}
}

// SetValue makes key a string, whatever it held, and keeps its deadline.
func (tx *Tx) SetValue(key, value string) {
	item, _ := tx.Lookup(key)
	tx.putString(key, value, item.Deadline, false)
	tx.effects.SetString(tx.at(key), value, item.Deadline.forReplica())
}

// Revise is SetValue for a string that is mostly as it was, so that a replica is sent only the difference. The first
// bytes, as many as header, are sent in any case.
func (tx *Tx) Revise(key, value string, header int) {
	old, _ := tx.Lookup(key)
	tx.putString(key, value, old.Deadline, false)
	switch {
	case !tx.effects.IsOn():
	case old.Type == TypeString && old.Value.Len() <= len(value):
		tx.effects.ReviseString(tx.at(key), old.Value.String(), value, header)
	default:
		tx.effects.SetString(tx.at(key), value, old.Deadline.forReplica())
	}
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
