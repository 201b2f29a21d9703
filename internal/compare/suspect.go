package compare

import "time"

const (
	// leastLooks is how many looks a suspect gets, however long they take.
	leastLooks = 8
	// leastStill is for how many looks in a row one side must have shown the same, for a suspect to differ.
	leastStill = 6
	// leastStillInStep is the same for both sides together, while the looks wait for the cluster to catch up.
	leastStillInStep = 4
)

// A keyID names a key.
type keyID struct {
	db   int
	name string
}

// A suspect is an aspect of a key, or one element, on which the sides have disagreed at every look so far.
type suspect struct {
	key    keyID
	aspect aspect

	// These are set only for oneElement.
	kind, element string
	valueSize     int

	since          time.Time // of the first look by the rechecker
	looks          int
	source, target history
	stillInStep    int  // the latest looks in a row that were in step, and at which neither side changed
	proven         bool // stillInStep has reached leastStillInStep
}

// A history is what one side has shown of a suspect.
type history struct {
	latest sight
	still  int // the latest looks in a row that showed it
}

func (h *history) add(r *rules, v sight) {
	if !r.same(h.latest, v) {
		h.still = 0
	}
	h.latest = v
	h.still++
}

// size returns about how many bytes the suspect takes, or its element in a reply.
func (s *suspect) size() int { return len(s.key.name) + len(s.element) + s.valueSize }

// note records a look at which the sides disagreed. inStep says that the target had applied all that the
// source showed.
func (s *suspect) note(r *rules, source, target sight, inStep bool) {
	s.looks++
	s.source.add(r, source)
	s.target.add(r, target)
	s.stillInStep = min(s.stillInStep+1, s.source.still, s.target.still)
	if !inStep {
		s.stillInStep = 0
	}
	s.proven = s.proven || s.stillInStep >= leastStillInStep
}

// differs reports whether a suspect that has had all its looks differs for good. If not, it is changing.
//
// A copy that only lags behind a busy key changes as that key does. So the two differ if either side held still
// for the later half of the looks, whatever the other did. They also differ if both held still for a few looks
// that were in step, as lag cannot explain those.
func (s *suspect) differs() bool {
	return s.proven || max(s.source.still, s.target.still) >= max(leastStill, s.looks/2)
}
