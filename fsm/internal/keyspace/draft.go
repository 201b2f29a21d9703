package keyspace

import (
	"fmt"
	"strings"
)

// A Draft is a collection that is being built from untrusted parts, outside the keyspace. Its methods refuse
// whatever would break the rules of its type, and it is then of no further use. Nothing changes until [Tx.PutDraft].
type Draft struct {
	tx   *Tx
	coll collection
}

// NewDraft begins a hash, a list, a set or a sorted set.
func (tx *Tx) NewDraft(t Type) *Draft { return &Draft{tx, newCollection(t, false)} }

// Len counts the elements, as [Size] does.
func (d *Draft) Len() int { return d.coll.len() }

// Text counts the bytes of the elements.
func (d *Draft) Text() int { return d.coll.text() }

// Bytes is about what the collection will add to [Keyspace.Bytes].
func (d *Draft) Bytes() int { return d.Text() + elementOverhead*d.Len() }

// Add copies an element to the end of a list, or into another collection that lacks it. Only a field may have a
// deadline, which may have passed.
func (d *Draft) Add(e Element) error {
	d.tx.spendOnCopy(len(e.Name) + len(e.Value))
	d.tx.Spend(EditWork)
	before := d.Len()
	switch c := d.coll.(type) {
	case *listRope:
		c.add(c.len(), e.Name)
	case fields:
		d.coll = c.put(Field{e.Name, e.Value, e.Deadline})
	case members:
		if !c.has(e.Name) {
			d.coll = c.add(e.Name)
		}
	case ranking:
		d.coll = c.put(Scored{strings.Clone(e.Name), unsignedZero(e.Score)})
	}
	if d.Len() == before {
		return fmt.Errorf("%.64q is repeated", e.Name)
	}
	return nil
}

// DropOverdue takes out the fields whose deadlines have passed. They never existed here, so nobody hears of them.
func (d *Draft) DropOverdue() {
	for c, ok := d.coll.(fields); ok && c.len() > 0; {
		if first, _ := c.deadlines(); !first.Passed(d.tx.expiryTime) {
			return
		}
		d.tx.Spend(EditWork)
		name, _ := c.firstDue()
		c.drop(name)
	}
}

// PutDraft makes a draft, which is not empty, the value of a key that does not exist. The deadline has not [Tx.Elapsed].
func (tx *Tx) PutDraft(key string, d *Draft, deadline Deadline) {
	tx.putDraft(key, d, deadline)
	tx.emitWhole(key, d.coll, deadline)
}

func (tx *Tx) putDraft(key string, d *Draft, deadline Deadline) {
	tx.create(new(newBoxed(tx.live(key).spot, key, &box{gen: tx.ks.gen, coll: d.coll}, deadline)))
}
