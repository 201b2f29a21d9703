package raftnode

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
)

func TestTheWaitForABacklogLastsWhileItShrinks(t *testing.T) {
	const step, steps = backlogPatience / 2, 10
	for what, c := range map[string]struct {
		entry func(p *fsm.Progress, number int)
		want  time.Duration
	}{
		"deletions stall while other writes go on": {func(p *fsm.Progress, _ int) { p.Index++ }, backlogPatience},
		"only later deadlines are left": {func(p *fsm.Progress, number int) {
			if p.Expired, p.Time = p.Expired+1, p.Time+100; number == 7 {
				p.NextDeadline = 10
			}
		}, 7 * step},
		"time is rewound while deletions go on": {func(p *fsm.Progress, number int) {
			if p.Expired++; number == 3 {
				p.Era, p.Time, p.NextDeadline = 1, 1, 2
			}
		}, 3 * step},
	} {
		synctest.Test(t, func(t *testing.T) {
			var applied watched[fsm.Progress]
			p := fsm.Progress{Time: 10, NextDeadline: 9, HasDeadline: true}
			applied.store(p)
			began, waited := time.Now(), make(chan time.Duration)
			go func() {
				awaitBacklog(t.Context(), &applied, fsm.Moment{Time: 10})
				waited <- time.Since(began)
			}()
			for i := range steps {
				time.Sleep(step)
				c.entry(&p, i+1)
				applied.store(p)
			}
			if got := <-waited; got != c.want {
				t.Errorf("when %s, it waits %v, want %v", what, got, c.want)
			}
		})
	}
}

// State time stands still through an outage, while a backlog builds up.
func TestACommandWaitsForDeleteEntriesToFeedABacklog(t *testing.T) {
	const fields = 3 * reapItems
	c := newCluster(t, nil)
	leader, follower := c.roles()
	c.expect(leader, "EXPIRY POLICY SET k FEED x", "OK")
	leader.holdDeletes.Store(true)
	for i, line := range []string{"FLUSHDB", "DEL k", "EVAL return(redis.call('DEL','k')) 0"} {
		c.expectInt(leader, fmt.Sprint("HSETEX k PX 1 FIELDS ", fields, numbered(fields, " %d v")), 1)
		c.await("the deadline", func() bool {
			now, _, _ := leader.clock.Now()
			return leader.applied.load().Overdue(now)
		})
		before := leader.deleteEntries.Load()
		if value := c.do(follower, line); value.IsError() {
			t.Fatalf("%s: %s", line, value.Text)
		}
		if entries := leader.deleteEntries.Load() - before; entries < 2 {
			t.Errorf("%s waited for %d delete entries", line, entries)
		}
		c.expectInt(follower, "XLEN x", (i+1)*fields)
	}
}
