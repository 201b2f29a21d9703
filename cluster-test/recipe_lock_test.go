package clustertest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A lock has a lease, and gives each holder the next fencing token. A client cannot know by
// its own clock that it still holds one, so the scripts report cluster time, and the check
// is that the tenures, in the order of their tokens, do not overlap.
type lock struct {
	key, fence string

	mu      sync.Mutex
	grants  []grant
	inDoubt int64 // attempts that may have drawn a token that no client saw
}

// A grant is one known tenure of the lock.
type grant struct {
	token int64
	// The lock was held from one millisecond of cluster time, and not free before another.
	from, free      int64
	asked, answered time.Time
}

const (
	scriptNow = `
		local time = redis.call('TIME')
		local now = time[1] * 1000 + math.floor(time[2] / 1000)`
	acquireScript = scriptNow + `
		if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return false end
		return {redis.call('INCR', KEYS[2]), now, redis.call('PEXPIRETIME', KEYS[1])}`
	releaseScript = scriptNow + `
		local held = redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0
		return {held, now, tonumber(redis.call('GET', KEYS[2]))}`
)

func newLock(round int) *lock {
	return &lock{key: fmt.Sprint(round, ":lock"), fence: fmt.Sprint(round, ":fence")}
}

func (l *lock) keys() []string     { return []string{l.key, l.fence} }
func (l *lock) roles() []role      { return []role{{"lock", l.hold}} }
func (l *lock) lastRead() []string { return []string{"GET " + l.fence} }

// run calls one of the scripts. Its three numbers are nil unless it is Done.
func (l *lock) run(c *caller, script, args string) ([]int64, history.Outcome, error) {
	v, outcome, err := c.call(eval(script, fmt.Sprintln(2, l.key, l.fence, args)))
	switch {
	case outcome != history.Done || err != nil:
		return nil, outcome, err
	case isNull(v):
		return nil, conflict, nil
	case len(v.Items) != 3:
		return nil, outcome, fmt.Errorf("got %s, want three numbers", resptest.Format(v))
	}
	return []int64{v.Items[0].Int, v.Items[1].Int, v.Items[2].Int}, outcome, nil
}

// hold takes the lock, and releases it in time, too late or never.
func (l *lock) hold(c *caller) (history.Outcome, error) {
	owner, asked := fmt.Sprint(c.random.Uint64()), time.Now()
	got, outcome, err := l.run(c, acquireScript, fmt.Sprintln(owner, pick(c.random, 10, 50, 200)))
	if got == nil {
		if inDoubt(outcome) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.inDoubt++
		}
		return outcome, err
	}
	g := grant{token: got[0], from: got[1], free: got[2] + 1, asked: asked, answered: time.Now()}
	if c.random.IntN(8) > 0 {
		time.Sleep(time.Duration(c.random.IntN(25)) * time.Millisecond)
		err = l.release(c, owner, &g)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.grants = append(l.grants, g)
	return outcome, err
}

// release brings g.free forward, if the lock was or may have been released.
func (l *lock) release(c *caller, owner string, g *grant) error {
	got, outcome, err := l.run(c, releaseScript, owner)
	if got == nil {
		if inDoubt(outcome) {
			g.free = g.from
		}
		return err
	}
	held, now, latest := got[0] == 1, got[1], got[2]
	switch {
	case held != (now < g.free):
		return fmt.Errorf("the lease of token %d ends before %d, but at %d held is %t", g.token, g.free, now, held)
	case held && latest != g.token:
		return fmt.Errorf("token %d was given out while %d held the lock", latest, g.token)
	case held:
		g.free = now
	}
	return nil
}

func (l *lock) check(replies []reply.Value) error {
	slices.SortFunc(l.grants, func(a, b grant) int { return cmp.Compare(a.token, b.token) })
	var previous, lastAsked grant
	for _, g := range l.grants {
		switch {
		case g.token == previous.token:
			return fmt.Errorf("token %d was given out twice", g.token)
		case g.from < previous.free:
			return fmt.Errorf("token %d got the lock at %d, but %d held it until %d", g.token, g.from, previous.token, previous.free)
		case g.answered.Before(lastAsked.asked):
			return fmt.Errorf("token %d was given out before %d was asked for", g.token, lastAsked.token)
		case g.asked.After(lastAsked.asked):
			lastAsked = g
		}
		previous = g
	}
	fence, err := strconv.ParseInt(replies[0].Text, 10, 64)
	if most := int64(len(l.grants)) + l.inDoubt; err != nil || fence < previous.token || fence > most {
		return fmt.Errorf("the last token is %s, want from %d to %d", resptest.Format(replies[0]), previous.token, most)
	}
	return nil
}
