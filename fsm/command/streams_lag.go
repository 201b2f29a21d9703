package command

import "github.com/tenuredb/tenure/fsm/internal/keyspace"

// A group counts how many of the entries ever added it has read, and its lag is the rest. But XDEL
// leaves gaps of unknown size, and a group may be put at any ID. So either number may be unknown until
// the group has passed the last gap. The cases below are Redis's.

// A history is what a stream knows of the entries that it has had.
type history struct {
	keyspace.StreamHeader
	first  streamID // zero if there is no entry
	length int64
}

func historyOf(s keyspace.Stream) history {
	first, _ := s.Edge(keyspace.Head)
	return history{s.Header(), first.ID, int64(s.Len())}
}

// hasGapFrom reports whether an entry may have been deleted at or after id.
func (h history) hasGapFrom(id streamID) bool {
	return h.length > 0 && !h.MaxDeleted.IsZero() && !h.MaxDeleted.Before(id)
}

// addedThrough counts the entries ever added up to and including id, or is Unknown.
func (h history) addedThrough(id streamID) int64 {
	unbroken := h.MaxDeleted.Before(h.first)
	switch {
	case h.Added == 0:
		return 0
	case id == h.LastID || h.length == 0 && id.Before(h.LastID):
		return h.Added
	case h.LastID.Before(id) || !id.IsZero() && id.Before(h.MaxDeleted):
		return keyspace.Unknown
	case unbroken && id.Before(h.first):
		return h.Added - h.length
	case unbroken && id == h.first:
		return h.Added - h.length + 1
	}
	return keyspace.Unknown
}

// advance moves a cursor on to the next entry, which has that ID.
func (h history) advance(c keyspace.Cursor, id streamID) keyspace.Cursor {
	if c.Read != keyspace.Unknown && !c.Delivered.Before(h.first) && !h.hasGapFrom(c.Delivered) {
		return keyspace.Cursor{Delivered: id, Read: oneMore(c.Read)}
	}
	return keyspace.Cursor{Delivered: id, Read: h.addedThrough(id)}
}

// lag counts the entries that a group has yet to be handed, if that can be told.
func (h history) lag(c keyspace.Cursor) (lag int64, known bool) {
	switch {
	case h.length == 0:
		return 0, true
	case c.Delivered.Before(h.first) && h.MaxDeleted.Before(h.first):
		return h.length, true
	case c.Read == keyspace.Unknown || h.hasGapFrom(c.Delivered):
		c.Read = h.addedThrough(c.Delivered)
	}
	return h.Added - c.Read, c.Read != keyspace.Unknown
}
