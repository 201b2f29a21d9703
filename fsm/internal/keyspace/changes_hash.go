package keyspace

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// isHashEditable is the part of isEditable that is about hashes. A hash with few fields is worth editing if
// they are long.
func isHashEditable(was, is fields) bool {
	if was.large() || is.large() {
		return was.large() && is.large()
	}
	_, keepsFirst := was.deadline(is.at(0).Name) // or the drops would leave it empty
	return keepsFirst && is.text() > packedBytes
}

func changedFields(was, is *largeHash) iter.Seq[namedEdit] {
	return func(yield func(namedEdit) bool) {
		for a, b := range changedEntries(&was.table, &is.table) {
			field := Field{cmp.Or(a.key, b.key), b.short, b.deadline}
			if !yield(editOfElement(field.element(), a.exists(), b.exists())) {
				return
			}
		}
	}
}

// writeOrderedEdits is for a hash that keeps its fields in insertion order. Its first fields are old ones in
// their old order, and only those stay. The drops come before the additions, so that it stays small.
func (w *changeWriter) writeOrderedEdits(was, is fields) {
	old, rest := slices.Collect(was.all()), slices.Collect(is.all())
	for _, f := range old {
		if len(rest) == 0 || f.Name != rest[0].Name {
			w.add(wire.AppendString(w.edit(dropElement), f.Name))
			continue
		}
		if f != rest[0] {
			w.add(rest[0].append(w.edit(replaceElement)))
		}
		rest = rest[1:]
	}
	for _, f := range rest {
		w.add(f.append(w.edit(addElement)))
	}
}
