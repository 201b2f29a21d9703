package session

import (
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

func claiming(minIdle, streams string) string {
	return "XREADGROUP GROUP g bob COUNT 1 BLOCK 0 CLAIM " + minIdle + " STREAMS " + streams
}

// expectClaim waits for an entry, which must have been idle for at least 2 s, and less than 3.
func (b blockedClient) expectClaim(keyAndID string) {
	b.t.Helper()
	const idle = 2 * time.Second
	select {
	case v := <-b.answer:
		got := strings.Fields(words(v)) // key, ID, field, value, idle time, deliveries
		if len(got) != 6 || got[0]+" "+got[1] != keyAndID {
			b.t.Fatalf("%s: got %s, want %s", b.line, got, keyAndID)
		}
		ms, _ := command.ParseInt(got[4])
		if ms < idle.Milliseconds() || ms >= (idle+time.Second).Milliseconds() {
			b.t.Fatalf("%s: got the entry when it had been idle for %d ms, want %v", b.line, ms, idle)
		}
	case <-time.After(idle + time.Second):
		b.t.Fatalf("%s still waits, want %s", b.line, keyAndID)
	}
}

func TestAClaimWakesWhenAnEntryHasBeenIdleForLongEnough(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		const deliver = "XREADGROUP GROUP g ada STREAMS x >"

		c.T.Log("behind waiters that claim nothing, or later; and without a write meanwhile")
		c.run(leader, makeGroup+"; XADD x 1 f v; "+deliver)
		plain, patient, eager := c.block(home, consuming), c.block(home, claiming("50000", "x >")), c.block(home, claiming("2000", "x >"))
		before := leader.Progress().Index
		eager.expectClaim("x 1-0")
		if entries := leader.Progress().Index - before; entries > 3 {
			c.T.Errorf("the wait took %d log entries", entries)
		}
		plain.leave()
		patient.leave()

		c.T.Log("an entry that another consumer got during the wait, behind one that is deleted")
		c.run(leader, "XDEL x 1")
		first, second := c.block(home, claiming("2000", "x >")), c.block(home, claiming("2000", "x >"))
		c.run(leader, "XADD x 2 f v; "+deliver)
		first.expectClaim("x 2-0")
		second.expectClaim("x 2-0")

		c.T.Log("in either of two streams, behind a waiter for the other")
		for _, keys := range [][2]string{{"x", "y"}, {"y", "x"}} {
			full, empty := keys[0], keys[1]
			c.run(leader, "FLUSHALL; XGROUP CREATE y g 0 MKSTREAM; "+makeGroup+"; XADD "+full+" 1 f v; XREADGROUP GROUP g ada STREAMS "+full+" >")
			other, both := c.block(home, claiming("2000", empty+" >")), c.block(home, claiming("2000", "x y > >"))
			both.expectClaim(full + " 1-0")
			other.leave()
		}
	})
}

func TestAClaimWakesWhenACommandMakesAnEntryIdle(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		for _, change := range []string{
			"XNACK x g FAIL IDS 1 1", "XCLAIM x g ada 0 1 IDLE 3599000", "XACK x g 1; XCLAIM x g ada 0 1 FORCE IDLE 3600000",
		} {
			c.T.Log(change)
			c.run(leader, "FLUSHALL; "+makeGroup+"; XADD x 1 f v; XREADGROUP GROUP g ada STREAMS x >")
			claimer := c.block(home, claiming("3600000", "x >"))
			c.run(leader, change)
			select {
			case v := <-claimer.answer:
				if !strings.HasPrefix(words(v), firstOfX) {
					c.T.Fatalf("got %s", words(v))
				}
			case <-time.After(2 * time.Second):
				c.T.Fatal("the claim still waits")
			}
		}
	})
}
