// Package clock is the cluster clock: the time with which the leader stamps entries.
//
// Cluster time runs on the leader's monotonic clock, which no step of a wall clock
// affects. Followers keep an estimate of it, so that the next leader carries on from
// there. Wall clocks only steer: the leader moves toward a time on which a majority
// of the voters agree, and otherwise runs on. With nothing to inherit and no
// agreement it has no time at all, rather than a wrong one.
//
// Every time in this package is held as an offset from the local monotonic clock.
package clock

import (
	"errors"
	"math"
	"sync"
	"time"
)

const (
	// maxRoundTrip is the slowest exchange that still says something about a clock.
	maxRoundTrip = 2 * Tolerance
	// maxAge is how long a sample counts.
	maxAge = time.Second
	// maxDoubt is how long a leader holds back to learn whether its time is far behind.
	maxDoubt = 300 * time.Millisecond
	// slewDivisor limits steering to a twentieth of the time that passes.
	slewDivisor = 20
	// maxSlew is the largest lead over the wall clocks that is corrected by running slow. To correct a
	// larger one, TTLs would run long for minutes or years. So time runs true, and an operator decides.
	maxSlew = 5 * time.Second
)

// State says how cluster time relates to the voters' wall clocks.
type State string

// The states.
const (
	Waiting   State = "waiting"   // there is no time to inherit, and no majority agrees on one
	Agreed    State = "agreed"    // it follows a majority of wall clocks
	Unsteered State = "unsteered" // it runs on, while no majority agrees
	Ahead     State = "ahead"     // a majority agrees on a much earlier time
)

// A Reading is what one node tells another about the time.
type Reading struct {
	Wall time.Duration // its wall clock, since 1970
	// Time is its estimate of cluster time, since 1970, if Known.
	Time  time.Duration
	Known bool
	// Era and Term say whose time that is: the leader of Term's, after Era rewinds.
	Era, Term uint64
	Leading   bool
}

// LeadsWithoutTime reports whether the node leads, but cannot stamp entries because it has no time yet.
func (r Reading) LeadsWithoutTime() bool { return r.Leading && !r.Known }

// A Source reads the machine's clocks.
type Source func() (wall, monotonic time.Duration)

// System returns the real clocks.
func System() Source {
	start := time.Now()
	return func() (time.Duration, time.Duration) {
		now := time.Now()
		return time.Duration(now.UnixNano()), now.Sub(start)
	}
}

// A Clock is one node's part of the cluster clock. It is safe for concurrent use.
type Clock struct {
	self   string
	source Source

	mu      sync.Mutex
	skew    time.Duration
	voters  []string
	samples map[string]sample

	known     bool
	offset    time.Duration // of cluster time
	era, term uint64

	leading   bool
	floor     time.Duration // no reading of the leader's is below an earlier one
	steeredAt time.Duration

	own     time.Duration // the offset of this node's wall clock, when last read
	doubted time.Duration // when it first seemed that much time had passed unnoticed, or 0
}

type sample struct {
	offset time.Duration // of a wall clock
	asked  time.Duration
}

// New returns the clock of the node self, which knows no time yet.
func New(self string, source Source) *Clock {
	wall, mono := source()
	return &Clock{self: self, source: source, own: wall - mono, samples: map[string]sample{}}
}

// Skew makes this node's wall clock read that far from true.
func (c *Clock) Skew(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skew = by
}

// Now returns cluster time in Unix milliseconds, and its era. It reports false if that time must not be
// acted on. Then either cluster time is unknown, and Now returns the wall clock, or it is in doubt.
func (c *Clock) Now() (ms int64, era uint64, sure bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.read()
	if !r.Known {
		return r.Wall.Milliseconds(), 0, false
	}
	return r.Time.Milliseconds(), r.Era, c.doubted == 0
}

// Read returns what to tell another node.
func (c *Clock) Read() Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read()
}

func (c *Clock) read() Reading {
	wall, mono := c.source()
	// A step forward of the wall clock is a fault, or the end of a sleep that the monotonic
	// clock missed. Only the others can tell which.
	own := wall + c.skew - mono
	if own-c.own > Tolerance {
		c.doubted = mono
	} else if mono-c.doubted > maxDoubt {
		c.doubted = 0
	}
	c.own = own
	now := mono + c.offset
	if c.leading && c.known {
		now = max(now, c.floor)
		c.floor = now
	}
	return Reading{Wall: wall + c.skew, Time: now, Known: c.known, Era: c.era, Term: c.term, Leading: c.leading}
}

