package keyspace

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// maxSerial bounds the orders and serial numbers that are loaded, so that counting on from them cannot overflow.
const maxSerial = 1 << 62

// A recordOrder says where in a stream a record may go.
type recordOrder uint8

const (
	// atTheEnd is for a whole stream, whose records come once each, and in order.
	atTheEnd recordOrder = iota
	// anywhere is for changes to a stream. A record other than an entry or a receipt may also replace another.
	anywhere
)

// placeFor returns the index of key in an ordered rope, whether it is there, and whether its record may go there.
func placeFor[K any, T interface{ compareTo(K) int }](r *rope[T], key K, order recordOrder) (i int, found, ok bool) {
	if r.len() == 0 || r.at(r.len()-1).compareTo(key) < 0 {
		return r.len(), false, true
	}
	i, _, found = seek(r, key)
	return i, found, order == anywhere
}

func (l *streamLog) load(r *wire.Reader) collection {
	l.loadRecord(r, atTheEnd)
	return l
}

// loadRecord leaves any error in r.
func (l *streamLog) loadRecord(r *wire.Reader, order recordOrder) {
	var err error
	tag := r.Byte()
	l.loadedOptions = l.loadedOptions || tag >= orderedRecord
	switch {
	case !l.begun && tag != headerRecord, l.begun && tag == headerRecord && order == atTheEnd:
		err = errors.New("a stream has one header, which comes first")
	case tag == headerRecord:
		err = l.loadHeader(r)
	case tag == entryRecord:
		err = l.loadEntry(r, order)
	case tag == groupRecord:
		err = l.loadGroup(r, order)
	case tag == consumerRecord:
		err = l.loadIntoGroup(r, func(g *group) error { return l.loadConsumer(g, r, order) })
	case tag == pendingRecord:
		err = l.loadIntoGroup(r, func(g *group) error { return loadOwned(g, r, 0, order) })
	case tag == orderedRecord:
		err = l.loadIntoGroup(r, func(g *group) error { return loadOwned(g, r, r.Uint(), order) })
	case tag == nackedRecord:
		err = l.loadIntoGroup(r, func(g *group) error { return loadNacked(g, r, order) })
	case tag == idempotencyRecord:
		err = l.loadIdempotency(r, order)
	case tag == receiptRecord:
		err = l.loadReceipt(r, order)
	default:
		err = fmt.Errorf("a stream has no record of kind %d", tag)
	}
	if err != nil {
		r.Fail(err)
	}
}

func (l *streamLog) loadHeader(r *wire.Reader) error {
	h := StreamHeader{LastID: readStreamID(r), MaxDeleted: readStreamID(r), Added: r.Int()}
	if h.Added < 0 || h.LastID.Before(h.MaxDeleted) {
		return fmt.Errorf("a stream that ends at %s cannot have added %d entries and deleted %s", h.LastID, h.Added, h.MaxDeleted)
	}
	if n := l.entries.len(); n > 0 && (int64(n) > h.Added || h.LastID.Before(l.entries.at(n-1).ID)) {
		return errors.New("a stream's header contradicts its entries")
	}
	l.StreamHeader, l.begun = h, true
	return nil
}

func (l *streamLog) loadEntry(r *wire.Reader, order recordOrder) error {
	id, packed := readStreamID(r), wire.NewReader(r.Text())
	var fields []string
	for packed.More() {
		fields = append(fields, packed.Text())
	}
	i, found, ok := placeFor(&l.entries, id, order)
	switch {
	case packed.Err() != nil || len(fields) == 0 || len(fields)%2 != 0:
		return fmt.Errorf("entry %s does not consist of fields and values", id)
	case id.IsZero() || l.LastID.Before(id) || found || !ok:
		return fmt.Errorf("entry %s is out of order", id)
	case int64(l.entries.len()) == l.Added:
		return fmt.Errorf("a stream has more than the %d entries that were added", l.Added)
	}
	l.insert(i, id, fields)
	return nil
}

