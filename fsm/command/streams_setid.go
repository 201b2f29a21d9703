package command

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errAddedNegative     replyError = "ERR entries_added must be positive"
	errAddedBelowLength  replyError = "ERR The entries_added specified in XSETID is smaller than the target stream length"
	errBelowGivenDeleted replyError = "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id"
	errBelowDeleted      replyError = "ERR The ID specified in XSETID is smaller than current max_deleted_entry_id"
	errBelowTop          replyError = "ERR The ID specified in XSETID is smaller than the target stream top item"
)

// parseHeader reads what XSETID sets. Unless they are given, Added is Unknown and MaxDeleted zero.
func parseHeader(args Args) (h keyspace.StreamHeader, err error) {
	h.Added = keyspace.Unknown
	h.LastID, err = parseID(args[0])
	for options := args[1:]; len(options) > 0 && err == nil; options = options[2:] {
		option := Keyword(options[0])
		switch {
		case len(options) > 1 && option == "ENTRIESADDED":
			h.Added, err = parseNatural(options[1], errAddedNegative)
		case len(options) > 1 && option == "MAXDELETEDID":
			h.MaxDeleted, err = parseID(options[1])
			if h.LastID.Before(h.MaxDeleted) {
				err = errBelowGivenDeleted
			}
		default:
			return h, ErrSyntax
		}
	}
	return h, err
}

// existingStream returns the stream at key, or the error missing if there is no key.
func (tx *Tx) existingStream(key string, missing error) (keyspace.Stream, error) {
	s, err := tx.Stream(key)
	if err == nil && !s.Exists() {
		err = missing
	}
	return s, err
}

func xsetid(tx *Tx, args Args) reply.Value {
	h, err := parseHeader(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	s, err := tx.existingStream(args.Key(), errNoSuchKey)
	if err != nil {
		return reply.Err(err)
	}
	old := s.Header()
	if h.Added == keyspace.Unknown {
		h.Added = old.Added
	}
	h.MaxDeleted = cmp.Or(h.MaxDeleted, old.MaxDeleted)
	top, _ := s.Edge(keyspace.Tail)
	switch {
	case h.LastID.Before(old.MaxDeleted):
		return reply.Err(errBelowDeleted)
	case h.LastID.Before(top.ID):
		return reply.Err(errBelowTop)
	case h.Added < int64(s.Len()):
		return reply.Err(errAddedBelowLength)
	}
	if err := tx.CheckFeedID(s, h.LastID); err != nil {
		return reply.Err(err)
	}
	s.SetHeader(h)
	tx.Notify(events.Stream, "xsetid", s.Key())
	return reply.OK()
}
