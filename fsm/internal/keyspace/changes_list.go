package keyspace

import "github.com/tenuredb/tenure/fsm/internal/wire"

const (
	// listReach is how far to look for an element that a list has kept, in leaves that have changed. It bounds
	// the memory of the search.
	listReach = 64 * ropeWidth
	// maxCut is the most elements that one edit cuts. That takes about as long as one insertion.
	maxCut = 2 * ropeWidth
)

// writeListEdits goes from the head to the tail. So the target's list is already right up to each edit, and an
// index in it is one in the new list.
func (w *changeWriter) writeListEdits(was, is *listRope) {
	grown := 0
	for wasLeaves, isLeaves := range unsharedLeaves(was.whole(), is.whole()) {
		var start int
		if len(isLeaves) > 0 {
			start = isLeaves[0].from
		} else {
			start = wasLeaves[0].from + grown
		}
		before, after := withoutCommonEnd(elementsOf(wasLeaves), elementsOf(isLeaves))
		for s := range stretches(before, after, func(element string) string { return element }, listReach) {
			if w.stopped {
				return
			}
			w.writeSplice(start+s.from, len(s.was), s.is)
		}
		grown += len(after) - len(before)
	}
}

// writeSplice replaces count elements at an index. It inserts first, so that the list is never empty on the way.
func (w *changeWriter) writeSplice(at, count int, elements []string) {
	for _, element := range elements {
		w.add(wire.AppendString(wire.AppendSize(w.edit(insertIntoList), at), element))
		at++
	}
	for ; count > 0; count -= maxCut {
		w.add(wire.AppendSize(wire.AppendSize(w.edit(cutFromList), at), min(count, maxCut)))
	}
}

func elementsOf(leaves []ropePart[string]) []string {
	elements := make([]string, 0, len(leaves)*ropeWidth)
	for _, leaf := range leaves {
		elements = append(elements, leaf.elements...)
	}
	return elements
}

// withoutCommonEnd spares the search for what is left of a leaf after many pops at the head.
func withoutCommonEnd(a, b []string) (restOfA, restOfB []string) {
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// applyEdit reads an edit of that kind, which is insertIntoList or cutFromList.
func (r *listRope) applyEdit(kind editKind, from *wire.Reader) {
	at := from.Size(r.len())
	if kind == insertIntoList {
		r.add(at, from.Text())
	} else {
		r.drop(at, at+from.Size(r.len()-at))
	}
}