func (l *streamLog) loadGroup(r *wire.Reader, order recordOrder) error {
	name, at := r.Text(), Cursor{Delivered: readStreamID(r), Read: r.Int()}
	i, found, ok := placeFor(&l.groups, name, order)
	switch {
	case len(name) > MaxStreamName || at.Read < Unknown:
		return fmt.Errorf("group %.64q is malformed", name)
	case !ok:
		return fmt.Errorf("group %.64q is out of order", name)
	case found:
		l.changeGroup(i, func(g *group) { g.Cursor = at })
	default:
		l.addGroup(i, name, at)
	}
	return nil
}

func (l *streamLog) loadIntoGroup(r *wire.Reader, load func(*group) error) (err error) {
	rank := r.Uint()
	if rank >= uint64(l.groups.len()) {
		return fmt.Errorf("a stream has no group number %d", rank)
	}
	l.changeGroup(int(rank), func(g *group) { err = load(g) })
	return err
}

func (l *streamLog) loadConsumer(g *group, r *wire.Reader, order recordOrder) error {
	name, seen, active := r.Text(), r.Int(), r.Int()
	i, found, ok := placeFor(&g.consumers, name, order)
	switch {
	case len(name) > MaxStreamName || seen < 0 || active < Unknown:
		return fmt.Errorf("consumer %.64q is malformed", name)
	case !ok:
		return fmt.Errorf("consumer %.64q is out of order", name)
	case found:
		g.changeConsumer(name, func(c *consumer) { c.seen, c.active = seen, active })
	default:
		l.addConsumer(g, i, name, seen, active)
	}
	return nil
}

func loadOwned(g *group, r *wire.Reader, queueOrder uint64, order recordOrder) error {
	owner := r.Uint()
	p := Pending{ID: readStreamID(r), DeliveredAt: r.Int(), Deliveries: r.Int(), Order: queueOrder}
	switch {
	case owner >= uint64(g.consumers.len()):
		return fmt.Errorf("group %.64q has no consumer number %d", g.name, owner)
	case p.DeliveredAt < 0:
		return fmt.Errorf("pending entry %s is malformed", p.ID)
	}
	p.Consumer = g.consumers.at(int(owner)).name
	return loadPending(g, p, order)
}

func loadNacked(g *group, r *wire.Reader, order recordOrder) error {
	return loadPending(g, Pending{ID: readStreamID(r), DeliveredAt: Unknown, Deliveries: r.Int(), Order: r.Uint()}, order)
}

func loadPending(g *group, p Pending, order recordOrder) error {
	_, _, ok := placeFor(&g.pending, p.ID, order)
	switch {
	case p.Deliveries < 0 || p.Order > maxSerial:
		return fmt.Errorf("pending entry %s is malformed", p.ID)
	case p.ID.IsZero() || !ok:
		return fmt.Errorf("pending entry %s is out of order", p.ID)
	}
	g.assign(p)
	return nil
}

// loadIdempotency drops the receipts if it changes their MaxSize.
func (l *streamLog) loadIdempotency(r *wire.Reader, order recordOrder) error {
	settings := Idempotency{Duration: r.Int(), MaxSize: r.Int(), Added: r.Int(), Duplicates: r.Int()}
	if l.receipts != nil && order == atTheEnd || !settings.IsValid() {
		return errors.New("a stream's idempotency settings are repeated or malformed")
	}
	if l.receipts == nil || l.receipts.MaxSize != settings.MaxSize {
		l.receipts = newReceipts(settings)
	}
	l.receipts.Idempotency = settings
	return nil
}

func (l *streamLog) loadReceipt(r *wire.Reader, order recordOrder) error {
	loaded, rs := storedReceipt{Receipt{r.Text(), r.Text(), readStreamID(r)}, r.Uint()}, l.receipts
	if rs == nil || !loaded.IsValid() || loaded.serial > maxSerial {
		return fmt.Errorf("the receipt for entry %s is malformed, or comes before the idempotency settings", loaded.ID)
	}
	from, to := rs.span(loaded.Producer)
	place, found := rs.bySerial.seek(&loaded)
	switch {
	case found || place < rs.bySerial.len() && order == atTheEnd || rs.find(loaded.Producer, loaded.Message) != nil:
		return fmt.Errorf("the receipt for entry %s is out of order", loaded.ID)
	case int64(to-from) == rs.MaxSize:
		return fmt.Errorf("producer %.64q has more than %d receipts", loaded.Producer, rs.MaxSize)
	}
	rs.add(loaded.Receipt, loaded.serial)
	return nil
}
