package session

import "testing"

func TestHeldWaitersTakeNothingAndKeepTheirPlaces(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		first, second := c.block(home, "BLPOP q 0"), c.block(home, "BLPOP q 0")
		impatient, reader := c.block(home, "BLPOP q 1"), c.block(home, tailing)
		home.HoldBlocked(true)
		c.run(leader, "RPUSH q a b c; XADD x 1 f v")
		reader.expect(firstOfX)
		impatient.expect("nil")
		if got := c.run(leader, "LLEN q"); got != "3" {
			c.T.Fatalf("%s elements are left", got)
		}
		home.HoldBlocked(false)
		first.expect("q a")
		second.expect("q b")
	})
}
