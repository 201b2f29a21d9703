package effects

import "github.com/tenuredb/tenure/fsm/rdb"

// No command can set when a consumer was seen or active. A replica takes those times from its own clock.

// CreateGroup records a new consumer group.
func (r Recorder) CreateGroup(k Key, g rdb.Group) { r.placeGroup("CREATE", k, g) }

// MoveGroup records how far a group has read.
func (r Recorder) MoveGroup(k Key, g rdb.Group) { r.placeGroup("SETID", k, g) }

func (r Recorder) placeGroup(subcommand string, k Key, g rdb.Group) {
	for _, w := range r {
		args := []string{"XGROUP", subcommand, k.Name, g.Name, g.Delivered.String()}
		if w.reader.Has(redis70) {
			args = append(args, "ENTRIESREAD", decimal(g.Read))
		}
		w.command(k.DB, args...)
	}
}

// DestroyGroup records that a group is gone.
func (r Recorder) DestroyGroup(k Key, group string) {
	r.command(k.DB, "XGROUP", "DESTROY", k.Name, group)
}

// CreateConsumer records a new consumer.
func (r Recorder) CreateConsumer(k Key, group, consumer string) {
	r.command(k.DB, "XGROUP", "CREATECONSUMER", k.Name, group, consumer)
}

// DeleteConsumer records that a consumer is gone, with its pending entries.
func (r Recorder) DeleteConsumer(k Key, group, consumer string) {
	r.command(k.DB, "XGROUP", "DELCONSUMER", k.Name, group, consumer)
}

// Deliver records that an entry, which is in the stream, is pending for a consumer.
func (r Recorder) Deliver(k Key, group, consumer string, p rdb.Pending) {
	for _, w := range r {
		w.join(head{verb: verbClaim, key: k, group: group, consumer: consumer, deliveredAt: p.DeliveredAt, deliveries: p.Deliveries}, p.ID.String())
	}
}

// Nack records that an entry is pending without a consumer.
func (r Recorder) Nack(k Key, group string, id rdb.ID, deliveries int64) {
	for _, w := range r {
		if w.require(k, nacks, sinceNacks) {
			w.join(head{verb: verbNack, key: k, group: group, deliveries: deliveries}, id.String())
		}
	}
}

// Acknowledge records that an entry is no longer pending.
func (r Recorder) Acknowledge(k Key, group string, id rdb.ID) {
	for _, w := range r {
		w.join(head{verb: verbAck, key: k, group: group}, id.String())
	}
}
