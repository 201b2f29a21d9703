package session

import (
	"fmt"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
)

const holding, acquiring = "LEASE ACQUIRE l holder 60000", "LEASE ACQUIRE l waiter 60000 BLOCK 0"

// expectLease waits for a token, which must come within some virtual time of the call.
func (b blockedClient) expectLease(within time.Duration) {
	b.t.Helper()
	select {
	case v := <-b.answer:
		if v.Kind != reply.KindInt {
			b.t.Fatalf("%s: got %s, want a token", b.line, words(v))
		}
	case <-time.After(within):
		b.t.Fatalf("%s still waits after %v", b.line, within)
	}
}

func TestAWaiterWakesHoweverTheLeaseEnds(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		for _, end := range []string{"LEASE RELEASE l holder", "DEL l", "FLUSHALL", "LEASE RENEW l holder 1"} {
			c.run(leader, "DEL l;"+holding)
			waiter := c.block(follower, acquiring)
			c.run(leader, end)
			waiter.expectLease(15 * time.Millisecond)
		}
	})
}

func TestAWaiterWakesAtTheDeadlineWithoutDeleteEntries(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		leader.SetActiveExpire(false)
		c.run(leader, "LEASE ACQUIRE l holder 300")
		c.block(follower, acquiring).expectLease(315 * time.Millisecond)
	})
}

func TestAWaiterThatHasGoneDelaysOthersByOneTurn(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.run(leader, holding)
		gone, waiter := c.block(follower, "LEASE ACQUIRE l gone 60000 BLOCK 0"), c.block(leader, acquiring)
		gone.leave()
		gone.expect("nil")
		c.run(leader, "LEASE RELEASE l holder")
		waiter.expectLease(35 * time.Millisecond)
		if len(leader.Blocker.queues.reminders)+len(follower.Blocker.queues.reminders) > 0 {
			c.T.Error("a reminder has outlived its queue")
		}
	})
}

func TestANodeKeepsItsPlaceThroughALongWait(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.run(leader, holding)
		brief := c.block(follower, "LEASE ACQUIRE l brief 60000 BLOCK 500")
		first, second := c.block(follower, acquiring), c.block(leader, "LEASE ACQUIRE l second 60000 BLOCK 0")
		time.Sleep(25 * time.Second)
		brief.expect("nil")
		c.run(leader, "LEASE RELEASE l holder")
		first.expectLease(15 * time.Millisecond)
		second.leave()
		second.expect("nil")
	})
}

func TestAWaitEndsIfTheKeyTakesAnotherType(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.run(leader, holding)
		waiter := c.block(follower, acquiring)
		c.run(leader, "DEL l;SET l v")
		waiter.expect("WRONGTYPE")
	})
}

func TestTheClientsOfAllNodesTakeTurnsAtALease(t *testing.T) {
	const clientsPerNode, rounds = 2, 10
	// A node loses its place when it gets the lease, and has a new one when its next try is in the log. The
	// order is certain only if that happens before the holder releases.
	const holdFor = 50 * time.Millisecond
	simulate(t, nil, func(c testCluster) {
		leader, _ := c.roles()
		c.run(leader, holding)
		clients := make([]blockedClient, clientsPerNode*len(c.Nodes))
		nodeOf := func(client int) *Node { return c.Nodes[client%len(c.Nodes)] }
		wait := func(client int) {
			clients[client] = c.block(nodeOf(client), fmt.Sprint("LEASE ACQUIRE l ", client, " 60000 BLOCK 0"))
		}
		for client := range clients {
			wait(client)
		}
		c.run(leader, "LEASE RELEASE l holder")
		for range rounds {
			for client := range clients {
				clients[client].expectLease(15 * time.Millisecond)
				time.Sleep(holdFor)
				c.run(nodeOf(client), fmt.Sprint("LEASE RELEASE l ", client))
				wait(client)
			}
		}
	})
}
