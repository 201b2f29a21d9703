package raftnode

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
)

// placeMemory is about what a waiter takes for each of its keys, if it is alone in those lines.
const placeMemory = 128

// A digest stands for a place, or for the name of a consumer group. It has a fixed size, keeps
// no command's memory alive, and is computed before a lock is taken. Its seeds are secret, so two
// values share one only by a chance of 2⁻¹²⁸.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf[T command.Place | string](value T) digest {
	return digest{maphash.Comparable(digestSeeds[0], value), maphash.Comparable(digestSeeds[1], value)}
}

// digestsOf returns one digest for each different place, in no order.
func digestsOf(places []command.Place) []digest {
	digests := make([]digest, len(places))
	for i, p := range places {
		digests[i] = digestOf(p)
	}
	slices.SortFunc(digests, func(a, b digest) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	return slices.Compact(digests)
}

// rivals names one of the lines at a place.
type rivals struct {
	manner command.Manner
	group  digest
}

// A line is the waiters at one place that have the same rivals, oldest first. It is never empty.
type line struct {
	waiters []*waiter
	next    *line // at the same place; only a stream has several
}

// lines has the first line at each place. A waiter may be in a million, so they are kept small.
type lines map[digest]*line

// of returns the line at a place in which w stands, or would.
func (ls lines) of(w *waiter, place digest) []*waiter {
	l, _ := ls.find(w, place)
	if l == nil {
		return nil
	}
	return l.waiters
}

func (ls lines) find(w *waiter, place digest) (found, before *line) {
	for found = ls[place]; found != nil && found.waiters[0].rivals != w.rivals; found = found.next {
		before = found
	}
	return found, before
}

func (ls lines) add(w *waiter, place digest) {
	l, _ := ls.find(w, place)
	if l == nil {
		l = &line{next: ls[place]}
		ls[place] = l
		w.heads++
	}
	l.waiters = append(l.waiters, w)
}

// remove returns who is then first in the line, if anyone.
func (ls lines) remove(w *waiter, place digest) (first *waiter) {
	l, before := ls.find(w, place)
	at := slices.Index(l.waiters, w)
	l.waiters = slices.Delete(l.waiters, at, at+1)
	switch {
	case len(l.waiters) > 0:
		if at == 0 {
			l.waiters[0].heads++
		}
		return l.waiters[0]
	case before != nil:
		before.next = l.next
	case l.next != nil:
		ls[place] = l.next
	default:
		delete(ls, place)
	}
	return nil
}
