package keyspace

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// maxSerial bounds the orders and serial numbers that are loaded, so that counting on from them cannot overflow.
const maxSerial = 1 << 62

func (l *streamLog) load(r *wire.Reader) collection {
	var err error
	tag := r.Byte()
	l.loadedOptions = l.loadedOptions || tag >= orderedRecord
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
		err = l.loadIntoGroup(r, func(g *group, r *wire.Reader) error { return loadOwned(g, r, 0) })
	case tag == orderedRecord:
		err = l.loadIntoGroup(r, func(g *group, r *wire.Reader) error { return loadOwned(g, r, r.Uint()) })
	case tag == nackedRecord:
		err = l.loadIntoGroup(r, loadNacked)
	case tag == idempotencyRecord:
		err = l.loadIdempotency(r)
	case tag == receiptRecord:
		err = l.loadReceipt(r)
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

func loadOwned(g *group, r *wire.Reader, order uint64) error {
	owner := r.Uint()
	p := Pending{ID: readStreamID(r), DeliveredAt: r.Int(), Deliveries: r.Int(), Order: order}
	switch {
	case owner >= uint64(g.consumers.len()):
		return fmt.Errorf("group %.64q has no consumer number %d", g.name, owner)
	case p.DeliveredAt < 0:
		return fmt.Errorf("pending entry %s is malformed", p.ID)
	}
	p.Consumer = g.consumers.at(int(owner)).name
	return loadPending(g, p)
}

func loadNacked(g *group, r *wire.Reader) error {
	return loadPending(g, Pending{ID: readStreamID(r), DeliveredAt: Unknown, Deliveries: r.Int(), Order: r.Uint()})
}

func loadPending(g *group, p Pending) error {
	switch {
	case p.Deliveries < 0 || p.Order > maxSerial:
		return fmt.Errorf("pending entry %s is malformed", p.ID)
	case p.ID.IsZero() || !follows(&g.pending, p.ID):
		return fmt.Errorf("pending entry %s is out of order", p.ID)
	}
	g.assign(p)
	return nil
}

func (l *streamLog) loadIdempotency(r *wire.Reader) error {
	settings := Idempotency{Duration: r.Int(), MaxSize: r.Int(), Added: r.Int(), Duplicates: r.Int()}
	if l.receipts != nil || !settings.IsValid() {
		return errors.New("a stream's idempotency settings are repeated or malformed")
	}
	l.receipts = newReceipts(settings)
	return nil
}

func (l *streamLog) loadReceipt(r *wire.Reader) error {
	loaded, rs := storedReceipt{Receipt{r.Text(), r.Text(), readStreamID(r)}, r.Uint()}, l.receipts
	if rs == nil || !loaded.IsValid() || loaded.serial > maxSerial {
		return fmt.Errorf("the receipt for entry %s is malformed, or comes before the idempotency settings", loaded.ID)
	}
	from, to := rs.span(loaded.Producer)
	place, _ := rs.bySerial.seek(&loaded)
	switch {
	case place < rs.bySerial.len() || rs.find(loaded.Producer, loaded.Message) != nil:
		return fmt.Errorf("the receipt for entry %s is out of order", loaded.ID)
	case int64(to-from) == rs.MaxSize:
		return fmt.Errorf("producer %.64q has more than %d receipts", loaded.Producer, rs.MaxSize)
	}
	rs.add(loaded.Receipt, loaded.serial)
	return nil
}
