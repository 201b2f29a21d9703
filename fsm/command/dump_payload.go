package command

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// A restoredValue is built from a payload, as its [rdb.Visitor], and changes no key until it is put.
//
// A small payload can stand for a huge value, by compression or because a stream's entries share field names. So
// a value may hold no more than one command could send: Limits.Args elements, and Limits.Command bytes.
type restoredValue struct {
	tx   *Tx
	kind keyspace.Type
	room int64 // the most that it may count for against maxmemory

	text   string                // of a string
	draft  *keyspace.Draft       // of any other type
	stream *keyspace.StreamDraft // of a stream

	expanded int // bytes of the payload's strings and blocks
	receipts int // including those that have expired
}

var restoredTypes = [...]keyspace.Type{
	rdb.KindString: keyspace.TypeString, rdb.KindList: keyspace.TypeList, rdb.KindSet: keyspace.TypeSet,
	rdb.KindSortedSet: keyspace.TypeSortedSet, rdb.KindHash: keyspace.TypeHash, rdb.KindStream: keyspace.TypeStream,
}

// readPayload returns the value in a payload, without what is overdue.
func readPayload(tx *Tx, payload string, room int64) (*restoredValue, error) {
	v := &restoredValue{tx: tx, room: room}
	tx.Spend(keyspace.CopyWork(len(payload))) // for the checksum
	limits := rdb.Limits{String: tx.Limits.String, Block: tx.Limits.Command, Width: tx.Limits.Args, Spend: v.expand}
	if err := rdb.ReadPayload(payload, limits, v.begin); err != nil {
		return nil, err
	}
	switch v.kind {
	case keyspace.TypeStream:
		return v, v.stream.CheckAssigned()
	case keyspace.TypeHash:
		v.draft.DropOverdue()
	default:
	}
	return v, nil
}

func (v *restoredValue) begin(kind rdb.Kind) rdb.Visitor {
	v.kind = restoredTypes[kind]
	if kind == rdb.KindStream {
		v.stream = v.tx.NewStreamDraft()
		v.draft = &v.stream.Draft
	} else if kind != rdb.KindString {
		v.draft = v.tx.NewDraft(v.kind)
	}
	return v
}

// isEmpty reports whether all of a hash's fields were overdue.
func (v *restoredValue) isEmpty() bool { return v.draft != nil && v.draft.Len() == 0 }

// put stores the value at a key that does not exist.
func (v *restoredValue) put(key string, deadline keyspace.Deadline) {
	switch {
	case v.draft == nil:
		v.tx.SetString(key, v.text, deadline)
	case v.stream != nil:
		v.tx.PutStreamDraft(key, v.stream, deadline, dumpStream)
	default:
		v.tx.PutDraft(key, v.draft, deadline)
	}
}

// expand counts a string or a block that is about to be read.
func (v *restoredValue) expand(bytes int) error {
	v.expanded += bytes
	if v.expanded > v.tx.Limits.Command {
		return v.errBytes()
	}
	if v.stream != nil { // its blocks may be full of deleted entries, which are counted nowhere else
		v.tx.Spend(keyspace.SkipWork.Times(bytes))
	} else {
		v.tx.Spend(keyspace.CopyWork(bytes))
	}
	return nil
}

func (v *restoredValue) errBytes() error {
	return fmt.Errorf("its size is %w of %d bytes", rdb.ErrLimit, v.tx.Limits.Command)
}

// added follows each part that is added to the draft, with the error of that.
func (v *restoredValue) added(err error) error {
	elements := v.draft.Len()
	if v.stream != nil {
		elements += v.stream.Unassigned()
	}
	switch {
	case err != nil:
		return err
	case max(elements, v.receipts) > v.tx.Limits.Args:
		return fmt.Errorf("the number of its elements is %w of %d", rdb.ErrLimit, v.tx.Limits.Args)
	case v.draft.Text() > v.tx.Limits.Command:
		return v.errBytes()
	case int64(v.draft.Bytes()) > v.room:
		return errRestoreMemory
	}
	return nil
}

func (v *restoredValue) Text(text string) error {
	if int64(len(text)) > v.room {
		return errRestoreMemory
	}
	v.text = text
	return nil
}

func (v *restoredValue) Element(e rdb.Element) error {
	deadline := keyspace.Never
	if e.Deadline != 0 {
		deadline = keyspace.At(e.Deadline)
	}
	return v.added(v.draft.Add(keyspace.Element{Name: e.Name, Value: e.Value, Score: e.Score, Deadline: deadline}))
}

func (v *restoredValue) Entry(e rdb.Entry) error {
	v.stream.AddEntry(streamID(e.ID), e.Fields)
	return v.added(nil)
}

func (v *restoredValue) StreamHeader(h rdb.StreamHeader) error {
	v.stream.SetHeader(keyspace.StreamHeader{LastID: streamID(h.LastID), MaxDeleted: streamID(h.MaxDeleted), Added: h.Added})
	return nil
}

func (v *restoredValue) Group(g rdb.Group) error {
	return v.added(v.stream.AddGroup(g.Name, keyspace.Cursor{Delivered: streamID(g.Delivered), Read: g.Read}))
}

func (v *restoredValue) Pending(p rdb.Pending) error {
	return v.added(v.stream.AddPending(keyspace.Pending{ID: streamID(p.ID), DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries}))
}

func (v *restoredValue) Consumer(c rdb.Consumer) error {
	return v.added(v.stream.AddConsumer(keyspace.Consumer{Name: c.Name, Seen: c.Seen, Active: c.Active}))
}

func (v *restoredValue) Owned(id rdb.ID) error  { return v.added(v.stream.Own(streamID(id))) }
func (v *restoredValue) Nacked(id rdb.ID) error { return v.added(v.stream.Nack(streamID(id))) }

func (v *restoredValue) ReceiptLimits(l rdb.ReceiptLimits) error {
	return v.stream.SetIdempotency(keyspace.Idempotency{Duration: l.Duration, MaxSize: l.MaxSize})
}

func (v *restoredValue) Receipt(r rdb.Receipt) error {
	v.receipts++
	return v.added(v.stream.AddReceipt(keyspace.Receipt{Producer: r.Producer, Message: r.Message, ID: streamID(r.ID)}))
}

func (v *restoredValue) ReceiptCounts(c rdb.ReceiptCounts) error {
	counted := v.stream.Idempotency()
	counted.Added, counted.Duplicates = c.Added, c.Duplicates
	return v.stream.SetIdempotency(counted)
}
