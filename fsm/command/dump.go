package command

import (
	"errors"
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var dumpCommands = []Spec{
	{
		Name: "dump", Arity: 2, Flags: ReadOnly, Keys: oneKey, Group: GroupGeneric, Since: versions.Caching, cost: byDumping, run: dump,
		Syntax: "key", Summary: "Returns a key's value in Redis's format, for RESTORE.",
	},
	{
		Name: "restore", Arity: -4, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupGeneric, Since: versions.Caching, cost: byRestoring, run: restore,
		Categories: []string{"dangerous"},
		Syntax:     "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds | FREQ frequency]",
		Summary:    "Creates a key from what DUMP returned, on Tenure, Redis or Valkey.",
		Example:    "RESTORE D 0 \x00\x01v\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00 REPLACE",
	},
}

var (
	byDumping = &Cost{OnKey: dumping}
	// A payload may stand for far more than its size, so only a rehearsal can tell the work. A plain string cannot.
	byRestoring = &Cost{OnDatabase: true, Resizes: true, only: func(args Args) bool { return !rdb.IsPlainString(args[2]) }}
)

func dumping(_ Args, key *KeyState) Work {
	work := 2*keyspace.EditWork.Times(key.Elements) + Work(2*key.Bytes)
	if key.Widest > 0 { // a stream's entries are read twice, and each of their strings takes at least a byte
		work += 2 * dumpFieldWork.Times(min(key.Bytes, key.Widest*key.Elements))
	}
	return work
}

const (
	errDumpMemberDeadlines replyError = "ERR Redis's format cannot hold deadlines on members: SPERSIST or ZPERSIST removes them"
	errPayloadTooLarge     replyError = "ERR the payload is too large"
)

// dump writes for the newest Redis. Most values need no new feature, and so suit any older one too.
//
// ONCE and scripts can store the payload, so its bytes are part of the format.
func dump(tx *Tx, args Args) reply.Value {
	item, ok := tx.Lookup(args.Key())
	if !ok {
		return reply.Null()
	}
	value, err := DumpValue(tx.Tx.Tx, args.Key(), item)
	if err != nil {
		return reply.Err(err)
	}
	payload := payloadReply{tx: tx}
	switch err := rdb.WritePayload(&payload, value, rdb.Redis88); {
	case errors.Is(err, errPayloadTooLarge):
		return tx.RefuseLargeReply()
	case errors.Is(err, rdb.ErrUnsupported):
		return reply.Err(errDumpMemberDeadlines)
	case err != nil:
		return reply.Err(reply.Generic.Errorf("%v", err))
	case len(payload.parts) == 1:
		return payload.parts[0]
	}
	return reply.Chunked(payload.parts...)
}

// A payloadReply collects the parts of a payload as they are written, up to the limit of a reply.
type payloadReply struct {
	tx    *Tx
	parts []reply.Value
	size  int
}

func (p *payloadReply) Write(part []byte) (int, error) {
	p.size += len(part)
	if p.size > MaxReply {
		return 0, errPayloadTooLarge
	}
	p.tx.CountCopy(len(part))
	p.tx.Spend(Work(len(part) / 2)) // for the checksum
	p.parts = append(p.parts, reply.Bulk(string(part)))
	return len(part), nil
}

// DumpValue describes what is alive in a key. The handles that it opens cannot fail, as it knows the type.
func DumpValue(tx *keyspace.Tx, key string, item keyspace.Item) (rdb.Value, error) {
	if item.Type == keyspace.TypeString {
		return rdb.String{Len: item.Value.Len(), Chunks: item.Value.Chunks()}, nil
	}
	c := rdb.Collection{FirstDeadline: millisOrZero(tx.FirstDeadline(key))}
	plain := func(name string) rdb.Element {
		tx.Spend(keyspace.StepWork)
		return rdb.Element{Name: name}
	}
	switch item.Type {
	case keyspace.TypeStream:
		s, _ := tx.Stream(key)
		return dumpStream(tx, s), nil
	case keyspace.TypeList:
		l, _ := tx.List(key)
		c.Kind, c.Elements = rdb.KindList, dumpItems(l.Len(), l.Walk(0, keyspace.Tail), plain)
	case keyspace.TypeSet:
		s, _ := tx.Set(key)
		c.Kind, c.Elements = rdb.KindSet, dumpItems(s.Len(), s.ByPosition(), plain)
	case keyspace.TypeSortedSet:
		z, _ := tx.SortedSet(key)
		c.Kind, c.Elements = rdb.KindSortedSet, dumpItems(z.Len(), z.All(), func(m keyspace.Scored) rdb.Element {
			tx.Spend(keyspace.StepWork) // to write the score
			return rdb.Element{Name: m.Member, Score: m.Score}
		})
	case keyspace.TypeHash:
		h, _ := tx.Hash(key)
		c.Kind, c.Elements = rdb.KindHash, dumpItems(h.Len(), h.All(), func(f keyspace.Field) rdb.Element {
			return rdb.Element{Name: f.Name, Value: f.Value, Deadline: millisOrZero(f.Deadline)}
		})
	default:
		return nil, reply.WrongType.Errorf("Redis's format cannot hold a key of the type %s", item.Type)
	}
	return c, nil
}

// millisOrZero returns 0 only for Never. An overdue deadline may be 0 too, and 1 is as long past.
func millisOrZero(d keyspace.Deadline) int64 {
	if d == keyspace.Never {
		return 0
	}
	return max(d.Millis(), 1)
}

// dumpItems converts the first count items of a sequence.
func dumpItems[From, To any](count int, all iter.Seq[From], convert func(From) To) rdb.Items[To] {
	if count == 0 {
		return rdb.Items[To]{}
	}
	return rdb.Items[To]{Len: count, All: func(yield func(To) bool) {
		left := count
		all(func(item From) bool {
			left--
			return yield(convert(item)) && left > 0
		})
	}}
}
