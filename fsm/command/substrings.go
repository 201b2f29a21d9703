package command

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errOffset replyError = "ERR offset is out of range"

func strlen(tx *Tx, args Args) reply.Value {
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(len(item.Value))
}

func appendString(tx *Tx, args Args) reply.Value {
	item, _, err := tx.LookupString(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	size := len(item.Value) + len(args[1])
	if size > tx.Limits.String {
		return reply.Err(errTooLong)
	}
	tx.AppendString(args.Key(), args[1])
	tx.notify(eventsString, "append", args.Key())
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
	part := substring(item.Value, first, last)
	if len(part) < len(item.Value)/2 { // it would keep the whole string in memory
		tx.Spend(keyspace.CopyWork(len(part)))
		tx.Meter.Copied += len(part)
		part = strings.Clone(part)
	}
	return reply.Bulk(part)
}

// substring returns s from first to last. A negative offset counts from the end. As
// in Redis, one that falls before the start means the first byte, even as last.
func substring(s string, first, last int64) string {
	if last < first && first < 0 {
		return ""
	}
	size := int64(len(s))
	if first < 0 {
		first = max(first+size, 0)
	}
	if last < 0 {
		last = max(last+size, 0)
	}
	if last = min(last, size-1); first > last {
		return ""
	}
	return s[first : last+1]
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
	old, patch := item.Value, args[2]
	switch {
	case err != nil:
		return reply.Err(err)
	case patch == "":
		return reply.Int(len(old))
	case offset > int64(tx.Limits.String-len(patch)):
		return reply.Err(errTooLong)
	}
	start, end := int(offset), int(offset)+len(patch)
	if start >= len(old) {
		// A string that is filled from left to right need not be copied each time.
		tx.Spend(keyspace.CopyWork(2 * (end - len(old))))
		tx.AppendString(args.Key(), strings.Repeat("\x00", start-len(old))+patch)
	} else {
		tx.PatchString(args.Key(), start, patch)
	}
	tx.notify(eventsString, "setrange", args.Key())
	return reply.Int(max(end, len(old)))
}
