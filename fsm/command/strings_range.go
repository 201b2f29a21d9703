package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errOffset replyError = "ERR offset is out of range"

func strlen(tx *Tx, args Args) reply.Value {
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(item.Value.Len())
}

func appendString(tx *Tx, args Args) reply.Value {
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	size := item.Value.Len() + len(args[1])
	if size > tx.Limits.String {
		return reply.Err(ErrTooLong)
	}
	tx.PatchString(args.Key(), item.Value.Len(), args[1])
	tx.Notify(events.String, "append", args.Key())
	return reply.Int(size)
}

// getrange serves GETRANGE and SUBSTR.
func getrange(tx *Tx, args Args) reply.Value {
	first, errFirst := ParseInt(args[1])
	last, errLast := ParseInt(args[2])
	if errFirst != nil || errLast != nil {
		return reply.Err(ErrNotInteger)
	}
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	start, end := byteRange(int64(item.Value.Len()), first, last)
	return tx.StringRange(item.Value, int(start), int(end))
}

// byteRange turns two offsets, both included, into the bounds of a slice of a string. A negative
// offset counts from the end. As in Redis, an offset that falls before the start means the first byte,
// even if it is the last offset.
func byteRange(size, first, last int64) (start, end int64) {
	if last < first && first < 0 {
		return 0, 0
	}
	if first < 0 {
		first = max(first+size, 0)
	}
	if last < 0 {
		last = max(last+size, 0)
	}
	last = min(last, size-1)
	if first > last {
		return 0, 0
	}
	return first, last + 1
}

func setrange(tx *Tx, args Args) reply.Value {
	offset, err := ParseInt(args[1])
	if err != nil {
		return reply.Err(err)
	}
	if offset < 0 {
		return reply.Err(errOffset)
	}
	item, _, err := tx.LookupString(args.Key())
	size, patch := item.Value.Len(), args[2]
	switch {
	case err != nil:
		return reply.Err(err)
	case patch == "":
		return reply.Int(size)
	case offset > int64(tx.Limits.String-len(patch)):
		return reply.Err(ErrTooLong)
	}
	tx.PatchString(args.Key(), int(offset), patch)
	tx.Notify(events.String, "setrange", args.Key())
	return reply.Int(max(int(offset)+len(patch), size))
}
