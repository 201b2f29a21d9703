package session

import (
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/simcluster"
)

func TestAReadOnAnyNodeLogsOneRenewal(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.run(leader, "EXPIRY POLICY SET s: IDLE 100000;SET s:string v;HSET s:hash f v;SET other w")
		for _, test := range []struct {
			session        Session
			reads, replies string
			entries        uint64
		}{
			{Session{}, "GET s:string;TTL s:string;GET s:string", "v 100 v", 1},
			{Session{}, "HGETALL s:hash;TTL s:hash;HGETALL s:hash", "f v 100 f v", 1},
			{Session{}, "GET other;TTL s:string;GET s:string;HGETALL s:hash;TTL s:hash", "w 98 v f v 100", 2},
			{Session{}, "HGETALL s:hash;TTL s:string;GETRANGE s:string 0 0", "f v 98 v", 2},
			{Session{NoTouch: true}, "GET s:string;HGETALL s:hash;TTL s:hash", "v f v 98", 0},
			{Session{Stale: true}, "GET s:string;TOUCH s:string;TTL s:string", "v 1 98", 0},
			{Session{Stale: true}, "GET s:string;SET other w;TTL s:string", "v OK 98", 1},
		} {
			for _, n := range []*Node{leader, follower} {
				c.run(leader, "TOUCH s:string s:hash")
				time.Sleep(2 * time.Second)
				before, s := leader.Progress().Index, test.session
				calls := simcluster.Calls(c.T, strings.Split(test.reads, ";")...)
				var replies []string
				for len(replies) < len(calls) {
					for _, value := range n.Do(c.T.Context(), &s, 0, calls[len(replies):]) {
						replies = append(replies, words(value))
					}
				}
				c.AwaitEqualData()
				got, entries := strings.Join(replies, " "), leader.Progress().Index-before
				if got != test.replies || entries != test.entries {
					c.T.Errorf("%s: got %s in %d entries, want %s in %d", test.reads, got, entries, test.replies, test.entries)
				}
			}
		}
	})
}
