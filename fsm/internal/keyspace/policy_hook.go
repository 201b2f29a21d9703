package keyspace

import "iter"

// A PolicyHook learns what expiry policies act on. It must not use the transaction.
type PolicyHook interface {
	// Written reports a write to a key. If fresh, the key is new, or has been overwritten
	// along with its deadline.
	Written(db int, key string, fresh bool)
	// Follows reports whether each expiry in a key is to be recorded. If so, its overdue
	// elements expire before the key is deleted, overwritten or copied. Ahead of a Flush, a
	// Swap or a change of its answer, the caller sees to that with [Tx.ReapSelected].
	Follows(db int, key string) bool
	// Record takes an expiry that it follows, and returns how many bytes it made of it.
	Record(Expiry) (bytes int)
}

// An Expiry is the end of a key or of one element.
type Expiry struct {
	DB       int
	Key      string
	Type     Type
	Deadline Deadline

	// Element is nil if the key itself has expired. Then Value is that of a string, and
	// Elements yields those of a collection, which no longer changes.
	Element  *Element
	Value    string
	Elements iter.Seq[Element]
}

// SetPolicyHook names the transaction's hook. With nil, as at first, it has none.
func (tx *Tx) SetPolicyHook(w PolicyHook) { tx.hook = w }

func (tx *Tx) follows(s slot) bool { return tx.hook != nil && tx.hook.Follows(tx.db, s.name()) }

func (tx *Tx) recordKey(s slot) {
	e := Expiry{DB: tx.db, Key: s.name(), Type: s.kind(), Deadline: s.deadline, Value: s.text()}
	if s.coll() != nil {
		e.Elements = s.coll().elements()
	}
	tx.record(e)
}

func (tx *Tx) recordElement(s slot, name string) {
	element := s.coll().(expiring).element(name)
	tx.record(Expiry{DB: tx.db, Key: s.name(), Type: s.kind(), Deadline: element.Deadline, Element: &element})
}

func (tx *Tx) record(e Expiry) {
	bytes := tx.hook.Record(e)
	tx.recorded += bytes
	tx.spendOnFeed(FeedWork + FeedByteWork.Times(bytes))
}

// sweep expires the elements whose deadlines are before a limit, as Reap would have, and
// returns what is left of the key.
func (tx *Tx) sweep(s slot, limit Deadline) slot {
	for s.exists() && s.schedule().sweep < limit {
		tx.spendOnFeed(SweepWork)
		name, _ := s.coll().(expiring).firstDue()
		tx.expireElement(s, name)
		s = tx.database().keys.Get(s.pos, s.name())
	}
	return s
}

// outgoing is live, for a key whose value is about to go, overdue elements and all.
func (tx *Tx) outgoing(key string) slot {
	s := tx.live(key)
	if s.coll() != nil && tx.follows(s) {
		return tx.sweep(s, At(tx.now))
	}
	return s
}
