package keyspace

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A stream is encoded as its header, its entries, and then each group, followed by its
// consumers and its pending entries. Each record begins with one of these tags.
//
// A record refers to a group or a consumer by its rank in the order of names. That keeps it
// short, and yet different from every other record of the stream, as the digest needs.
const (
	headerRecord   = 1
	entryRecord    = 2
	groupRecord    = 3
	consumerRecord = 4
	pendingRecord  = 5
)

func (l *streamLog) encode(buf []byte, visit func([]byte) bool) {
	emit := func(record []byte) bool {
		buf = record[:0]
		return visit(record)
	}
	if !emit(wire.AppendInt(l.MaxDeleted.append(l.LastID.append(append(buf[:0], headerRecord))), l.Added)) {
		return
	}
	for e := range l.entries.walk(0, Tail) {
		if !emit(wire.AppendString(e.ID.append(append(buf, entryRecord)), e.packed)) {
			return
		}
	}
	for rank := range l.groups.len() {
		g := l.groups.at(rank)
		if !emit(wire.AppendInt(g.Delivered.append(wire.AppendString(append(buf, groupRecord), g.name)), g.Read)) {
			return
		}
		for c := range g.consumers.walk(0, Tail) {
			b := wire.AppendString(wire.AppendSize(append(buf, consumerRecord), rank), c.name)
			if !emit(wire.AppendInt(wire.AppendInt(b, c.seen), c.active)) {
				return
			}
		}
		for p := range g.pending.walk(0, Tail) {
			owner, _, _ := seek(&g.consumers, p.Consumer)
			b := p.ID.append(wire.AppendSize(wire.AppendSize(append(buf, pendingRecord), rank), owner))
			if !emit(wire.AppendInt(wire.AppendInt(b, p.DeliveredAt), p.Deliveries)) {
				return
			}
		}
	}
}

func (l *streamLog) load(r *wire.Reader) collection {
	var err error
	tag := r.Byte()
	switch {
	case l.begun == (tag == headerRecord):
		err = errors.New("a stream has one header, which comes first")
	case tag == headerRecord:
		err = l.loadHeader(r)
	case tag == entryRecord:
		err = l.loadEntry(r)
	case tag == groupRecord:
		err = l.loadGroup(r)
	case tag == consumerRecord:
		err = l.loadIntoGroup(r, l.loadConsumer)
	case tag == pendingRecord:
		err = l.loadIntoGroup(r, loadPending)
	default:
		err = fmt.Errorf("a stream has no record of kind %d", tag)
	}
	if err != nil {
		r.Fail(err)
	}
	return l
}

// follows reports whether key belongs after all that an ordered rope holds.
func follows[K any, T interface{ compareTo(K) int }](r *rope[T], key K) bool {
	return r.len() == 0 || r.at(r.len()-1).compareTo(key) < 0
}

func (l *streamLog) loadHeader(r *wire.Reader) error {
	h := StreamHeader{LastID: readStreamID(r), MaxDeleted: readStreamID(r), Added: r.Int()}
	if h.Added < 0 || h.LastID.Before(h.MaxDeleted) {
		return fmt.Errorf("a stream that ends at %s cannot have added %d entries and deleted %s", h.LastID, h.Added, h.MaxDeleted)
	}
	l.StreamHeader, l.begun = h, true
	return nil
}

func (l *streamLog) loadEntry(r *wire.Reader) error {
	id, packed := readStreamID(r), wire.NewReader(r.Text())
	var fields []string
	for packed.More() {
		fields = append(fields, packed.Text())
	}
	switch {
	case packed.Err() != nil || len(fields) == 0 || len(fields)%2 != 0:
		return fmt.Errorf("entry %s does not consist of fields and values", id)
	case id.IsZero() || l.LastID.Before(id) || !follows(&l.entries, id):
		return fmt.Errorf("entry %s is out of order", id)
	case int64(l.entries.len()) == l.Added:
		return fmt.Errorf("a stream has more than the %d entries that were added", l.Added)
	}
	l.add(id, fields)
	return nil
}

func (l *streamLog) loadGroup(r *wire.Reader) error {
	name, at := r.Text(), Cursor{Delivered: readStreamID(r), Read: r.Int()}
	switch {
	case len(name) > MaxStreamName || at.Read < Unknown:
		return fmt.Errorf("group %.64q is malformed", name)
	case !follows(&l.groups, name):
		return fmt.Errorf("group %.64q is out of order", name)
	}
	l.addGroup(l.groups.len(), name, at)
	return nil
}

func (l *streamLog) loadIntoGroup(r *wire.Reader, load func(*group, *wire.Reader) error) (err error) {
	rank := r.Uint()
	if rank >= uint64(l.groups.len()) {
		return fmt.Errorf("a stream has no group number %d", rank)
	}
	l.changeGroup(int(rank), func(g *group) { err = load(g, r) })
	return err
}

func (l *streamLog) loadConsumer(g *group, r *wire.Reader) error {
	name, seen, active := r.Text(), r.Int(), r.Int()
	switch {
	case len(name) > MaxStreamName || seen < 0 || active < Unknown:
		return fmt.Errorf("consumer %.64q is malformed", name)
	case !follows(&g.consumers, name):
		return fmt.Errorf("consumer %.64q is out of order", name)
	}
	l.addConsumer(g, g.consumers.len(), name, seen, active)
	return nil
}

func loadPending(g *group, r *wire.Reader) error {
	owner := r.Uint()
	p := Pending{ID: readStreamID(r), DeliveredAt: r.Int(), Deliveries: r.Int()}
	switch {
	case owner >= uint64(g.consumers.len()):
		return fmt.Errorf("group %.64q has no consumer number %d", g.name, owner)
	case p.DeliveredAt < 0 || p.Deliveries < 0:
		return fmt.Errorf("pending entry %s is malformed", p.ID)
	case p.ID.IsZero() || !follows(&g.pending, p.ID):
		return fmt.Errorf("pending entry %s is out of order", p.ID)
	}
	p.Consumer = g.consumers.at(int(owner)).name
	g.assign(p)
	return nil
}
