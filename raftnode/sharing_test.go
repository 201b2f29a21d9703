package raftnode

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// These tests are about clients that share an entry or a line, and must not notice.

func eval(t *testing.T, source string) command.Call {
	t.Helper()
	call, err := command.Parse([]string{"EVAL", source, "0"})
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func doAll(t *testing.T, n *Node, calls ...command.Call) (replies []reply.Value) {
	t.Helper()
	for s := new(Session); len(replies) < len(calls); {
		replies = append(replies, n.Do(t.Context(), s, 0, calls[len(replies):])...)
	}
	return replies
}

func TestASlowScriptDoesNotSplitTheTransactionBehindIt(t *testing.T) {
	c := newCluster(t, func(cfg *Config) { cfg.Scripts.Time = time.Second })
	_, follower := c.roles()
	transfer := command.Transaction(append(parseCalls(t, "DECRBY from 10"), eval(t, "return redis.call('INCRBY', 'to', 10)")))
	replies := doAll(t, follower, eval(t, "redis.call('SET', 'to', 1) while true do end"), transfer)
	if got := replies[1].Items; !replies[0].IsError() || len(got) != 2 || got[0].Int != -10 || got[1].Int != 10 {
		t.Errorf("got %+v", replies)
	}
}

func TestScriptsThatOverfillAnEntryRunInTheNextOnceAndInOrder(t *testing.T) {
	c := newCluster(t, func(cfg *Config) { cfg.Limits.Command = 4 << 10 })
	_, follower := c.roles()
	pair := append(parseCalls(t, "INCR n"), eval(t, "return {redis.call('INCR', 'n'), string.rep('x', 1000)}"))
	for i, got := range doAll(t, follower, slices.Repeat(pair, 20)...) {
		if i%2 == 1 && len(got.Items) == 2 {
			got = got.Items[0]
		}
		if got.Int != int64(i+1) {
			t.Fatalf("reply %d is %.80v", i+1, fmt.Sprint(got))
		}
	}
}

func TestAWaiterDoesNotTimeOutWhileItsLineIsBeingServed(t *testing.T) {
	c := newCluster(t, nil)
	leader, _ := c.roles()
	const crowd = 100
	pop := parseCalls(t, "BLPOP q 0.001")[0]
	wait := pop.Waits(0)
	// The head of the line has been called, and is slow to take its turn.
	head := newWaiter(wait)
	leader.waiters.join(head)
	leader.waiters.signal(command.Notices{Filled: wait.Places})

	var clients sync.WaitGroup
	for range crowd {
		clients.Go(func() {
			if got := leader.Block(t.Context(), new(Session), 0, pop, nil); len(got.Items) != 2 {
				t.Errorf("got %+v, with elements in the list", got)
			}
		})
	}
	c.await("all to wait", func() bool { return leader.BlockedClients() == crowd || t.Failed() })
	c.do(leader, "RPUSH q"+strings.Repeat(" x", crowd))
	leader.waiters.leave(head, true)
	clients.Wait()
}
