package session

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode"
)

const (
	tailing   = "XREAD BLOCK 0 STREAMS x $"
	consuming = "XREADGROUP GROUP g ada COUNT 1 BLOCK 0 STREAMS x >"
	makeGroup = "XGROUP CREATE x g 0 MKSTREAM"
	firstOfX  = "x 1-0 f v"
)

// words gives the texts of a reply, without its structure, and only the code of an error.
func words(v reply.Value) string {
	var all []string
	switch v.Kind {
	case reply.KindNull, reply.KindNullArray:
		return "nil"
	case reply.KindInt:
		return fmt.Sprint(v.Int)
	case reply.KindError:
		return strings.Fields(v.Text)[0]
	default:
		for _, item := range v.Items {
			all = append(all, words(item))
		}
	}
	return v.Text + strings.Join(all, " ")
}

// run sends commands, separated by semicolons, as one transaction, and returns its replies.
func (c testCluster) run(n *Node, lines string) string {
	c.T.Helper()
	calls := simcluster.Calls(c.T, strings.Split(lines, ";")...)
	replies := n.Do(c.T.Context(), new(Session), 0, []command.Call{command.Transaction(calls)})[0]
	for _, v := range append(replies.Items, replies) {
		if v.IsError() {
			c.T.Fatalf("%s: %s", lines, v.Text)
		}
	}
	return words(replies)
}

// A blockedClient is a call of Block.
type blockedClient struct {
	t       *testing.T
	line    string
	leave   context.CancelFunc
	release chan struct{}
	answer  chan reply.Value
}

func (c testCluster) launch(n *Node, line string) blockedClient {
	return c.launchAs(acl.Anonymous, n, line)
}

func (c testCluster) launchAs(user acl.ID, n *Node, line string) blockedClient {
	ctx, cancel := context.WithCancel(c.T.Context())
	b := blockedClient{c.T, line, cancel, make(chan struct{}), make(chan reply.Value, 1)}
	call := simcluster.Calls(c.T, line)[0]
	go func() { b.answer <- n.Block(ctx, &Session{User: user}, 0, call, b.release) }()
	return b
}

// block returns once the client waits.
func (c testCluster) block(n *Node, line string) blockedClient {
	c.T.Helper()
	before, b := n.BlockedClients(), c.launch(n, line)
	c.Await(line+" to wait", func() bool { return n.BlockedClients() > before || len(b.answer) > 0 })
	c.settle(n)
	if len(b.answer) > 0 {
		c.T.Fatalf("%s did not wait: %s", line, words(<-b.answer))
	}
	return b
}

func (b blockedClient) expect(want string) {
	b.t.Helper()
	select {
	case v := <-b.answer:
		if got := words(v); got != want {
			b.t.Fatalf("%s: got %s, want %s", b.line, got, want)
		}
	case <-time.After(simcluster.Patience):
		b.t.Fatalf("%s still waits, want %s", b.line, want)
	}
}

// settle waits until the node's waiters have acted on all that is committed.
func (c testCluster) settle(n *Node) {
	c.T.Helper()
	if err := n.Sync(c.T.Context()); err != nil {
		c.T.Fatal(err)
	}
	c.Await("the waiters to answer their wakeups", func() bool {
		q := n.Blocker.queues
		q.mu.Lock()
		defer q.mu.Unlock()
		for w := range q.waiters {
			if w.trying || q.anyQueue(w, (*queue).isReady) {
				return false
			}
		}
		return q.sweep.since == 0
	})
}

func TestWhatWakesTheReadersOfAStream(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		const elsewhere = "SELECT 1; " + makeGroup + "; XADD x 1 f v; "
		for _, fill := range []string{
			"XADD x 1 f v",
			"EVAL redis.call('XADD','x',1,'f','v') 0",
			"XGROUP CREATE y g 0 MKSTREAM; XADD y 1 f v; RENAME y x",
			"XGROUP CREATE y g 0 MKSTREAM; XADD y 1 f v; COPY y x REPLACE",
			"DEL x; " + elsewhere + "MOVE x 0",
			elsewhere + "SWAPDB 0 1",
			"FLUSHALL; " + makeGroup + "; XADD x 1 f v",
		} {
			c.T.Log(fill)
			c.run(leader, "FLUSHALL; "+makeGroup)
			clients := []blockedClient{c.block(home, tailing), c.block(home, tailing), c.block(home, consuming), c.block(leader, tailing)}
			c.run(leader, fill)
			for _, client := range clients {
				client.expect(firstOfX)
			}
		}

		c.T.Log("a group that is set back")
		consumer := c.block(home, consuming)
		c.run(leader, "XGROUP SETID x g 0")
		consumer.expect(firstOfX)

		c.T.Log("a restore")
		source, backup := fsmtest.New(1), new(strings.Builder)
		for _, call := range simcluster.Calls(c.T, makeGroup, "XADD x 2 f v") {
			source.Run(call)
		}
		if err := source.Machine.WriteBackup(backup); err != nil {
			c.T.Fatal(err)
		}
		reader, consumer := c.block(home, tailing), c.block(home, consuming)
		restore := simcluster.Calls(c.T, "BACKUP LOAD id 0 bytes", "BACKUP COMMIT id FORCE")
		restore[0].Args[4] = backup.String()
		doAll(c.T, leader, restore...)
		reader.expect("x 2-0 f v")
		consumer.expect("x 2-0 f v")

		c.T.Log("an expiry, in a feed")
		c.expectOK(leader, "EXPIRY POLICY SET k FEED x")
		reader, consumer = c.block(home, tailing), c.block(home, consuming)
		c.run(leader, "SET k v PX 1")
		c.Await("the key to be fed", func() bool { return c.do(leader, "XLEN x").Int == 2 })
		fed := "x " + words(c.do(leader, "XRANGE x (2-0 +"))
		reader.expect(fed)
		consumer.expect(fed)
	})
}

