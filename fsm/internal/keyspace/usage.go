package keyspace

import (
	"math"
	"math/bits"
)

// These are the bytes that a key, a collection and an element count for beyond their text: about what
// they take in their trees. Whether a command is refused for memory depends on them, so they are part
// of the format, and must not change with the storage.
const keyOverhead, collectionOverhead, elementOverhead = 96, 96, 48

// deadlineOverhead is what a member counts for in addition, if it has a deadline.
const deadlineOverhead = 96

// pairSize is the bytes that a name and a value count for: their own, and those of the name's length as a varint.
func pairSize(name, value string) int { return lengthSize(len(name)) + len(name) + len(value) }

func lengthSize(length int) int { return (bits.Len(uint(length|1)) + 6) / 7 }

// size is the bytes that a key counts for, overdue elements included.
func (ent *entry) size() int {
	own := keyOverhead + pairSize(ent.key, ent.short) + len(ent.packedTimers)
	if c := ent.coll(); c != nil {
		return own + collectionOverhead + c.text() + elementOverhead*c.len() + deadlineOverhead*countTimed(c)
	}
	if ent.box != nil {
		return own + ent.box.text.Len()
	}
	return own
}

// Bytes adds up what all the keys count for, overdue or not, and staged ones too.
func (ks *Keyspace) Bytes() (total int) {
	for _, db := range ks.dbs {
		total += db.bytes
	}
	_, moving := ks.CountMoving()
	return total + moving
}

// Bytes is [Keyspace.Bytes].
func (tx *Tx) Bytes() int { return tx.ks.Bytes() }

// Usage describes how a key is stored.
type Usage struct {
	Item
	// Encoding is what OBJECT ENCODING calls a collection. It is empty for a string.
	Encoding string
	// Bytes is its share of [Keyspace.Bytes].
	Bytes int
}

// Usage describes a key.
func (tx *Tx) Usage(key string) (Usage, bool) {
	ent := tx.live(key)
	if !ent.exists() {
		return Usage{}, false
	}
	large := ent.coll() != nil && ent.coll().large()
	return Usage{Item: ent.item(), Encoding: ent.kind().encoding(large), Bytes: ent.size()}, true
}

// A Size is what the work of a command on a key can grow with. It includes what is overdue.
type Size struct {
	// Elements of a stream are its entries, groups, consumers, pending entries and receipts.
	Elements int
	// Bytes is the text of the elements, or of a string.
	Bytes int
	// Widest is at least the fields and values of any one entry of a stream.
	Widest int
	// Groups counts the consumer groups of a stream.
	Groups int
	// Overdue counts the elements that await deletion, and Expired is set if the whole key does.
	Overdue int
	Expired bool
}

// Size measures a key in logarithmic time. It changes nothing.
func (tx *Tx) Size(key string) Size {
	ent := tx.stored(key)
	if !ent.exists() {
		return Size{}
	}
	size := Size{Expired: ent.end().Passed(tx.expiryTime)}
	c := ent.coll()
	if c == nil {
		size.Bytes = ent.text().Len()
		return size
	}
	size.Elements, size.Bytes = c.len(), c.text()
	if timed, ok := c.(expiring); ok {
		size.Overdue = timed.countGone(tx)
	}
	if stream, ok := c.(*streamLog); ok {
		size.Widest, size.Groups = stream.widest, stream.groups.len()
	}
	return size
}

// DatabaseSize measures the selected database, with its keys as the elements.
func (tx *Tx) DatabaseSize() Size {
	sum, keys := tx.ks.totalsOf(tx.db)
	return Size{Elements: keys, Bytes: sum.bytes}
}

// HasOverdue reports whether anything awaits deletion, in any database.
func (tx *Tx) HasOverdue() bool { return tx.ks.NextDeadline().Passed(tx.expiryTime) }

// CountOutliving counts the elements of a key whose own deadlines are later than the key's.
func (tx *Tx) CountOutliving(key string) int {
	ent := tx.live(key)
	elements, ok := ent.coll().(expiring)
	if !ok || ent.deadline == Never {
		return 0
	}
	dueBefore := func(ms int64) int { return elements.countGone(tx.ks.Read(ms, ms)) }
	return dueBefore(math.MaxInt64) - dueBefore(min(ent.deadline.Millis(), math.MaxInt64-1)+1)
}
