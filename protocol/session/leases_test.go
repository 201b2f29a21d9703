package session

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/simcluster"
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

func TestEveryNodeGetsItsShareOfALease(t *testing.T) {
	const clientsPerNode, grants = 2, 120
	simulate(t, nil, func(c testCluster) {
		c.roles()
		ctx, stop := context.WithCancel(c.T.Context())
		var mu sync.Mutex
		var clients sync.WaitGroup
		shares, total := make([]int, len(c.Nodes)), 0
		for i := range clientsPerNode * len(c.Nodes) {
			n := c.Nodes[i%len(c.Nodes)]
			acquire := simcluster.Calls(c.T, fmt.Sprint("LEASE ACQUIRE l ", i, " 60000 BLOCK 0"))[0]
			clients.Go(func() {
				for n.Block(ctx, new(Session), 0, acquire, nil).Kind == reply.KindInt {
					mu.Lock()
					shares[c.Index(n)]++
					total++
					if total == grants {
						stop()
					}
					mu.Unlock()
					c.do(n, fmt.Sprint("LEASE RELEASE l ", i))
				}
			})
		}
		clients.Wait()
		stop()
		if total < grants || slices.Max(shares)-slices.Min(shares) > 3 {
			c.T.Errorf("the nodes got the lease %v times", shares)
		}
	})
}