// Ask begins an exchange with a peer. Pass the peer's reading to the result.
func (c *Clock) Ask(peer string) (observe func(Reading)) {
	_, asked := c.source()
	return func(r Reading) {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, answered := c.source()
		if answered-asked > maxRoundTrip {
			return
		}
		c.samples[peer] = sample{offset: r.Wall - asked - (answered-asked)/2, asked: asked}
		newer := !c.known || r.Era > c.era || r.Era == c.era && (r.Term > c.term || r.Term == c.term && r.Leading)
		// The estimate errs on the early side, so that no failover expires anything early.
		estimate := r.Time - answered
		switch {
		case r.Known && newer && !c.leading:
			c.known, c.offset, c.era, c.term = true, estimate, r.Era, r.Term
		case r.Known && !c.known && r.Era == c.era:
			c.start(estimate)
		}
	}
}

// Lead makes this the leader's clock for term. It carries on from its estimate,
// but never from before state time, which is in Unix milliseconds of era.
func (c *Clock) Lead(term uint64, stateTime int64, era uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, mono := c.source()
	c.known = c.known && c.era == era
	c.leading, c.era, c.term = true, era, term
	c.floor, c.steeredAt = time.Duration(stateTime)*time.Millisecond, mono
	c.offset = max(c.offset, c.floor-mono)
	c.steer()
}

// Follow ends what Lead began.
func (c *Clock) Follow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leading = false
}

// Steer names the current voters and, on the leader, moves the time toward theirs.
// Call it several times a second.
func (c *Clock) Steer(voters []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.voters = voters
	if c.leading {
		c.steer()
	} else {
		c.read() // to notice a step when it happens
	}
}

func (c *Clock) steer() {
	c.read()
	_, mono := c.source()
	step := (mono - c.steeredAt) / slewDivisor
	c.steeredAt = mono
	// A sample from when one clock was wrong, and a later one from when another is, look
	// like a majority. So a doubt is settled only by samples that are all newer than it.
	target, ok := c.agreement(max(mono-maxAge, c.doubted))
	behind := target - c.offset
	switch {
	case !ok:
		return
	case !c.known:
		c.start(target)
	case behind > Tolerance && c.doubted == 0:
		c.doubted = mono
		return
	case behind > Tolerance:
		c.offset = target
	case behind >= -maxSlew:
		c.offset += min(max(behind, -step), step)
	}
	c.doubted = 0
}

func (c *Clock) start(offset time.Duration) {
	_, mono := c.source()
	c.known, c.offset = true, max(offset, c.floor-mono)
}

// agreement returns the offset on which a majority agrees, by the samples asked for since a time.
func (c *Clock) agreement(since time.Duration) (time.Duration, bool) {
	var offsets []time.Duration
	for _, voter := range c.voters {
		if s, ok := c.sample(voter); ok && s.asked >= since {
			offsets = append(offsets, s.offset)
		}
	}
	current := c.offset
	if !c.known {
		current = math.MinInt64 / 2 // the earliest will do
	}
	return agree(offsets, len(c.voters)/2+1, current)
}

func (c *Clock) sample(node string) (sample, bool) {
	wall, mono := c.source()
	if node == c.self {
		return sample{offset: wall + c.skew - mono, asked: mono}, true
	}
	s, ok := c.samples[node]
	return s, ok && mono-s.asked <= maxAge
}

// Trust starts a leader that has no time from its own wall clock.
func (c *Clock) Trust() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known {
		return errors.New("the cluster already has a time")
	}
	own, _ := c.sample(c.self)
	c.start(own.offset)
	return nil
}

// RewindTarget returns the earlier time, in Unix milliseconds, on which a majority agrees.
func (c *Clock) RewindTarget() (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, mono := c.source()
	target, ok := c.agreement(mono - maxAge)
	switch {
	case !ok:
		return 0, errors.New("no majority of the wall clocks agrees on a time: set them right first")
	case c.offset-target <= Tolerance:
		return 0, errors.New("cluster time is not ahead of the wall clocks")
	}
	return max(mono+target, 0).Milliseconds(), nil
}

// Rewound continues the leader's clock from the state time of a new era.
func (c *Clock) Rewound(stateTime int64, era uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.era, c.floor = era, time.Duration(stateTime)*time.Millisecond
	c.start(math.MinInt64)
}
