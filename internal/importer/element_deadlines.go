package importer

import (
	"iter"
	"slices"
)

// latestElementDeadline is the latest deadline that Tenure and Redis allow for a field or a member.
// Valkey allows later ones.
const latestElementDeadline deadline = 1<<46 - 1

// completePage fills in the deadlines and values of the elements in k.page, which has only their names.
// It drops the elements that have been deleted, or have expired, since they were listed.
func (k *keyCopy) completePage(deadlines []int64, valueOf func(i int) (value string, exists bool)) error {
	listed := k.page
	if len(deadlines) != len(listed) {
		return errChanged
	}
	k.page = k.page[:0]
	for i, e := range listed {
		value, exists := valueOf(i)
		d := deadline(deadlines[i])
		switch {
		case d > latestElementDeadline:
			return skipError("the deadline of a field or a member is after the year 4199")
		case exists && d != gone:
			k.page = append(k.page, element{name: e.name, value: value, deadline: d})
		}
	}
	if len(k.page) == 0 && k.done && k.pages == 0 { // every listed element is gone, but the key may have new ones
		return errChanged
	}
	return nil
}

// runsByDeadline splits elements into runs of neighbours that have the same deadline.
func runsByDeadline(elements []element) iter.Seq2[deadline, []element] {
	return func(yield func(deadline, []element) bool) {
		for len(elements) > 0 {
			d := elements[0].deadline
			n := slices.IndexFunc(elements, func(e element) bool { return e.deadline != d })
			if n < 0 {
				n = len(elements)
			}
			if !yield(d, elements[:n]) {
				return
			}
			elements = elements[n:]
		}
	}
}
