package raftnode

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

// Blocked clients are local to their node. Each waits in line at its keys. When an entry
// fills one, the first in line tries its command again; if it takes something, it calls the
// next. So a dead node's clients take nothing, and a failover disturbs nobody.
//
// A stream has several lines: one for each consumer group, and one for its plain readers. Those
// take nothing away, so all are called at once.

// placesPerLock is how many of its places a waiter visits before it lets go of the lock, for which
// the goroutine that applies the log may be waiting.
const placesPerLock = 256

// waiters are the blocked clients of a node. There is at most one waiter for each client.
type waiters struct {
	mu     sync.Mutex
	all    map[*waiter]struct{}
	lines  lines
	asleep int
	latest occasion

	turns atomic.Uint64   // counts the tries that have ended, and the waiters that have left
	moved watched[uint64] // a recent value of turns
}

// An occasion numbers a cause to call waiters, from 1. A call keeps its occasion as it passes
// down a line, so a waiter whose time is up can tell the calls that came before that.
type occasion uint64

type waiter struct {
	places []digest
	rivals rivals
	wake   bell
	asleep bool // its first try found nothing
	heads  int  // how many lines it is first in

	// The earliest call that the try under way answers, and the earliest since it began.
	answering, called occasion
}

func newWaiter(wait command.Wait) *waiter {
	return &waiter{places: digestsOf(wait.Places), rivals: rivals{wait.Manner, digestOf(wait.Group)}, wake: newBell()}
}

// competes reports whether the order of the waiter's lines matters.
func (w *waiter) competes() bool { return w.rivals.manner != command.Reading }

// owes returns the earliest call that w has yet to finish a try for, or 0.
func (w *waiter) owes() occasion { return cmp.Or(w.answering, w.called) }

func (w *waiter) call(on occasion) {
	w.called = min(on, cmp.Or(w.called, on))
	w.wake.ring()
}

// visit calls step for each place of w, with the lock held, until it returns false.
func (ws *waiters) visit(w *waiter, step func(place digest) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for i, place := range w.places {
		if i > 0 && i%placesPerLock == 0 {
			ws.mu.Unlock()
			ws.mu.Lock()
		}
		if !step(place) {
			return
		}
	}
}

// someAhead reports whether anyone ahead of w in its lines is so. Before w joins, all are ahead.
func (ws *waiters) someAhead(w *waiter, is func(*waiter) bool) (found bool) {
	if !w.competes() {
		return false
	}
	ws.visit(w, func(place digest) bool {
		line := ws.lines.of(w, place)
		at := slices.IndexFunc(line, func(other *waiter) bool { return other == w || is(other) })
		found = at >= 0 && line[at] != w
		return !found
	})
	return found
}

// await returns once done is true, or ctx has ended. It asks again whenever a waiter has had its
// turn. The asking may take long, and so holds no lock that those need.
func (ws *waiters) await(ctx context.Context, done func() bool) {
	for ctx.Err() == nil {
		before := ws.moved.load()
		if done() {
			return
		}
		_, _ = ws.moved.await(ctx, func(now uint64) bool { return now != before })
	}
}

func (ws *waiters) endTurn() { ws.moved.store(ws.turns.Add(1)) }

// awaitTurn is for a waiter whose time is up. It reports whether the calls that are passing
// down its lines reach it: a line is served one waiter at a time, and what was pushed before
// a timeout is still theirs. It waits for no later call, as a busy stream never runs out of them.
// Nor does it wait beyond patience: without a leader, each try ahead takes a request timeout.
func (ws *waiters) awaitTurn(ctx context.Context, w *waiter, patience time.Duration) (reached bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ws.mu.Lock()
	cutoff := ws.latest
	ws.mu.Unlock()
	ws.await(ctx, func() bool {
		owed := ws.someAhead(w, func(other *waiter) bool { return other.owes() != 0 && other.owes() <= cutoff })
		ws.mu.Lock()
		defer ws.mu.Unlock()
		reached = w.called != 0
		return reached || !owed
	})
	return reached
}

// join comes before the first try, so that no push can fall between the two.
func (ws *waiters) join(w *waiter) {
	ws.mu.Lock()
	if ws.lines == nil {
		ws.all, ws.lines = map[*waiter]struct{}{}, lines{}
	}
	ws.all[w] = struct{}{}
	ws.mu.Unlock()
	ws.visit(w, func(place digest) bool {
		ws.lines.add(w, place)
		return true
	})
}

// begin comes before a try, which answers all the calls so far.
func (ws *waiters) begin(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.answering, w.called = w.called, 0
	select {
	case <-w.wake:
	default:
	}
}

// sleep follows a try that found nothing.
func (ws *waiters) sleep(w *waiter) {
	defer ws.endTurn()
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.answering = 0; !w.asleep {
		w.asleep = true
		ws.asleep++
	}
}

// leave calls the next in each line, if there may be something left for them.
func (ws *waiters) leave(w *waiter, took bool) {
	defer ws.endTurn()
	ws.mu.Lock()
	if took && w.owes() == 0 {
		ws.latest++
		w.answering = ws.latest
	}
	ws.mu.Unlock()
	ws.visit(w, func(place digest) bool {
		next := ws.lines.remove(w, place)
		if next != nil && w.competes() && w.owes() != 0 {
			next.call(w.owes())
		}
		return true
	})

	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.asleep {
		ws.asleep--
	}
	delete(ws.all, w)
	if len(ws.all) == 0 && len(w.places) > placesPerLock {
		ws.all, ws.lines = nil, nil // a map keeps the memory of its largest size
	}
}

// signal runs on the goroutine that applies the log. Its work follows the size of the entry and
// the number of waiters, and not the number of keys that they wait for.
func (ws *waiters) signal(notices command.Notices) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.latest++
	if len(ws.all) == 0 {
		return
	}
	if notices.Swapped || notices.Emptied {
		for w := range ws.all {
			if w.heads > 0 || !w.competes() {
				ws.callFor(w, notices.Swapped)
			}
		}
	}
	ws.callAt(notices.Dropped, false)
	ws.callAt(notices.Filled, true)
}

// callAt calls the first in each line at the places, and all plain readers.
func (ws *waiters) callAt(places []command.Place, filled bool) {
	// An entry may name a place thousands of times, and a place may have thousands of waiters.
	done := map[*line]bool{}
	for _, p := range places {
		for l := ws.lines[digestOf(p)]; l != nil && !done[l]; l = l.next {
			done[l] = true
			called := l.waiters
			if called[0].competes() {
				called = called[:1]
			}
			for _, w := range called {
				ws.callFor(w, filled)
			}
		}
	}
}

// callFor calls a waiter for a change to one of its places. If that has only lost something, it
// calls only a consumer, to learn whether its group is gone.
func (ws *waiters) callFor(w *waiter, filled bool) {
	if filled || w.rivals.manner == command.Consuming {
		w.call(ws.latest)
	}
}

func (ws *waiters) count() int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.asleep
}
