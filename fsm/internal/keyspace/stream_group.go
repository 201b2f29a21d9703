package keyspace

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// MaxStreamName is the longest name of a group, a consumer, a producer or its message. A name is compared once for
// each entry that a command handles, so its length multiplies the work.
const MaxStreamName = 4096

// Unknown stands for a count that cannot be told, or the time of what has yet to happen.
const Unknown = -1

// A Group is a consumer group that exists. It is valid until a group of its stream is created
// or destroyed. Each change to it takes logarithmic time, unless it says otherwise.
type Group struct {
	stream Stream
	rank   int
}

// A Cursor says how far a group has read.
type Cursor struct {
	Delivered StreamID // the group is handed the entries above it
	Read      int64    // how many of the entries ever added that makes, or Unknown
}

// A Consumer describes one member of a group. Its times are Unix milliseconds.
type Consumer struct {
	Name    string
	Seen    int64 // when it last asked for entries
	Active  int64 // when it last took one on, or Unknown
	Pending int
}

// A Pending entry was delivered, and has not been acknowledged. The entry itself may be gone.
type Pending struct {
	ID          StreamID
	Consumer    string
	DeliveredAt int64 // Unix milliseconds, or Unknown if it is nacked
	Deliveries  int64
	// Order ranks the entries with one DeliveredAt, and their IDs break its ties. [Group.Enqueue] chooses it.
	Order uint64
}

// IsNacked reports whether XNACK has given the entry back to its group. It then has no Consumer.
func (p Pending) IsNacked() bool { return p.DeliveredAt == Unknown }

// Group finds a group by name.
func (s Stream) Group(name string) (Group, bool) {
	i, _, found := seek(&s.open().groups, name)
	return Group{s, i}, found
}

// CountGroups counts the groups.
func (s Stream) CountGroups() int { return s.open().groups.len() }

// Groups yields the groups in the order of their names.
func (s Stream) Groups() iter.Seq[Group] {
	return func(yield func(Group) bool) {
		for i := range s.CountGroups() {
			s.tx.Spend(SeekWork)
			if !yield(Group{s, i}) {
				return
			}
		}
	}
}

// CreateGroup adds a group to a stream that exists. It reports false if the name is taken.
func (s Stream) CreateGroup(name string, at Cursor) bool {
	g, found := s.Group(name)
	if !found {
		s.editMetadata(func(l *streamLog) { l.addGroup(g.rank, name, at) })
		s.tx.effects.CreateGroup(s.at(), at.forReplica(name))
	}
	return !found
}

func (g Group) open() group { return g.stream.open().groups.at(g.rank) }

func (g Group) edit(change func(*streamLog, *group)) {
	g.stream.editMetadata(func(l *streamLog) {
		l.changeGroup(g.rank, func(stored *group) { change(l, stored) })
	})
}

// Stream returns the stream that the group reads.
func (g Group) Stream() Stream { return g.stream }

// Name returns the group's name.
func (g Group) Name() string { return g.open().name }

// Destroy removes the group, in time proportional to its consumers.
func (g Group) Destroy() {
	g.stream.tx.Spend(SkipWork.Times(g.CountConsumers()))
	g.stream.editMetadata(func(l *streamLog) {
		g.stream.tx.effects.DestroyGroup(g.stream.at(), l.groups.at(g.rank).name)
		l.dropGroup(g.rank)
	})
}

// Cursor returns how far the group has read.
func (g Group) Cursor() Cursor { return g.open().Cursor }

// SetCursor moves the group.
func (g Group) SetCursor(at Cursor) {
	g.edit(func(_ *streamLog, stored *group) {
		stored.Cursor = at
		g.stream.tx.effects.MoveGroup(g.stream.at(), at.forReplica(stored.name))
	})
}

func (c consumer) describe() Consumer { return Consumer{c.name, c.seen, c.active, c.owns.len()} }

// Consumer finds a consumer by name.
func (g Group) Consumer(name string) (Consumer, bool) {
	stored := g.open()
	_, c, found := seek(&stored.consumers, name)
	return c.describe(), found
}

// CountConsumers counts the consumers.
func (g Group) CountConsumers() int {
	stored := g.open()
	return stored.consumers.len()
}

// Consumers yields the consumers in the order of their names. The group must not change meanwhile.
func (g Group) Consumers() iter.Seq[Consumer] {
	stored := g.open()
	return func(yield func(Consumer) bool) {
		metered(g.stream.tx, StepWork, stored.consumers.walk(0, Tail))(func(c consumer) bool { return yield(c.describe()) })
	}
}