func TestLosingTheStreamEndsOnlyTheWaitsOfConsumers(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		for loss, code := range map[string]string{
			"XGROUP DESTROY x g": "NOGROUP", "DEL x": "NOGROUP", "PEXPIRE x 1": "NOGROUP", "RENAME x y": "NOGROUP",
			"MOVE x 1": "NOGROUP", "FLUSHDB": "NOGROUP", "SWAPDB 0 1": "NOGROUP", "SUNIONSTORE x none": "NOGROUP",
			"SET x v": "WRONGTYPE", "SADD y m; SUNIONSTORE x y": "WRONGTYPE", "RPUSH y v; RENAME y x": "WRONGTYPE",
		} {
			c.T.Log(loss)
			c.run(leader, "FLUSHALL; "+makeGroup)
			reader, first, second := c.block(home, tailing), c.block(home, consuming), c.block(home, consuming)
			c.run(leader, loss)
			first.expect(code)
			second.expect(code)
			c.run(leader, "DEL x; XADD x 1 f v")
			reader.expect(firstOfX)
		}
	})
}

func TestTheQueuesAtAStream(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()

		c.T.Log("a reader gets all that came after its first try")
		c.run(leader, "XADD x 1 f v")
		reader, latest := c.block(home, "XREAD BLOCK 0 STREAMS y x $ $"), c.block(home, "XREAD BLOCK 0 STREAMS y +")
		c.run(leader, "XADD x 2 f v; XADD x 3 f v; XADD y 1 f v; XADD y 2 f v")
		reader.expect("y 1-0 f v 2-0 f v x 2-0 f v 3-0 f v")
		latest.expect("y 1-0 f v 2-0 f v")

		c.T.Log("each group is served in the order in which its consumers came, but for those that have gone")
		c.run(leader, "FLUSHALL; XGROUP CREATE x h 0 MKSTREAM; "+makeGroup)
		var line []blockedClient
		for range 5 {
			line = append(line, c.block(home, consuming))
		}
		otherGroup := c.block(home, "XREADGROUP GROUP h bob BLOCK 0 STREAMS x >")
		line[0].leave()
		line[0].expect("nil")
		close(line[2].release)
		line[2].expect("nil")
		c.launch(home, "XREADGROUP GROUP g cy BLOCK 1 STREAMS x >").expect("nil")
		c.run(leader, "XADD x 1 f v; XADD x 2 f v")
		otherGroup.expect("x 1-0 f v 2-0 f v")
		line[1].expect(firstOfX)
		line[3].expect("x 2-0 f v")
		c.run(home, "XADD x 3 f v; XADD x 4 f v")
		line[4].expect("x 3-0 f v")
		if got := c.run(home, "XPENDING x g"); got != "3 1-0 3-0 ada 3" || home.BlockedClients() != 0 {
			c.T.Fatalf("%s is pending, and %d clients wait", got, home.BlockedClients())
		}

		c.T.Log("those who wait for other types at the same key are not in the way")
		c.run(leader, "FLUSHALL")
		reader, popper, ranker := c.block(home, tailing), c.block(home, "BLPOP x 0"), c.block(home, "BZPOPMIN x 0")
		c.run(leader, "RPUSH x v")
		popper.expect("x v")
		c.run(leader, "XADD x 1 f v")
		reader.expect(firstOfX)
		c.run(leader, "DEL x; ZADD x 1 m")
		ranker.expect("x m 1")
	})
}

