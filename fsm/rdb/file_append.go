package rdb

import (
	"cmp"
	"errors"
	"math"
)

// An Appendix is entries for the end of a stream, which have yet to get their IDs. It must not be empty.
type Appendix struct {
	Fields Items[[]string] // of each entry
	// Time gives the IDs, as the clock does for XADD. It is in Unix milliseconds.
	Time int64
}

var errNoIDsLeft = errors.New("the stream has used up its IDs")

// Stream returns one that has only these entries.
func (a Appendix) Stream() Stream {
	first, _ := a.firstID(ID{}) // a new stream has all its IDs left
	return Stream{Header: a.extend(StreamHeader{}, first), Entries: a.entries(first).All}
}

// firstID returns the ID that follows last, and leaves room for all the entries in its millisecond.
func (a Appendix) firstID(last ID) (ID, error) {
	switch now := uint64(max(a.Time, 0)); {
	case last.Ms < now:
		return ID{Ms: now}, nil
	case last.Seq <= math.MaxUint64-uint64(a.Fields.Len):
		return ID{last.Ms, last.Seq + 1}, nil
	case last.Ms < math.MaxUint64:
		return ID{Ms: last.Ms + 1}, nil
	}
	return ID{}, errNoIDsLeft
}

func (a Appendix) entries(first ID) Items[Entry] {
	return Items[Entry]{Len: a.Fields.Len, All: func(yield func(Entry) bool) {
		id := first
		for fields := range a.Fields.Each() {
			if !yield(Entry{id, fields}) {
				return
			}
			id.Seq++
		}
	}}
}

// extend returns a stream's counters as they are with the entries.
func (a Appendix) extend(h StreamHeader, first ID) StreamHeader {
	if h.Length == 0 {
		h.FirstID = first
	}
	count := int64(a.Fields.Len)
	h.Length, h.Added, h.LastID = h.Length+count, h.Added+count, ID{first.Ms, first.Seq + uint64(count-1)}
	return h
}

// CopyAndAppend is [FileWriter.CopyKey] for a stream that gets more entries. They are new to each of its groups.
func (f *FileWriter) CopyAndAppend(from *File, key Record, more Appendix) error {
	from.unread = false
	from.d.decline(ErrUnsupported) // so that the stream is passed over, and none of it is held
	r := &streamReader{Decoder: from.d, layout: key.Type, to: struct{ Visitor }{}}

	f.beginKey(key.Name, key.Deadline, key.Type)
	nodes := r.Length()
	f.e.Length(nodes + f.e.countNodes(more.entries(ID{})))
	f.copyWhile(from, func() {
		for ; nodes > 0 && r.err == nil; nodes-- {
			r.node()
		}
	})
	header := r.statedHeader()
	first, err := more.firstID(header.LastID)
	if err != nil {
		return err
	}
	f.e.nodes(more.entries(first))
	f.e.streamHeader(more.extend(header, first), key.Type)
	f.copyWhile(from, func() { r.afterHeader(header) })
	return cmp.Or(f.e.err, from.Err())
}
