package raftnode

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

// Blocked clients are local to their node. Each waits in line at its keys. When an entry
// fills one, the first in line tries its command again; if it takes something, it calls the
// next. So a dead node's clients take nothing, and a failover disturbs nobody.
//
// A stream has several lines: one for each consumer group, and one for each plain reader.

// placeMemory is about what a waiter takes for each of its keys.
const placeMemory = 128

// waiters are the lines. There is at most one waiter for each client.
type waiters struct {
	mu     sync.Mutex
	lines  map[command.Place]map[rivals][]*waiter
	asleep int
	latest occasion
	moved  watched[struct{}] // a called waiter has had its turn
}

// An occasion numbers a cause to call waiters, from 1. A call keeps its occasion as it passes
// down a line, so a waiter whose time is up can tell the calls that came before that.
type occasion uint64

// rivals names one of the lines at a place.
type rivals struct {
	manner command.Manner
	group  string
	reader *waiter // which has its line to itself
}

type waiter struct {
	places []command.Place
	rivals rivals
	wake   bell
	asleep bool // its first try found nothing

	// The earliest call that the try under way answers, and the earliest since it began.
	answering, called occasion
}

func newWaiter(wait command.Wait) *waiter {
	w := &waiter{places: wait.Places, rivals: rivals{manner: wait.Manner, group: wait.Group}, wake: newBell()}
	if wait.Manner == command.Reading {
		w.rivals.reader = w
	}
	return w
}

// owes returns the earliest call that w has yet to finish a try for, or 0.
func (w *waiter) owes() occasion { return cmp.Or(w.answering, w.called) }

func (w *waiter) call(on occasion) {
	w.called = min(on, cmp.Or(w.called, on))
	w.wake.ring()
}

// some reports whether anyone in the lines of w is so.
func (ws *waiters) some(w *waiter, is func(*waiter) bool) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.ContainsFunc(w.places, func(p command.Place) bool { return slices.ContainsFunc(ws.lines[p][w.rivals], is) })
}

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
	_, _ = ws.moved.await(ctx, func(struct{}) bool {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		reached = w.called != 0
		return reached || !ws.isOwedAhead(w, cutoff)
	})
	return reached
}

// isOwedAhead reports whether someone ahead of w has yet to answer a call up to cutoff.
func (ws *waiters) isOwedAhead(w *waiter, cutoff occasion) bool {
	for _, p := range w.places {
		for _, other := range ws.lines[p][w.rivals] {
			if other == w {
				break
			}
			if owed := other.owes(); owed != 0 && owed <= cutoff {
				return true
			}
		}
	}
	return false
}

// join comes before the first try, so that no push can fall between the two.
func (ws *waiters) join(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.lines == nil {
		ws.lines = map[command.Place]map[rivals][]*waiter{}
	}
	for _, p := range w.places {
		if ws.lines[p] == nil {
			ws.lines[p] = map[rivals][]*waiter{}
		}
		if line := ws.lines[p][w.rivals]; len(line) == 0 || line[len(line)-1] != w { // a key may be named twice
			ws.lines[p][w.rivals] = append(line, w)
		}
	}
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
	defer ws.moved.store(struct{}{})
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.answering = 0; !w.asleep {
		w.asleep = true
		ws.asleep++
	}
}

// leave calls the next in each line, if there may be something left for them.
func (ws *waiters) leave(w *waiter, took bool) {
	defer ws.moved.store(struct{}{})
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.asleep {
		ws.asleep--
	}
	passed := w.owes()
	if passed == 0 && took {
		ws.latest++
		passed = ws.latest
	}
	for _, p := range w.places {
		lines := ws.lines[p]
		if line := slices.DeleteFunc(lines[w.rivals], func(other *waiter) bool { return other == w }); len(line) > 0 {
			if lines[w.rivals] = line; passed != 0 {
				line[0].call(passed)
			}
		} else if delete(lines, w.rivals); len(lines) == 0 {
			delete(ws.lines, p)
		}
	}
}

func (ws *waiters) signal(notices command.Notices) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.latest++
	// An entry may name a place thousands of times, and a place may have thousands of lines.
	filled := map[command.Place]bool{}
	if notices.Swapped || notices.Emptied {
		for p := range ws.lines {
			filled[p] = notices.Swapped
		}
	}
	for _, p := range notices.Dropped {
		if ws.lines[p] != nil {
			filled[p] = notices.Swapped
		}
	}
	for _, p := range notices.Filled {
		if ws.lines[p] != nil {
			filled[p] = true
		}
	}
	for p, isFilled := range filled {
		ws.callFirsts(p, isFilled)
	}
}

// callFirsts calls the first in each line at a place. If that has only lost something, it
// calls only consumers, to learn whether their group is gone.
func (ws *waiters) callFirsts(p command.Place, filled bool) {
	for rivals, line := range ws.lines[p] {
		if filled || rivals.manner == command.Consuming {
			line[0].call(ws.latest)
		}
	}
}

func (ws *waiters) count() int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.asleep
}
