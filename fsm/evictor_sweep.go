package fsm

import (
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// sampleStep is about how many keys a sweep looks at in one step.
const sampleStep = 64

// A sweep goes round and round the keys of all databases, in the order of their hashes. So each stretch of it is a fair
// sample, and one round shows whether anything can be evicted.
type sweep struct {
	cursor uint64 // the position at which the next sample begins
	// sinceCandidate counts the keys that it has passed since one that may be evicted.
	sinceCandidate int
	buffer         []keyspace.Candidate
}

// sample returns the next keys that may be evicted, and how many such samples a whole round would have. It stops when it
// has the wanted amount, or has passed over about so many other keys. The next sample overwrites this one.
func (w *sweep) sample(s *state, now int64, wanted amount, others int) (sample []keyspace.Candidate, parts int) {
	tx, steps := s.keys.Read(s.time, now), s.keys.Len()/sampleStep+1
	width := math.MaxUint64 / uint64(steps) // of the positions of one step, less 1
	var found amount
	w.buffer = w.buffer[:0]
	for step := range steps {
		if found.covers(wanted) || step*sampleStep > found.keys+others {
			return w.buffer, (steps-1)/step + 1
		}
		w.sinceCandidate += sampleStep
		tx.VisitCandidates(&s.shared.Memory.Settings, w.cursor, width, func(c keyspace.Candidate) {
			policies := &s.shared.Policies[c.DB]
			if !policies.SparesAny || !policies.Spares(c.Key()) { // to get the name takes a copy
				w.buffer, w.sinceCandidate = append(w.buffer, c), 0
				found.add(c)
			}
		})
		w.cursor += width + 1
	}
	return w.buffer, 1
}

// An amount of keys is reached when either of its parts is.
type amount struct {
	keys  int
	bytes int64
}

func (a amount) covers(b amount) bool { return a.keys >= b.keys || a.bytes >= b.bytes }
func (a amount) times(n int) amount   { return amount{a.keys * n, a.bytes * int64(n)} }

func (a *amount) add(c keyspace.Candidate) { a.keys, a.bytes = a.keys+1, a.bytes+int64(c.Bytes) }

func sum(candidates []keyspace.Candidate) (total amount) {
	for _, c := range candidates {
		total.add(c)
	}
	return total
}
