package command

import (
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// These helpers keep the work of the algebra of sets and sorted sets in proportion to its inputs.
//
// Each switch from one collection to another looks up a key, which may be megabytes long. So an
// operation asks each collection about many members in a row.

// memberCost is the work of looking up a member, counted in short members.
func memberCost(name string) int { return 1 + len(name)/256 }

// filterInBatches yields the elements that filter keeps. It passes them to filter in batches that
// double in length. So there are few batches, and yet a caller that stops early has wasted little.
func filterInBatches[T any](elements iter.Seq[T], filter func(batch []T) (kept []T), yield func(T) bool) {
	var batch struct { // in one allocation
		room     [8]T
		elements []T
		full     int
	}
	batch.elements, batch.full = batch.room[:0], 1
	flush := func() bool {
		for _, element := range filter(batch.elements) {
			if !yield(element) {
				return false
			}
		}
		return true
	}
	elements(func(element T) bool {
		batch.elements = append(batch.elements, element)
		if len(batch.elements) < batch.full {
			return true
		}
		more := flush()
		batch.elements, batch.full = batch.elements[:0], 2*batch.full
		return more
	})
	if len(batch.elements) > 0 {
		flush()
	}
}

// A memberSource is the members of a set or a sorted set.
type memberSource interface {
	Len() int
	Has(member string) bool
	All() iter.Seq[string]
}

// subtract removes from left the elements that are members of any of the others, and keeps the order.
// It either lists each of the others or looks up the elements in it, whichever is less work.
func subtract[T any, S memberSource](tx *Tx, left []T, member func(T) string, others []S) []T {
	probing := 0
	for _, element := range left {
		probing += memberCost(member(element))
	}
	excluded := map[string]bool{}
	for _, s := range others {
		if s.Len() >= probing {
			left = slices.DeleteFunc(left, func(element T) bool { return s.Has(member(element)) })
			continue
		}
		tx.Spend(keyspace.SeekWork.Times(s.Len()))
		for name := range s.All() {
			excluded[name] = true
		}
	}
	return slices.DeleteFunc(left, func(element T) bool { return excluded[member(element)] })
}
