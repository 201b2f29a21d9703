package keyspace

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

// A PolicyHook is told of the writes and expiries that expiry policies act on. It must not use the
// transaction.
type PolicyHook interface {
	// Written reports a write to a key. If fresh, the key is new, or has been overwritten
	// along with its deadline.
	Written(db int, key string, fresh bool)
	// TimersDropped follows Written, if the write drops the key's [Timers].
	TimersDropped(db int, key string, was Timers)
	// Follows reports whether each expiry in a key is to be recorded. If so, the key's overdue
	// elements expire before the key is deleted, overwritten or copied. Flush and Swap do not see to
	// that, so their caller must call [Tx.DeleteOverdueInDB] first. So must whoever changes the answer of
	// Follows.
	Follows(db int, key string) bool
	// Record takes an expiry in a key that the hook follows, and returns the size of the record.
	Record(Expiry) (bytes int)
}

// An Expiry is the end of a key or of one element.
type Expiry struct {
	DB       int
	Key      string
	Type     Type
	Deadline Deadline

	// Element is nil if the key itself has expired. Value is then the text of a string, and Elements
	// yields the elements of a collection.
	Element  *Element
	Value    chunked.String
	Elements iter.Seq[Element]
}

// SetPolicyHook installs the transaction's hook. With nil, as at first, it has none.
func (tx *Tx) SetPolicyHook(w PolicyHook) { tx.hook = w }

func (tx *Tx) follows(ent entry) bool { return tx.hook != nil && tx.hook.Follows(tx.db, ent.name()) }

func (tx *Tx) recordKey(ent entry) {
	e := Expiry{DB: tx.db, Key: ent.name(), Type: ent.kind(), Deadline: ent.deadline, Value: ent.text()}
	if ent.coll() != nil {
		e.Elements = ent.coll().elements()
	}
	tx.record(e)
}

func (tx *Tx) recordElement(ent entry, name string) {
	element := ent.coll().(expiring).element(name)
	tx.record(Expiry{DB: tx.db, Key: ent.name(), Type: ent.kind(), Deadline: element.Deadline, Element: &element})
}

func (tx *Tx) record(e Expiry) {
	bytes := tx.hook.Record(e)
	tx.recorded += bytes
	tx.spendOnFeed(FeedWork + FeedByteWork.Times(bytes))
}

// expireElements expires the elements whose deadlines are before a limit, as DeleteOverdue would have, and
// returns what is left of the key.
func (tx *Tx) expireElements(ent entry, limit Deadline) entry {
	for ent.exists() && ent.dues()[byFirstElement] < limit {
		tx.spendOnFeed(ExpireWork)
		name, _ := ent.coll().(expiring).firstDue()
		tx.expireElement(ent, name)
		ent = tx.partWith(ent.name()).keys.Get(ent.name())
	}
	return ent
}

// liveForRemoval is live for a key whose value is about to be deleted, overwritten or copied. If the
// hook follows the key, its overdue elements expire first.
func (tx *Tx) liveForRemoval(key string) entry {
	ent := tx.live(key)
	if ent.coll() != nil && tx.follows(ent) {
		return tx.expireElements(ent, At(tx.expiryTime))
	}
	return ent
}
