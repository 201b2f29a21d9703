package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/raftnode"
)

const (
	// maxTurn bounds the waiters of a turn, as [raftnode.MaxRequestBytes] does their calls.
	maxTurn = 2048
	// slowTurn is how long the next turn waits for the previous one. After that, a waiter that is still
	// trying holds up only its own queues.
	slowTurn = 100 * time.Millisecond
)

// A scheduler gives turns to the waiters of ready queues.
//
// A turn is some waiters whose tries are one group of writes, oldest first. So a crowd is served by a few log
// entries, and no push can come between two of those tries and let the younger waiter overtake. Each waiter
// makes its try itself, with its own session, and gives up its seat if its client has left.
type scheduler struct {
	queues   *waitQueues
	newGroup func(seats int) []raftnode.Seat
	pass     uint64 // counts the times that it has looked for waiters
}

// A turn counts its waiters that are still trying. It is guarded by waitQueues.mu.
type turn struct {
	trying int
	over   chan struct{}
}

// A turnPart is one waiter's part in a turn. It is zero for a try outside any.
type turnPart struct {
	turn     *turn
	seat     *raftnode.Seat
	followed bool // the next waiter in one of its queues may have a part too
}

// end needs the lock of the queues.
func (p turnPart) end() {
	if p.turn == nil {
		return
	}
	p.seat.Leave()
	p.turn.trying--
	if p.turn.trying == 0 {
		close(p.turn.over)
	}
}

// run gives turns until ctx ends.
func (s *scheduler) run(ctx context.Context) {
	for {
		select {
		case <-s.queues.changed:
		case <-ctx.Done():
			return
		}
		t := s.beginTurn()
		s.queues.scheduled.Store(s.pass)
		if t == nil {
			continue
		}
		select {
		case <-t.over:
		case <-time.After(slowTurn):
			s.queues.changed.Send() // there may be waiters for whom the turn had no room
		case <-ctx.Done():
		}
	}
}

// beginTurn wakes the waiters that are next, or returns nil if there are none.
func (s *scheduler) beginTurn() *turn {
	chosen := s.next()
	if len(chosen) == 0 {
		return nil
	}
	t, seats := &turn{trying: len(chosen), over: make(chan struct{})}, s.newGroup(len(chosen))
	q := s.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, c := range chosen {
		q.letOthersIn(i)
		part := turnPart{t, &seats[i], c.followed}
		if c.left {
			part.end()
			q.changed.Send()
			continue
		}
		c.part = part
		c.wakeUp()
	}
	return t
}

// next returns the waiters for the next turn, oldest first.
func (s *scheduler) next() []choice {
	s.pass++
	s.finishSweep()
	candidates := s.candidates()
	slices.SortFunc(candidates, func(a, b *waiter) int { return cmp.Compare(a.number, b.number) })
	return s.choose(candidates)
}

// finishSweep makes ready all the queues that an entry such as SWAPDB may concern.
func (s *scheduler) finishSweep() {
	q := s.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	sweeping, step := q.sweep, 0
	if sweeping.since == 0 {
		return
	}
	for _, at := range q.queues {
		for ; at != nil; at = at.next {
			if first := at.waiters[0]; first.competes() && first.caresAbout(sweeping.filled) {
				q.makeReady(at, sweeping.since, sweeping.latest)
			}
		}
		step++
		q.letOthersIn(step)
	}
	if q.sweep == sweeping {
		q.sweep = sweep{}
	}
}

// candidates returns the waiters in the windows of the ready queues, up to any that is still trying.
func (s *scheduler) candidates() (found []*waiter) {
	q := s.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held {
		return nil
	}
	listed := q.ready
	q.ready = nil
	for i, at := range listed {
		q.letOthersIn(i)
		at.listed = at.isReady()
		if !at.listed {
			continue
		}
		q.ready = append(q.ready, at)
		for _, w := range at.waiters[:min(at.window(), len(at.waiters))] {
			if w.trying {
				break
			}
			if w.pass != s.pass {
				w.pass = s.pass
				found = append(found, w)
			}
		}
	}
	return found
}

// A choice is a waiter that is to have a part in the next turn.
type choice struct {
	*waiter
	followed bool // as in turnPart
}

// choose takes candidates, oldest first, and returns those that fit in a turn and overtake nobody.
//
// A waiter takes from whichever of its keys it names first, so it matters in which queue it is next. As in
// Redis, that must be the queue that has been ready longest. A later one, which may be refilled without end,
// cannot hold it back.
func (s *scheduler) choose(candidates []*waiter) (chosen []choice) {
	q := s.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	last := map[*queue]*waiter{} // in each queue, the one up to which all are chosen
	size := 0
	for i, w := range candidates {
		q.letOthersIn(i)
		if len(chosen) == maxTurn || len(chosen) > 0 && size+w.size > raftnode.MaxRequestBytes {
			break
		}
		var nextIn []*queue // the ready queues in which w is next, and has others behind it
		// These are the earliest readySince of the queues in which w is next, and of those in which it is not.
		nextSince, behindSince, followed := anyWakeup, anyWakeup, false
		q.eachReadyQueue(w, func(at *queue) {
			place := at.placeOf(w)
			if place > 0 && at.waiters[place-1] != last[at] {
				behindSince = min(behindSince, at.readySince)
				return
			}
			nextSince = min(nextSince, at.readySince)
			if place+1 < len(at.waiters) {
				nextIn, followed = append(nextIn, at), followed || at.window() > 1
			}
		})
		if w.left || nextSince >= behindSince {
			continue
		}
		for _, at := range nextIn {
			last[at] = w
		}
		chosen, size = append(chosen, choice{w, followed}), size+w.size
	}
	return chosen
}