func TestReadersThatCannotBeServedWriteNothing(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, home := c.roles()
		c.run(leader, "XGROUP CREATE x g 9 MKSTREAM; XGROUP CREATE x other 0")
		reader, consumer := c.block(home, "XREAD BLOCK 0 STREAMS x 9"), c.block(home, consuming)
		for _, write := range []string{"XADD x 1 f v", "XGROUP DESTROY x other", "SELECT 1; FLUSHDB", "SWAPDB 1 2"} {
			before := leader.Progress().Index
			c.run(leader, write)
			c.settle(home)
			if leader.Progress().Index != before+1 {
				c.T.Errorf("the waiters answered %s with a write", write)
			}
		}
		c.run(leader, "XADD x 10 f v")
		reader.expect("x 10-0 f v")
		consumer.expect("x 10-0 f v")
	})
}

func TestAWaitOnABusyStreamTimesOut(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, _ := c.roles()
		c.run(leader, makeGroup)
		// The head of the queue never gets anything, and is woken again during each try.
		wait := simcluster.Calls(c.T, consuming)[0].Waits(0)
		head, grown := newWaiter(wait, 0), events.Notices{Filled: wait.Keys}
		leader.Blocker.queues.join(head)
		leader.Blocker.queues.wake(grown)
		behind := c.launch(leader, "XREADGROUP GROUP g bob BLOCK 1 STREAMS x >")
		c.Await("the timeout", func() bool {
			leader.Blocker.queues.beginTry(head)
			leader.Blocker.queues.wake(grown)
			leader.Blocker.queues.sleep(head)
			return len(behind.answer) > 0
		})
		behind.expect("nil")
	})
}

func TestAWaitBehindAStalledQueueTimesOut(t *testing.T) {
	simulate(t, func(cfg *raftnode.Config) { cfg.RequestTimeout = 3 * time.Second }, func(c testCluster) {
		leader, _ := c.roles()
		// The head stands for any number of tries that each wait out a partition.
		wait := simcluster.Calls(c.T, "BLPOP x 0")[0].Waits(0)
		leader.Blocker.queues.join(newWaiter(wait, 0))
		behind := c.launch(leader, "BLPOP x 1")
		c.Await("it to wait", func() bool { return leader.BlockedClients() == 1 })
		leader.Blocker.queues.wake(events.Notices{Filled: wait.Keys})
		behind.expect("nil")
	})
}

func TestAWaiterWhoMayNotAskForTypesDoesNotHoldUpItsQueue(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, _ := c.roles()
		c.expectOK(leader, "SET taken v")
		c.expectOK(leader, "ACL SETUSER ada on ~* +@list")
		const ada = 2
		mover := c.launchAs(ada, leader, "BLMOVE x taken LEFT LEFT 0")
		c.Await("the mover to wait", func() bool { return leader.BlockedClients() == 1 })
		popper := c.block(leader, "BLPOP x 0")
		c.run(leader, "RPUSH x v")
		mover.expect("WRONGTYPE")
		popper.expect("x v")
	})
}

func TestReadersOutlastCatchingUpByASnapshot(t *testing.T) {
	simulate(t, func(cfg *raftnode.Config) { cfg.SnapshotBytes = 1 << 10 }, func(c testCluster) {
		old, home := c.roles()
		c.run(old, makeGroup+"; XGROUP CREATE x doomed 0")
		reader, consumer := c.block(home, tailing), c.block(home, consuming)
		orphan := c.block(home, "XREADGROUP GROUP doomed ada BLOCK 0 STREAMS x >")

		c.Isolate(home)
		leader, _ := c.roles()
		c.run(leader, "XADD x 1 f v; XGROUP DESTROY x doomed")
		c.outrun(home)
		c.Heal()
		reader.expect(firstOfX)
		consumer.expect(firstOfX)
		orphan.expect("NOGROUP")
		c.Await("the snapshot to be counted", func() bool { return home.Status().Snapshot.Installed > 0 })
	})
}

func TestAWaiterDoesNotTimeOutWhileItsQueueIsBeingServed(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, _ := c.roles()
		const crowd = 100
		pop := simcluster.Calls(c.T, "BLPOP q 1")[0]
		// The head of the queue is slow to finish its try.
		head := newWaiter(pop.Waits(0), 0)
		leader.Blocker.queues.join(head)

		var clients sync.WaitGroup
		for range crowd {
			clients.Go(func() {
				if got := leader.Block(c.T.Context(), new(Session), 0, pop, nil); len(got.Items) != 2 {
					c.T.Errorf("got %+v, with elements in the list", got)
				}
			})
		}
		c.Await("all to wait", func() bool { return leader.BlockedClients() == crowd || c.T.Failed() })
		c.do(leader, "RPUSH q"+strings.Repeat(" x", crowd))
		time.Sleep(2 * time.Second)
		leader.Blocker.queues.leave(head, true)
		clients.Wait()
	})
}
