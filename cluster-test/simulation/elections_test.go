package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
)

const (
	// electionSyncTime is that of every disk in these scenarios.
	electionSyncTime = time.Millisecond
	// electionTime covers an election and the commands that waited for it. It is too short for any
	// timeout, and for a second round of reports.
	electionTime = 20 * electionSyncTime
)

// An electionScenario harms a healthy cluster in one way, and checks what elections follow.
type electionScenario struct {
	name string
	play func(*stage)
}

var electionScenarios = []electionScenario{
	{"the leader is killed", func(s *stage) {
		s.awaitEqualLogs()
		kill(s.old)
		s.expectFailover("refused", electionTime, s.followers...)
		s.expectLeader(s.followers[0])
	}},
	{"the leader is killed under load", func(s *stage) {
		defer s.keepWriting(s.followers...)()
		kill(s.old)
		s.expectFailover("refused", electionTime, s.followers...)
	}},
	{"the leader restarts at once", func(s *stage) {
		kill(s.old)
		s.start(s.old)
		s.expectFailover("not_leading", electionTime, s.followers...)
	}},
	{"the leader loses power", func(s *stage) {
		cutPower(s.old)
		s.expectFailover("silent", electionTimeout+electionTime, s.followers...)
	}},
	{"the leader is cut off under load", func(s *stage) {
		defer s.keepWriting(s.followers...)()
		s.network.Partition(s.old.name, names(s.followers)...)
		s.expectFailover("silent", electionTimeout+electionTime, s.followers...)
	}},
	{"a deposed leader loses power within a conflict", cutPowerWithinConflict},
	{"the first in order has missed a write", func(s *stage) {
		behind := s.followers[0]
		undo := s.network.Partition(s.old.name, behind.name)
		s.command(s.old, "INCR", "n")
		s.network.Reset(s.old.name, behind.name)
		kill(s.old)
		undo()
		s.expectFailover("refused", electionTime, s.followers...)
	}},
	{"the first in order is the last to notice", func(s *stage) {
		const delay = electionTimeout / 20
		s.awaitEqualLogs()
		s.network.Impair(s.old.name, s.followers[0].name, simnet.Fault{Delay: delay})
		kill(s.old)
		s.expectFailover("refused", 3*delay+electionTime, s.followers...)
		s.expectLeader(s.followers[0])
	}},
	{"a dead leader's heartbeats are still on their way", func(s *stage) {
		const jitter = electionTimeout / 20
		for _, m := range s.followers {
			s.network.Impair(s.old.name, m.name, simnet.Fault{Delay: jitter, Jitter: jitter})
		}
		time.Sleep(electionTimeout)
		kill(s.old)
		s.expectFailover("refused", 4*jitter+electionTime, s.followers...)
	}},
	{"a dead leader's heartbeats wait behind a sync", func(s *stage) {
		const wait = electionTimeout / 2
		for _, m := range s.followers {
			time.AfterFunc(2*wait, m.disk.HoldNextAppend().Release)
		}
		s.beginWrite(s.old)
		time.Sleep(wait)
		kill(s.old)
		s.expectFailover("refused", wait+electionTime, s.followers...)
	}},
	{"the leader is killed while as many voters are off as can be spared", func(s *stage) {
		spared := len(s.followers)/2 - 1
		cutPower(s.followers[:spared]...)
		kill(s.old)
		s.expectFailover("refused", electionTimeout/4+electionTime, s.followers[spared:]...)
	}},

	{"a firewall refuses a minority", func(s *stage) {
		for _, m := range s.minority() {
			s.network.Impair(m.name, s.old.name, simnet.Fault{Refuse: true})
			s.network.Impair(s.old.name, m.name, simnet.Fault{Refuse: true})
			s.network.Reset(s.old.name, m.name)
		}
		s.expectNoElection()
	}},
	{"a firewall refuses one follower after another", func(s *stage) {
		for _, m := range slices.Repeat(s.followers, 2) {
			undo := s.network.Impair(m.name, s.old.name, simnet.Fault{Refuse: true})
			s.network.Reset(s.old.name, m.name)
			time.Sleep(electionTimeout / 2)
			undo()
			time.Sleep(electionTimeout / 2)
		}
		s.expectNoElection()
	}},
	{"a minority does not hear the leader", func(s *stage) {
		s.network.Partition(s.old.name, names(s.minority())...)
		s.expectNoElection()
	}},
	{"a live leader's connections all close", func(s *stage) {
		for range 3 {
			for _, m := range s.followers {
				s.network.Reset(s.old.name, m.name)
			}
			time.Sleep(3 * electionTimeout)
		}
		s.expectNoElection()
	}},
	{"the followers' syncs take several timeouts", func(s *stage) {
		for _, m := range s.followers {
			m.disk.SetSyncTime(3 * electionTimeout)
		}
		s.beginWrite(s.old)
		s.expectNoElection()
	}},
	{"a follower loses power during an append, and is back at once", func(s *stage) {
		m := s.followers[0]
		hold := m.disk.HoldNextAppend()
		s.command(s.old, "INCR", "n")
		s.awaitHold(hold, patience)
		cutPower(m)
		s.start(m)
		// This call finds the polls' connection dead before a poll does, so no poll fails.
		s.old.running().serving().MemberStats(s.old.running().ctx)
		s.awaitEqualLogs()
		s.expectNoElection()
	}},
}

// TestElections plays each scenario on three voters, and on five.
func TestElections(t *testing.T) {
	seed := cmp.Or(*onlySeed, 1)
	for _, scenario := range electionScenarios {
		for _, voters := range []int{3, 5} {
			t.Run(fmt.Sprintf("%s/%d voters", scenario.name, voters), func(t *testing.T) {
				var rep *report
				leaked := inBubble(t, func() {
					rep = newReport(newTally())
					playScenario(rep, voters, seed, scenario.play)
				})
				if len(leaked) > 0 {
					rep.violate(noLeak, "these are left:\n%s", strings.Join(leaked, "\n\n"))
				}
				rep.publish(t, newEvidenceDir(t, seed))
			})
		}
	}
}
