package keyspace

import "iter"

// An Observer hears of the changes that no command can tell from its own arguments.
// It must not use the transaction.
type Observer interface {
	// Written reports a write to a key, whenever that breaks the watches on it.
	Written(key string)
	// Flushed reports that a database was emptied.
	Flushed()
	// Created reports a key that did not exist.
	Created(db int, key string, t Type)
	// Dropped reports a stream or a lease that was deleted, moved or overwritten, or that expired.
	Dropped(db int, key string, t Type)
	// Swapped reports that whole databases were given other contents.
	Swapped()
	// Expired reports a key that was deleted because its own deadline had passed.
	Expired(db int, key string)
	// ElementExpired does so for an element. The last one takes its key with it.
	ElementExpired(db int, key string, t Type, name string, last bool)
	// CollectionExpired reports a key that was deleted because all its elements were
	// overdue. Only a use of elements, which is valid during the call, visits them.
	CollectionExpired(db int, key string, t Type, elements iter.Seq[Element])
}

// reportDropped precedes a change that takes a value away from its key.
func (tx *Tx) reportDropped(ent *entry) {
	if kind := ent.kind(); types[kind].awaitedGone {
		tx.observer.Dropped(tx.db, ent.name(), kind)
	}
}

type noObserver struct{}

func (noObserver) Written(string)                                         {}
func (noObserver) Flushed()                                               {}
func (noObserver) Created(int, string, Type)                              {}
func (noObserver) Dropped(int, string, Type)                              {}
func (noObserver) Swapped()                                               {}
func (noObserver) Expired(int, string)                                    {}
func (noObserver) ElementExpired(int, string, Type, string, bool)         {}
func (noObserver) CollectionExpired(int, string, Type, iter.Seq[Element]) {}
