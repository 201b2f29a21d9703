package keyspace

import (
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

var listType = dataType{
	name: "list", smallEncoding: "listpack", largeEncoding: "quicklist", sequence: true, awaited: true,
	create:  func(large bool) collection { return newList(large) },
	skip:    func(r *wire.Reader) { r.Text() },
	emitAdd: func(r effects.Recorder, k effects.Key, e Element) { r.Push(k, false, e.Name) },
}

// An End is one of the two ends of a list.
type End uint8

// The ends. Index 0 is at the head.
const (
	Head End = iota
	Tail
)

// A List is the list at one key, as its transaction sees it. A key that does not
// exist is an empty list: the first element creates it, and the last takes it away.
//
// Indexes count from the head, and must be in range. Reaching one takes logarithmic time.
type List struct {
	tx  *Tx
	key string
}

// List returns the list at key, or ErrWrongType.
func (tx *Tx) List(key string) (List, error) {
	return List{tx, key}, tx.checkType(key, TypeList)
}

// noElements stands in for the storage of a missing key. It is never changed.
var noElements = newList(false)

func (l List) open() *listRope {
	if stored, ok := peek[*listRope](l.tx, l.key); ok {
		return stored
	}
	return noElements
}

func (l List) edit(change func(*listRope)) {
	edit(l.tx, l.key, TypeList, func(stored *listRope) *listRope {
		change(stored)
		return stored
	})
}

// Len counts the elements.
func (l List) Len() int { return l.open().len() }

// At returns element i.
func (l List) At(i int) string { return l.open().at(i) }

// Walk yields the elements from index i to one end, or none if i is out of range.
// They must not change meanwhile.
func (l List) Walk(i int, towards End) iter.Seq[string] {
	return metered(l.tx, SkipWork, l.open().walk(i, towards))
}

// From yields all the elements with their indexes, beginning at one end.
func (l List) From(end End) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		i, step, towards := 0, 1, Tail
		if end == Tail {
			i, step, towards = l.Len()-1, -1, Head
		}
		for element := range l.Walk(i, towards) {
			if !yield(i, element) {
				return
			}
			i += step
		}
	}
}

// Set replaces element i.
func (l List) Set(i int, element string) {
	l.edit(func(r *listRope) {
		r.addBytes(len(element) - len(r.at(i)))
		r.set(i, wire.Clone(element))
	})
	l.tx.effects.SetElement(l.tx.at(l.key), i, element)
}

// InsertBeside adds an element on one side of element i, which is pivot. No earlier element may equal that, because a
// replica finds the place by its value.
func (l List) InsertBeside(i int, pivot string, side End, element string) {
	l.insert(i+oneIf(side == Tail), element)
	l.tx.effects.InsertElement(l.tx.at(l.key), side == Head, pivot, element)
}

// insert adds an element, which then has index i.
func (l List) insert(i int, element string) {
	l.edit(func(r *listRope) { r.add(i, element) })
}

// Push adds one or more elements at an end, one after the other.
func (l List) Push(end End, elements ...string) {
	l.tx.Spend(StepWork.Times(len(elements)))
	l.edit(func(r *listRope) {
		for _, element := range elements {
			r.add(r.indexBeyond(end), element)
		}
	})
	l.tx.effects.Push(l.tx.at(l.key), end == Head, elements...)
}

// PushFrom adds element i of a list at an end. The two lists share its bytes.
func (l List) PushFrom(end End, source List, i int) {
	element := source.At(i)
	l.edit(func(r *listRope) { r.share(r.indexBeyond(end), element) })
	l.tx.effects.Push(l.tx.at(l.key), end == Head, element)
}

// Pop removes up to count elements from an end, and returns them, outermost first.
func (l List) Pop(end End, count int) []string {
	length := l.Len()
	count = min(count, length)
	if count == 0 {
		return nil
	}
	l.tx.Spend(StepWork.Times(count))
	popped := make([]string, 0, count)
	for _, element := range l.From(end) {
		popped = append(popped, element)
		if len(popped) == count {
			break
		}
	}
	if end == Head {
		l.Trim(count, length)
	} else {
		l.Trim(0, length-count)
	}
	return popped
}

// Trim keeps only the elements from index from up to, but not including, to.
func (l List) Trim(from, to int) {
	if to-from == l.Len() {
		return
	}
	l.tx.Spend(SkipWork.Times(l.Len() - (to - from)))
	l.edit(func(r *listRope) {
		r.drop(to, r.len())
		r.drop(0, from)
	})
	l.tx.effects.TrimList(l.tx.at(l.key), from, to)
}

// Equal compares an element with one that is searched for.
func (l List) Equal(element, wanted string) bool {
	if len(element) != len(wanted) {
		return false
	}
	l.tx.Spend(ReadWork(len(wanted)))
	return element == wanted
}

// Remove deletes up to limit elements that equal element, those nearest to one end,
// and returns how many it deleted.
func (l List) Remove(element string, from End, limit int) int {
	var found []int
	for i, stored := range l.From(from) {
		if len(found) == limit {
			break
		}
		if l.Equal(stored, element) {
			l.tx.Spend(SeekWork) // to cut it out
			found = append(found, i)
		}
	}
	if from == Head {
		slices.Reverse(found) // a cut moves what follows it
	}
	if len(found) > 0 {
		l.edit(func(r *listRope) {
			for _, i := range found {
				r.drop(i, i+1)
			}
		})
		l.tx.effects.RemoveElements(l.tx.at(l.key), from == Head, len(found), element)
	}
	return len(found)
}

// smallListElements is the longest list that is reported as small. The storage is the same.
const smallListElements = 128

// A listRope is the storage of a list.
type listRope struct {
	rope[string]
	textBytes
}

func newList(bool) *listRope { return &listRope{newRope[string](), 0} }

func (r *listRope) kind() Type        { return TypeList }
func (r *listRope) large() bool       { return r.len() > smallListElements }
func (r *listRope) clone() collection { return &listRope{r.fork(), r.textBytes} }

func (r *listRope) elements() iter.Seq[Element] { return asElements(r.walk(0, Tail), plainElement) }

func (r *listRope) encode(buf []byte, visit func([]byte) bool) {
	encodeTexts(r.walk(0, Tail), buf, visit)
}

func (r *listRope) load(from *wire.Reader) collection {
	r.add(r.len(), from.Text())
	return r
}

// add inserts a copy of an element.
func (r *listRope) add(i int, element string) { r.share(i, wire.Clone(element)) }

// share inserts an element that is stored already.
func (r *listRope) share(i int, element string) {
	r.addBytes(len(element))
	r.insert(i, element)
}

// indexBeyond returns the index of an element that is pushed at an end.
func (r *listRope) indexBeyond(end End) int {
	if end == Head {
		return 0
	}
	return r.len()
}

// drop removes the elements from index from up to, but not including, to.
func (r *listRope) drop(from, to int) {
	if left := to - from; left > 0 {
		r.walk(from, Tail)(func(element string) bool {
			r.addBytes(-len(element))
			left--
			return left > 0
		})
		r.cut(from, to)
	}
}
