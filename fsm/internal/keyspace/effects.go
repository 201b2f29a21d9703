package keyspace

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// RecordEffects makes the transaction tell r of each change. With nil, as at first, it tells nobody.
func (tx *Tx) RecordEffects(r effects.Recorder) { tx.effects = r }

// Effects returns the recorder, for the changes that are not to keys.
func (tx *Tx) Effects() effects.Recorder { return tx.effects }

// at names a key of the selected database.
func (tx *Tx) at(key string) effects.Key { return effects.Key{DB: tx.db, Name: key} }

// forReplica returns d as a recorder takes it. Redis refuses 0, and 1 is as long past.
func (d Deadline) forReplica() int64 {
	if d == Never {
		return 0
	}
	return max(d.Millis(), 1)
}

func (c Cursor) forReplica(group string) rdb.Group {
	return rdb.Group{Name: group, Delivered: rdb.ID(c.Delivered), Read: c.Read}
}

// isReplicated reports whether a replica has the key.
func (ent *entry) isReplicated() bool { return ent.exists() && !ent.kind().IsProtected() }

// emitDeadline follows an update of a key's deadline.
func (tx *Tx) emitDeadline(ent *entry, was Deadline) {
	if tx.effects.IsOn() && ent.deadline != was && ent.isReplicated() {
		tx.effects.SetDeadline(tx.at(ent.name()), ent.deadline.forReplica())
	}
}

// emitDrop follows the removal of a field or a member.
func (tx *Tx) emitDrop(key string, t Type, name string) {
	if tx.effects.IsOn() {
		types[t].emitDrop(tx.effects, tx.at(key), name)
	}
}

// emitWhole follows the creation of a key with a whole collection.
func (tx *Tx) emitWhole(key string, c collection, d Deadline) {
	if !tx.effects.IsOn() {
		return
	}
	for e := range c.elements() {
		types[c.kind()].emitAdd(tx.effects, tx.at(key), e)
	}
	if d != Never {
		tx.effects.SetDeadline(tx.at(key), d.forReplica())
	}
}

// emitPending follows the assignment of a pending entry in the group, which has that name.
func (g Group) emitPending(name string, p Pending) {
	s := g.stream
	if p.IsNacked() {
		s.tx.effects.Nack(s.at(), name, rdb.ID(p.ID), p.Deliveries)
	} else {
		s.tx.effects.Deliver(s.at(), name, p.Consumer, rdb.Pending{ID: rdb.ID(p.ID), DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries})
	}
}

// emitFlush precedes the emptying of the selected database, whose staying keys have been set aside. On the replica they wait
// in another database meanwhile.
func (tx *Tx) emitFlush(staying []entry) {
	if !tx.effects.IsOn() || tx.DatabaseSize().Elements == 0 {
		return
	}
	other := oneIf(tx.db == 0)
	parked := tx.park(tx.db, other, staying, tx.spareNames(tx.db, other, staying))
	tx.effects.Flush(tx.db)
	tx.unpark(other, tx.db, parked)
}

// emitSwap precedes the exchange of two databases, whose staying keys have been set aside. On the replica they first change
// sides, so that the exchange brings them back.
func (tx *Tx) emitSwap(a, b int, ofA, ofB []entry) {
	if !tx.effects.IsOn() {
		return
	}
	spareName := tx.spareNames(a, b, slices.Concat(ofA, ofB))
	fromA, fromB := tx.park(a, b, ofA, spareName), tx.park(b, a, ofB, spareName)
	tx.effects.Swap(a, b)
	tx.unpark(a, a, fromA)
	tx.unpark(b, b, fromB)
}

// A parkedKey has another name on the replica, within one transaction.
type parkedKey struct{ name, alias string }

// park moves keys to another database on the replica, under spare names.
func (tx *Tx) park(from, to int, keys []entry, spareName func() string) (parked []parkedKey) {
	for _, ent := range keys {
		if ent.isReplicated() {
			p := parkedKey{ent.name(), spareName()}
			tx.effects.Rename(from, p.name, p.alias)
			tx.effects.Move(from, p.alias, to)
			parked = append(parked, p)
		}
	}
	return parked
}

// unpark takes parked keys from the database that has them now, and gives them back their names.
func (tx *Tx) unpark(from, to int, parked []parkedKey) {
	for _, p := range parked {
		if from != to {
			tx.effects.Move(from, p.alias, to)
		}
		tx.effects.Rename(to, p.alias, p.name)
	}
}

// spareNames returns a source of names that no key has, in two databases or among those set aside.
func (tx *Tx) spareNames(a, b int, aside []entry) func() string {
	taken, serial := map[string]bool{}, 0
	for _, ent := range aside {
		taken[ent.name()] = true
	}
	return func() string {
		for {
			serial++
			name := fmt.Sprintf("tenure:parked:%d:%d", tx.now, serial)
			inA, inB := tx.ks.dbs[a].keys.Get(name), tx.ks.dbs[b].keys.Get(name)
			if !taken[name] && !inA.exists() && !inB.exists() {
				return name
			}
		}
	}
}
