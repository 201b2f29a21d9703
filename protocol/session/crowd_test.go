package session

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
)

const crowd = 200

// numbered repeats a text so many times, with # replaced by 1, 2 and so on.
func numbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(nth(i, text))
	}
	return all.String()
}

func nth(i int, text string) string { return strings.ReplaceAll(text, "#", fmt.Sprint(i+1)) }

// lineUp blocks a crowd, one after another. The clients take their commands, and their users, in turn.
func (c testCluster) lineUp(n *Node, users []acl.ID, lines ...string) (clients []blockedClient) {
	c.T.Helper()
	for i := range crowd {
		clients = append(clients, c.launchAs(users[i%len(users)], n, nth(i, lines[i%len(lines)])))
		c.Await("a client to wait", func() bool { return n.BlockedClients() == i+1 })
	}
	return clients
}

func TestACrowdIsServedInOrderByFewEntries(t *testing.T) {
	const ada = 2
	pushed := "RPUSH x" + numbered(crowd, " #")
	added := numbered(crowd, "XADD x # f v;") + "PUBLISH done now"
	for name, test := range map[string]struct {
		waits   []string
		fill    string
		answers []string
	}{
		"BLPOP":         {[]string{"BLPOP x 0"}, pushed, []string{"x #"}},
		"mixed":         {[]string{"BLMOVE x y LEFT LEFT 0", "BLPOP none x 0", "BLMPOP 0 1 x LEFT"}, pushed, []string{"#", "x #", "x #"}},
		"BZPOPMIN":      {[]string{"BZPOPMIN x 0"}, "ZADD x" + numbered(crowd, " # m#"), []string{"x m# #"}},
		"a key each":    {[]string{"BLPOP x# 0"}, numbered(crowd, "RPUSH x# #;") + "PUBLISH done now", []string{"x# #"}},
		"two keys":      {[]string{"BLPOP x y 0"}, "RPUSH y" + numbered(crowd, " #"), []string{"y #"}},
		"a swap":        {[]string{"BLPOP x 0"}, "SELECT 1; " + pushed + "; SWAPDB 0 1", []string{"x #"}},
		"XREADGROUP":    {[]string{"XREADGROUP GROUP g c# COUNT 1 BLOCK 0 STREAMS s >"}, strings.ReplaceAll(added, " x ", " s "), []string{"s #-0 f v"}},
		"a lost group":  {[]string{"XREADGROUP GROUP g c# BLOCK 0 STREAMS s >"}, "DEL s", []string{"NOGROUP"}},
		"plain readers": {[]string{"XREAD COUNT 1 BLOCK 0 STREAMS x 0"}, added, []string{firstOfX}},
		"crossed queues": {
			[]string{"BLPOP x 0", "BLPOP y 0", "BLPOP x y 0", "BLPOP y x 0"},
			"RPUSH x" + every(2, 0) + "; RPUSH y" + every(2, 1), []string{"x #", "y #"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, nil, func(c testCluster) {
				leader, home := c.roles()
				c.expectOK(leader, "ACL SETUSER ada on ~* +@all")
				c.expectOK(leader, "XGROUP CREATE s g 0 MKSTREAM")
				clients := c.lineUp(home, []acl.ID{acl.Default, ada}, test.waits...)
				before := leader.Progress().Index
				c.run(leader, test.fill)
				for i, client := range clients {
					client.expect(nth(i, test.answers[i%len(test.answers)]))
				}
				// The fill, the first try, and one entry for each doubling.
				if entries, most := leader.Progress().Index-before, uint64(2+bits.Len(crowd)); entries > most {
					c.T.Errorf("it took %d entries, want at most %d", entries, most)
				}
			})
		})
	}
}

// every lists the numbers of every step-th client, from one on.
func every(step, from int) (numbers string) {
	for i := from; i < crowd; i += step {
		numbers += nth(i, " #")
	}
	return numbers
}

func TestACrowdTakesNothingForThoseWhoHaveGone(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		const pushed = 40
		clients := c.lineUp(home, []acl.ID{acl.Default}, "BLPOP x 0", "BLPOP x 0", "BLPOP x 0", "BLPOP x 10")
		for i := 0; i < crowd; i += 4 {
			clients[i+1].leave()
			close(clients[i+2].release)
		}
		time.Sleep(10 * time.Second)

		c.run(leader, "RPUSH x"+numbered(pushed, " #"))
		for i := range pushed {
			clients[4*i].expect(nth(i, "x #"))
		}
		c.settle(home)
		before := leader.Progress().Index
		c.run(leader, "RPUSH x last")
		clients[4*pushed].expect("x last")
		c.settle(home)
		if entries, waiting := leader.Progress().Index-before, home.BlockedClients(); entries > 3 || waiting != crowd/4-pushed-1 {
			c.T.Errorf("one more element took %d entries, and %d clients wait", entries, waiting)
		}
	})
}
