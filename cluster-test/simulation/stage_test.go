package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/raftnode"
)

// A stage is a cluster for one scenario of TestElections, with the roles that it had when that began.
type stage struct {
	*cluster
	old       *machine   // the leader
	followers []*machine // in the order of their IDs
	term      uint64
}

// playScenario starts a cluster, plays the scenario once that is healthy, and shuts it down.
func playScenario(rep *report, voters int, seed uint64, play func(*stage)) {
	c := newClusterOf(rep, simnet.New(seed), "n", settings{founders: voters, requestTimeout: time.Second, syncTime: electionSyncTime})
	defer c.shutDown()
	c.heal()
	time.Sleep(between(rand.New(rand.NewPCG(seed, 0)), 0, electionTimeout)) // to any point between heartbeats and polls
	if c.failed() {
		return
	}
	leader := c.leader()
	s := &stage{cluster: c, old: leader, followers: c.others(leader), term: leader.status().Term}
	s.command(leader, "SET", "n", "0")
	s.note("%s leads term %d", leader, s.term)
	play(s)
	c.awaitGroup("a command", &c.operators)
}

func names(machines []*machine) (names []string) {
	for _, m := range machines {
		names = append(names, m.name)
	}
	return names
}

// minority returns as many followers as the leader can do without.
func (s *stage) minority() []*machine { return s.followers[:len(s.followers)/2] }

// command runs one through a machine's node. It must succeed.
func (s *stage) command(m *machine, args ...string) {
	if _, err := s.client(m).read(args...); err != nil {
		s.violate(progress, "%v", err)
	}
}

// beginWrite sends one through a machine's node, and does not care what becomes of it.
func (s *stage) beginWrite(m *machine) {
	s.operators.Go(func() { _, _ = s.client(m).read("INCR", "n") })
}

// keepWriting has a client of each machine write without a pause, until stop is called.
func (s *stage) keepWriting(machines ...*machine) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	for _, m := range machines {
		writing.Go(func() {
			for ctx.Err() == nil && !s.failed() {
				s.command(m, "INCR", "n")
			}
		})
	}
	time.Sleep(10 * electionSyncTime)
	return func() {
		cancel()
		writing.Wait()
	}
}

// awaitEqualLogs waits until every follower has applied all that the leader has.
func (s *stage) awaitEqualLogs() {
	s.await(progress, func() error {
		for _, m := range s.followers {
			if has, want := m.status().AppliedIndex, s.old.status().AppliedIndex; has != want {
				return fmt.Errorf("%s has applied %d entries, and the leader %d", m, has, want)
			}
		}
		return nil
	})
}

// expectFailover is called when the leader has just failed. A write and a read through each survivor
// must be answered within the limit, after a single election that had the given cause.
func (s *stage) expectFailover(cause raftnode.ElectionCause, limit time.Duration, survivors ...*machine) {
	s.note("the leader has failed")
	began := time.Now()
	var waiting sync.WaitGroup
	for _, m := range survivors {
		waiting.Go(func() { s.command(m, "INCR", "n") })
		waiting.Go(func() { s.command(m, "GET", "n") })
	}
	waiting.Wait()
	took := time.Since(began)
	s.note("all are answered after %v", took)
	var candidates []*machine
	for _, m := range survivors {
		if m.status().Elections[cause] > 0 {
			candidates = append(candidates, m)
		}
	}
	leader := s.leader()
	switch {
	case took > limit:
		s.violate(quickFailover, "the clients waited for %v, and not %v", took, limit)
	case leader == nil || !slices.Equal(candidates, []*machine{leader}):
		s.violate(quickFailover, "%v leads, and %v stood for the cause %q", leader, candidates, cause)
	case leader.status().Term != s.term+1:
		s.violate(quickFailover, "term %d was followed by term %d", s.term, leader.status().Term)
	}
}

func (s *stage) expectLeader(want *machine) {
	if got := s.leader(); got != want {
		s.violate(quickFailover, "%v leads, and not %s, the first among equal logs", got, want)
	}
}

// expectNoElection watches for long enough that any timer would fire. The leader must still serve then.
func (s *stage) expectNoElection() {
	time.Sleep(5 * electionTimeout)
	_, err := s.client(s.old).read("INCR", "n") // on slow disks, this also gives a new term the time to be stored
	for _, m := range s.members() {
		if term := m.status().Term; term != s.term {
			s.violate(steadyLeader, "%s is in term %d, and not %d", m, term, s.term)
		}
	}
	if err != nil {
		s.violate(progress, "%v", err)
	}
}
