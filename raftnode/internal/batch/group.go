package batch

import (
	"context"

	"github.com/tenuredb/tenure/fsm"
)

// A group is the writes of several clients that go in one batch, in a fixed order and with no other
// write between them. They are held in the queue until every seat has a write there, or has been left.
// That holds again each time that they are sent again, so deferred writes keep their order too.
type group struct {
	batcher *Batcher
	missing int // seats that are neither left nor have a write in the queue; guarded by queue.mu
}

// A Seat is one client's place in a group. Its holder must Leave it, and soon, because the others wait.
type Seat struct {
	group   *group
	arrival Arrival
	left    bool // guarded by queue.mu
}

// NewGroup returns the seats of a new group, in order. Its writes are to fit in [MaxBytes] together.
func (b *Batcher) NewGroup(size int) []Seat {
	g, seats := &group{batcher: b, missing: size}, make([]Seat, size)
	first := Arrival(b.arrivals.Add(uint64(size))) - Arrival(size) + 1
	for i := range seats {
		seats[i] = Seat{group: g, arrival: first + Arrival(i)}
	}
	return seats
}

// Write is [Batcher.Write] from the seat, which must not have been left.
func (s *Seat) Write(ctx context.Context, p fsm.Pipeline) (Written, error) {
	return s.group.batcher.write(ctx, &request{pipeline: p, arrival: s.arrival, group: s.group})
}

// Leave says that no further write comes from the seat. It may be called again, and on a nil Seat,
// but not during a Write.
func (s *Seat) Leave() {
	if s == nil {
		return
	}
	q := &s.group.batcher.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if s.left {
		return
	}
	s.left = true
	s.group.missing--
	if s.group.missing == 0 {
		q.wake.Send()
	}
}

// The methods below take a nil group, for a write that has none, and need the lock of the queue.

func (g *group) isComplete() bool { return g == nil || g.missing == 0 }

func (g *group) noteQueued() {
	if g != nil {
		g.missing--
	}
}

func (g *group) noteUnqueued() {
	if g != nil {
		g.missing++
	}
}

// wholeGroups lowers a count of the first requests so that it splits no group, unless the first alone is too large.
func wholeGroups(requests []*request, count int) int {
	for whole := count; whole > 0; whole-- {
		if whole == len(requests) || requests[whole].group == nil || requests[whole].group != requests[whole-1].group {
			return whole
		}
	}
	return count
}
