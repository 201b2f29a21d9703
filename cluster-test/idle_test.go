package clustertest

import "testing"

func TestAReadThroughAFollowerRenewsASession(t *testing.T) {
	c := start(t, steadyLeader)
	// A renewal is due after 1% of IDLE, and nothing expires during the test.
	const idle, due = 60_000, 600
	leader, follower := c.Leader(), c.Followers()[0]
	leader.Expect("EXPIRY POLICY SET sess: IDLE 60000 LIFETIME 3600000", "OK")
	runIn(t, leader, 0, "SET sess:string v; HSET sess:hash f v; SET sess:polled v")
	untouched := leader.Int("PEXPIRETIME sess:polled")
	waitPast(leader, untouched-idle+due)

	converse(t, follower.Dial(), "GET sess:string", "v", "HGETALL sess:hash", "[f v]")
	runIn(t, follower, 0, "TTL sess:polled; EXISTS sess:polled; TYPE sess:polled; SCAN 0")
	runIn(t, follower, 0, "CLIENT NO-TOUCH ON; GET sess:polled")
	runIn(t, follower, 0, "READONLY; GET sess:polled")

	// The renewals were logged before the replies, so they outlive the nodes.
	c.KillAll()
	c.StartAll()
	for _, n := range c.Nodes {
		for _, key := range []string{"sess:string", "sess:hash"} {
			if deadline := n.Int("PEXPIRETIME " + key); deadline <= untouched {
				t.Errorf("on %s, %s still ends at %d", n, key, deadline)
			}
		}
		if deadline := n.Int("PEXPIRETIME sess:polled"); deadline != untouched {
			t.Errorf("on %s, a look moved a deadline from %d to %d", n, untouched, deadline)
		}
	}
}
