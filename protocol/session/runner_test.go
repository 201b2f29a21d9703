package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode"
)

func TestNextRoundTrip(t *testing.T) {
	big := "SET k " + strings.Repeat("v", raftnode.MaxRequestBytes)
	for _, test := range []struct {
		pipeline []string
		length   int
		writes   bool
	}{
		{[]string{"GET a", "KEYS *", "TIME"}, 3, false},
		{[]string{"GET a", "SET a 1", "TTL a"}, 3, true},
		{[]string{"SET a 1", "HGETALL h", "SET a 2"}, 1, true},
		{[]string{"GET a", "HGETALL h", "GET b", "SET a 2"}, 3, false},
		{[]string{big, "SET a 1"}, 1, true},
		{[]string{"GET a", big}, 1, false},
	} {
		if next, writes := new(Session).nextRoundTrip(simcluster.Calls(t, test.pipeline...)); len(next) != test.length || writes != test.writes {
			t.Errorf("%.20q: %d calls, writes %v; want %d, %v", test.pipeline, len(next), writes, test.length, test.writes)
		}
	}
}

// An answer would tell the client that its uncertain write can no longer land.
func TestAStaleReadWaitsForTheFenceAfterUncertain(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		_, follower := c.roles()
		c.expectOK(follower, "SET k v")
		c.AwaitEqualData()
		s, get := &Session{Stale: true, needsFence: true}, simcluster.Calls(c.T, "GET k")

		c.Isolate(follower)
		brief, cancel := context.WithTimeout(c.T.Context(), 50*time.Millisecond)
		defer cancel()
		if got := follower.Do(brief, s, 0, get)[0]; !strings.HasPrefix(got.Text, "CLUSTERDOWN") {
			c.T.Fatalf("while cut off, got %q", got.Text)
		}
		c.Heal()
		if got := follower.Do(c.T.Context(), s, 0, get)[0]; got.Text != "v" || s.needsFence {
			c.T.Errorf("got %q, and needsFence is %t", got.Text, s.needsFence)
		}
	})
}

func TestCostlyPipelinesTakeTurnsInSmallEntries(t *testing.T) {
	const calls, perEntry = 40, 16 // which hash 256 MB
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.expectInt(leader, "SETRANGE blob 15999999 x", 16_000_000)
		before := leader.Progress().Index
		var clients sync.WaitGroup
		for i, n := range []*Node{leader, leader, follower} {
			lines := slices.Repeat([]string{"DELEX blob IFDEQ 0000000000000000", fmt.Sprint("INCR n", i)}, calls)
			clients.Go(func() {
				replies := doAll(c.T, n, simcluster.Calls(c.T, lines...)...)
				for j := range calls {
					if deleted, count := replies[2*j].Int, replies[2*j+1].Int; replies[2*j].IsError() || deleted != 0 || count != int64(j+1) {
						c.T.Errorf("round %d of client %d got %v", j, i, replies[2*j:2*j+2])
					}
				}
			})
		}
		clients.Wait()
		if entries := leader.Progress().Index - before; entries < 3*calls/perEntry {
			c.T.Errorf("they took only %d entries", entries)
		}
	})
}

// State time stands still through an outage, while a backlog builds up.
func TestACommandWaitsForDeleteEntriesToFeedABacklog(t *testing.T) {
	const fields = 3 * 2048 // the budget of three delete entries
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.expectOK(leader, "EXPIRY POLICY SET k FEED x")
		leader.SetActiveExpire(false)
		for i, line := range []string{"FLUSHDB", "DEL k", "EVAL return(redis.call('DEL','k')) 0"} {
			c.expectInt(leader, fmt.Sprint("HSETEX k PX 1 FIELDS ", fields, simcluster.Numbered(fields, " %d v")), 1)
			c.Await("the deadline", func() bool { return leader.Progress().Overdue(leader.Status().Time) })
			before := leader.Status().DeleteEntries
			if value := c.do(follower, line); value.IsError() {
				c.T.Fatalf("%s: %s", line, value.Text)
			}
			if entries := leader.Status().DeleteEntries - before; entries < 2 {
				c.T.Errorf("%s waited for %d delete entries", line, entries)
			}
			c.expectInt(follower, "XLEN x", (i+1)*fields)
		}
	})
}