// See notes that a consumer was seen now. It reports whether it had to create the consumer.
func (g Group) See(name string) (created bool) {
	now := g.stream.tx.now
	g.edit(func(l *streamLog, stored *group) {
		i, _, found := seek(&stored.consumers, name)
		created = !found
		if created {
			l.addConsumer(stored, i, name, now, Unknown)
			g.stream.tx.effects.CreateConsumer(g.stream.at(), stored.name, name)
		} else {
			stored.changeConsumer(name, func(c *consumer) { c.seen = now })
		}
	})
	return created
}

// Activate notes that a consumer, which exists, took on entries now.
func (g Group) Activate(name string) {
	g.edit(func(_ *streamLog, stored *group) {
		stored.changeConsumer(name, func(c *consumer) { c.active = g.stream.tx.now })
	})
}

// DeleteConsumer removes a consumer that exists, and its pending entries one by one.
func (g Group) DeleteConsumer(name string) {
	c, _ := g.Consumer(name)
	g.stream.tx.Spend(SeekWork.Times(c.Pending))
	g.edit(func(l *streamLog, stored *group) {
		i, _, _ := seek(&stored.consumers, name)
		l.dropConsumer(stored, i)
		g.stream.tx.effects.DeleteConsumer(g.stream.at(), stored.name, name)
	})
}

// CountPending counts the pending entries.
func (g Group) CountPending() int {
	stored := g.open()
	return stored.pending.len()
}

// CountPendingBefore counts the pending entries whose IDs are lower than id.
func (g Group) CountPendingBefore(id StreamID) int {
	stored := g.open()
	i, _, _ := seek(&stored.pending, id)
	return i
}

// PendingAt returns the pending entry with index i in the order of IDs, which must be in range.
func (g Group) PendingAt(i int) Pending {
	stored := g.open()
	g.stream.tx.Spend(SeekWork)
	return stored.pending.at(i)
}

// Pending finds a pending entry.
func (g Group) Pending(id StreamID) (Pending, bool) {
	stored := g.open()
	_, p, found := seek(&stored.pending, id)
	return p, found
}

// PendingFrom yields the pending entries from id on. The group must not change meanwhile.
func (g Group) PendingFrom(id StreamID) iter.Seq[Pending] {
	stored := g.open()
	i, _, _ := seek(&stored.pending, id)
	return metered(g.stream.tx, StepWork, stored.pending.walk(i, Tail))
}

// OwnedFrom is like PendingFrom, for one consumer. If there is none, it yields nothing.
func (g Group) OwnedFrom(name string, id StreamID) iter.Seq[Pending] {
	stored := g.open()
	return func(yield func(Pending) bool) {
		if _, c, found := seek(&stored.consumers, name); found {
			i, _, _ := seek(&c.owns, id)
			metered(g.stream.tx, SeekWork, c.owns.walk(i, Tail))(func(id StreamID) bool {
				_, p, _ := seek(&stored.pending, id)
				return yield(p)
			})
		}
	}
}

// Queue yields the pending entries in the order in which XREADGROUP claims them: the nacked ones, and
// then the longest idle first. The group must not change meanwhile.
func (g Group) Queue() iter.Seq[Pending] { return g.QueueFrom(0) }

// QueueFrom is Queue without its first entries.
func (g Group) QueueFrom(skipped int) iter.Seq[Pending] {
	stored := g.open()
	return func(yield func(Pending) bool) {
		metered(g.stream.tx, SeekWork, stored.queue.walk(skipped, Tail))(func(place queuePlace) bool {
			_, p, _ := seek(&stored.pending, place.id)
			return yield(p)
		})
	}
}

// CountNacked counts the pending entries that have no consumer.
func (g Group) CountNacked() int {
	stored := g.open()
	return stored.countThrough(Unknown)
}

// Enqueue is like Assign, but puts the entry behind all the others with its DeliveredAt, whatever its Order. It needs
// versions.StreamOptions, as does a nacked entry.
func (g Group) Enqueue(p Pending) {
	g.edit(func(_ *streamLog, stored *group) {
		p.Order = stored.lastOrder(p)
		stored.assign(p)
		g.emitPending(stored.name, p)
	})
}

// Assign records a pending entry, in the place of any with its ID. Its consumer must exist, unless it is nacked.
func (g Group) Assign(p Pending) {
	g.edit(func(_ *streamLog, stored *group) {
		stored.assign(p)
		g.emitPending(stored.name, p)
	})
}

// Release removes a pending entry, and reports whether there was one.
func (g Group) Release(id StreamID) bool {
	before := g.open()
	i, _, found := seek(&before.pending, id)
	if found {
		g.edit(func(_ *streamLog, stored *group) { stored.release(i) })
		g.stream.tx.effects.Acknowledge(g.stream.at(), before.name, rdb.ID(id))
	}
	return found
}
