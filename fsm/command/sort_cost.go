package command

import (
	"math/bits"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

const (
	compareWork   = 3 * keyspace.SkipWork // to compare two items, and perhaps swap them
	parseByteWork = Work(4)               // for each byte of a number
)

// comparingWork is the work of one step of sorting by text.
func comparingWork(a, b string) Work { return compareWork + keyspace.ReadWork(min(len(a), len(b))) }

// sortingWork is the most work that it takes to sort the elements of a key.
func sortingWork(key *KeyState) Work {
	const perLevel = 4 // the comparisons of an element at worst, when quicksort gives way to heapsort
	return (compareWork.Times(key.Elements) + keyspace.ReadWork(key.Bytes)).Times(perLevel * bits.Len(uint(key.Elements)))
}

// bySorting is for SORT, whose patterns may read any key, any number of times.
var bySorting = &Cost{choose: func(args Args) *Cost {
	q, err := parseSort(args[1:], true, func() bool { return true })
	if err != nil {
		return byArgs
	}
	if q.by != nil || q.get != nil {
		return &Cost{OnDatabase: true, Resizes: q.stores}
	}
	return &Cost{Resizes: q.stores, OnKey: func(_ Args, key *KeyState) Work {
		return 2*sortingWork(key) + combining(nil, key) + parseByteWork.Times(key.Bytes) // a set is sorted twice
	}}
}}
