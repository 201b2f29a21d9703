package keyspace

import "cmp"

// A group is the storage of a consumer group. It is changed only within [streamLog.changeGroup].
type group struct {
	name string
	Cursor
	consumers rope[consumer]
	pending   rope[Pending]
	queue     rope[queuePlace] // the pending entries again, the longest idle first
}

// A queuePlace is the part of a [Pending] that orders a group's queue.
type queuePlace struct {
	deliveredAt int64
	order       uint64
	id          StreamID
}

func (p Pending) place() queuePlace { return queuePlace{p.DeliveredAt, p.Order, p.ID} }

func (p queuePlace) compareTo(to queuePlace) int {
	return cmp.Or(cmp.Compare(p.deliveredAt, to.deliveredAt), cmp.Compare(p.order, to.order), p.id.Compare(to.id))
}

type consumer struct {
	name         string
	seen, active int64
	owns         rope[StreamID] // its part of the group's pending entries
}

// changeConsumer lets change alter a consumer that exists.
func (g *group) changeConsumer(name string, change func(*consumer)) {
	i, c, _ := seek(&g.consumers, name)
	c.owns.gen = g.consumers.gen
	change(&c)
	g.consumers.set(i, c)
}

// assign records a pending entry, in the place of any with its ID. Its consumer exists, unless it is nacked.
func (g *group) assign(p Pending) {
	i, old, found := seek(&g.pending, p.ID)
	if found {
		g.disown(old)
		g.dequeue(old)
	}
	if !p.IsNacked() {
		g.changeConsumer(p.Consumer, func(c *consumer) {
			at, _, _ := seek(&c.owns, p.ID)
			c.owns.insert(at, p.ID)
			p.Consumer = c.name // one copy serves them all
		})
	}
	place, _, _ := seek(&g.queue, p.place())
	g.queue.insert(place, p.place())
	if found {
		g.pending.set(i, p)
	} else {
		g.pending.insert(i, p)
	}
}

// release removes pending entry i.
func (g *group) release(i int) {
	p := g.pending.at(i)
	g.disown(p)
	g.dequeue(p)
	g.pending.cut(i, i+1)
}

// countThrough counts the places in the queue whose time is deliveredAt, or earlier.
func (g *group) countThrough(deliveredAt int64) int {
	return g.queue.search(func(p queuePlace) bool { return p.deliveredAt > deliveredAt })
}

// lastOrder returns the lowest Order that puts p behind all the others of its time.
func (g *group) lastOrder(p Pending) uint64 {
	ahead := g.countThrough(p.DeliveredAt)
	if ahead == 0 {
		return 0
	}
	switch last := g.queue.at(ahead - 1); {
	case last.deliveredAt != p.DeliveredAt:
		return 0
	case p.ID.Before(last.id):
		return last.order + 1
	default:
		return last.order
	}
}

func (g *group) dequeue(p Pending) {
	i, _, _ := seek(&g.queue, p.place())
	g.queue.cut(i, i+1)
}

func (g *group) disown(p Pending) {
	if p.IsNacked() {
		return
	}
	g.changeConsumer(p.Consumer, func(c *consumer) {
		at, _, _ := seek(&c.owns, p.ID)
		c.owns.cut(at, at+1)
	})
}
