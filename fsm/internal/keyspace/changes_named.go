package keyspace

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// This file has the edits of the collections whose elements have names: hashes, sets and sorted sets.

// A namedEdit adds, replaces or drops an element. It has the element as it is now, or only its name.
type namedEdit struct {
	kind editKind
	Element
}

func editOfElement(e Element, existed, exists bool) namedEdit {
	switch {
	case !exists:
		return namedEdit{dropElement, e}
	case !existed:
		return namedEdit{addElement, e}
	}
	return namedEdit{replaceElement, e}
}

// writeNamedEdits keeps the first drop until the end, so that the collection is never empty on the way.
func (w *changeWriter) writeNamedEdits(f form, kind Type, edits iter.Seq[namedEdit]) {
	var firstDrop []byte
	for e := range edits {
		switch {
		case w.stopped:
			return
		case e.kind == dropElement && firstDrop == nil:
			firstDrop = wire.AppendString([]byte{byte(dropElement)}, e.Name)
		case e.kind == dropElement:
			w.add(wire.AppendString(w.edit(dropElement), e.Name))
		case kind == TypeHash:
			w.add(Field{e.Name, e.Value, e.Deadline}.append(w.edit(e.kind)))
		default:
			w.add(appendMember(w.edit(e.kind), kind, f, e.Element))
		}
	}
	if firstDrop != nil {
		w.add(firstDrop)
	}
}

// changedMembers yields one edit for each member that differs.
func changedMembers(was, is memberStore) iter.Seq[namedEdit] {
	wasStore, wasExpiries := splitMembers(was)
	isStore, isExpiries := splitMembers(is)
	return func(yield func(namedEdit) bool) {
		send := func(name string, existed bool) bool {
			e, exists := isStore.lookup(name)
			if timed, isTimed := is.(*timedMembers); exists && isTimed {
				e.Deadline = isExpiries.deadline(timed.sortKeyOf(e))
			}
			e.Name = name
			return yield(editOfElement(e, existed, exists))
		}
		for name, existed := range changedInStore(wasStore, isStore) {
			if !send(name, existed) {
				return
			}
		}
		for a, b := range ropePairs(&wasExpiries.bySortKey, &isExpiries.bySortKey, compareSortKeys) {
			name := cmp.Or(a, b).name
			if !areEqual(a, b) && isStoredAlike(wasStore, isStore, name) && !send(name, true) {
				return
			}
		}
	}
}

// splitMembers returns the bare storage of a set or a sorted set, and the index of its deadlines.
func splitMembers(c memberStore) (memberStore, *memberIndex) {
	if timed, ok := c.(*timedMembers); ok {
		return timed.memberStore, &timed.expiries
	}
	return c, new(newMemberIndex())
}

// changedInStore yields the members that have come, gone or got another score, and whether each existed before.
func changedInStore(was, is memberStore) iter.Seq2[string, bool] {
	if set, ok := is.(*largeSet); ok {
		return changedInSet(was.(*largeSet), set)
	}
	return changedInRanking(was.(*largeRanking), is.(*largeRanking))
}

func changedInSet(was, is *largeSet) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for a, b := range treePairs(was.tree, is.tree, func(a, b *placedMember) int { return a.compare(*b) }) {
			if (a == nil || b == nil) && !yield(cmp.Or(a, b).name, a != nil) {
				return
			}
		}
	}
}

// changedInRanking meets a member that has moved at both of its ranks, and yields it at the new one.
func changedInRanking(was, is *largeRanking) iter.Seq2[string, bool] {
	has := func(r *largeRanking, member string) bool {
		_, found := r.get(member)
		return found
	}
	return func(yield func(string, bool) bool) {
		for a, b := range ropePairs(&was.byRank, &is.byRank, func(a, b *Scored) int { return a.Compare(*b) }) {
			if a != nil && b != nil && isSameScore(a.Score, b.Score) || b == nil && has(is, a.Member) {
				continue
			}
			member := cmp.Or(a, b).Member
			if !yield(member, a != nil || has(was, member)) {
				return
			}
		}
	}
}

// isStoredAlike reports whether both have a member, with the same score if any.
func isStoredAlike(was, is memberStore, name string) bool {
	a, existed := was.lookup(name)
	b, exists := is.lookup(name)
	return existed && exists && isSameScore(a.Score, b.Score)
}

// isSameScore tells zero from minus zero, as the digest does.
func isSameScore(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func compareSortKeys(a, b *memberItem) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	return strings.Compare(a.name, b.name)
}

// areEqual reports whether both items exist, and are equal.
func areEqual[T comparable](a, b *T) bool { return a != nil && b != nil && *a == *b }

var errElementMissing = errors.New("an element to drop or replace is missing")

// dropNamed removes an element from a hash, a set or a sorted set.
func dropNamed(c collection, name string) error {
	switch c := c.(type) {
	case fields:
		if _, found := c.deadline(name); found {
			c.drop(name)
			return nil
		}
	case memberStore:
		if _, found := c.lookup(name); found {
			c.drop(name)
			return nil
		}
	}
	return errElementMissing
}

// replaceNamed reads an element, and puts it in the place of that with its name. It returns the storage to
// use from then on.
func replaceNamed(c collection, f form, r *wire.Reader) (collection, error) {
	ahead, length := *r, c.len()
	if c.kind() != TypeHash { // which replaces a field where it is
		if err := dropNamed(c, ahead.Text()); err != nil {
			return c, err
		}
	}
	c = f.load(c, r)
	if c.len() != length {
		return c, errElementMissing
	}
	return c, nil
}
