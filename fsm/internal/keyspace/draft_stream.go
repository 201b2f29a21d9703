package keyspace

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// A StreamDraft is the [Draft] of a stream. The caller answers for the entries and the header: the IDs
// rise, and the counters agree with them. No count or time may be below what its type allows.
type StreamDraft struct {
	Draft
	log *streamLog

	group int // the rank of the group that is being added to
	// unassigned has its pending entries that have yet to be given to a consumer, or nacked.
	unassigned map[StreamID]Pending
	consumer   string // its latest
}

// NewStreamDraft begins a stream.
func (tx *Tx) NewStreamDraft() *StreamDraft {
	log := newStreamLog()
	log.begun = true
	return &StreamDraft{Draft: Draft{tx, log}, log: log, unassigned: map[StreamID]Pending{}}
}

// PutStreamDraft is [Tx.PutDraft] for a stream. A replica is sent the stream as dump describes it.
func (tx *Tx) PutStreamDraft(key string, d *StreamDraft, deadline Deadline, dump func(*Tx, Stream) rdb.Stream) {
	tx.putDraft(key, &d.Draft, deadline)
	if tx.effects.IsOn() {
		reader := tx.ks.Read(tx.now, tx.now) // which has a meter of its own
		reader.Select(tx.db)
		reader.KeepOverdue(true)
		tx.effects.RestoreStream(tx.at(key), dump(reader, Stream{reader, key}), deadline.forReplica())
	}
}

// Unassigned counts the pending entries that Len does not count yet.
func (d *StreamDraft) Unassigned() int { return len(d.unassigned) }

// AddEntry copies an entry to the end.
func (d *StreamDraft) AddEntry(id StreamID, fields []string) {
	size := 0
	for _, text := range fields {
		size += len(text)
	}
	d.tx.spendOnCopy(size)
	d.tx.Spend(EditWork + StepWork.Times(len(fields)))
	d.log.add(id, fields)
}

// SetHeader sets the counters.
func (d *StreamDraft) SetHeader(h StreamHeader) { d.log.StreamHeader = h }

// checkName refuses the name of a group or a consumer that is too long, or taken.
func checkName(what, name string, taken bool) error {
	switch {
	case len(name) > MaxStreamName:
		return fmt.Errorf("the name of %s %.64q is over the limit of %d bytes", what, name, MaxStreamName)
	case taken:
		return fmt.Errorf("%s %.64q is repeated", what, name)
	}
	return nil
}

// AddGroup begins a group, to which the next consumers and pending entries belong.
func (d *StreamDraft) AddGroup(name string, at Cursor) error {
	if err := d.CheckAssigned(); err != nil {
		return err
	}
	d.spendOnName(name)
	rank, _, taken := seek(&d.log.groups, name)
	if err := checkName("group", name, taken); err != nil {
		return err
	}
	d.log.addGroup(rank, name, at)
	d.group = rank
	return nil
}

// spendOnName is for an edit that searches a rope by name.
func (d *StreamDraft) spendOnName(name string) { d.tx.Spend(2*EditWork + Work(len(name))) }

// AddPending notes a pending entry of the group, for Own or Nack to name later.
func (d *StreamDraft) AddPending(p Pending) error {
	d.tx.Spend(SeekWork)
	if _, repeated := d.unassigned[p.ID]; repeated || p.ID.IsZero() {
		return fmt.Errorf("pending entry %s is repeated, or is 0-0", p.ID)
	}
	d.unassigned[p.ID] = p
	return nil
}

// AddConsumer adds a consumer to the group. All its pending entries have been added.
func (d *StreamDraft) AddConsumer(c Consumer) (err error) {
	d.spendOnName(c.Name)
	d.log.changeGroup(d.group, func(g *group) {
		rank, _, taken := seek(&g.consumers, c.Name)
		err = checkName("consumer", c.Name, taken)
		if err == nil {
			d.log.addConsumer(g, rank, c.Name, c.Seen, c.Active)
		}
	})
	d.consumer = c.Name
	return err
}

// Own gives a pending entry to the latest consumer.
func (d *StreamDraft) Own(id StreamID) error {
	d.spendOnName(d.consumer)
	return d.assign(id, func(_ *group, p *Pending) { p.Consumer = d.consumer })
}

// Nack leaves a pending entry without a consumer, behind those that were nacked before.
func (d *StreamDraft) Nack(id StreamID) error {
	d.spendOnName("")
	return d.assign(id, func(g *group, p *Pending) {
		p.DeliveredAt = Unknown
		p.Order = g.lastOrder(*p)
	})
}

func (d *StreamDraft) assign(id StreamID, complete func(*group, *Pending)) error {
	p, ok := d.unassigned[id]
	if !ok {
		return fmt.Errorf("entry %s is not pending, or has two owners", id)
	}
	delete(d.unassigned, id)
	d.log.changeGroup(d.group, func(g *group) {
		complete(g, &p)
		g.assign(p)
	})
	return nil
}

// CheckAssigned must follow the last group. It fails if a pending entry was neither owned nor nacked.
func (d *StreamDraft) CheckAssigned() error {
	if len(d.unassigned) > 0 {
		return fmt.Errorf("a pending entry of group %.64q has no consumer", d.log.groups.at(d.group).name)
	}
	return nil
}

// Idempotency returns the settings and counters.
func (d *StreamDraft) Idempotency() Idempotency {
	if d.log.receipts == nil {
		return defaultIdempotency
	}
	return d.log.receipts.Idempotency
}

// SetIdempotency changes them. The settings must not change once there are receipts.
func (d *StreamDraft) SetIdempotency(to Idempotency) error {
	switch {
	case !to.IsValid():
		return errors.New("the settings for idempotent producers are out of range")
	case d.log.receipts != nil:
		d.log.receipts.Idempotency = to
	case to != defaultIdempotency:
		d.log.receipts = newReceipts(to)
	}
	return nil
}

// AddReceipt adds a producer's next receipt, unless that has expired.
func (d *StreamDraft) AddReceipt(r Receipt) error {
	if !r.IsValid() {
		return fmt.Errorf("a producer's name or message is empty or over the limit of %d bytes, or is for entry 0-0", MaxStreamName)
	}
	d.spendOnName(r.Producer)
	d.spendOnName(r.Message)
	rs := d.log.receipts
	if rs == nil {
		rs = newReceipts(defaultIdempotency)
	}
	from, to := rs.span(r.Producer)
	switch {
	case !rs.isLive(&storedReceipt{Receipt: r}, d.tx.now):
		return nil
	case rs.find(r.Producer, r.Message) != nil || int64(to-from) == rs.MaxSize:
		return fmt.Errorf("producer %.64q repeats a message, or has more than %d", r.Producer, rs.MaxSize)
	}
	rs.add(r, uint64(to-from))
	d.log.receipts = rs
	return nil
}
