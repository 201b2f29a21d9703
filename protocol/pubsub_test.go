package protocol

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// confirmed is a confirmation in RESP2.
func confirmed(word, name string, tally int) string {
	return fmt.Sprintf("*3 $%d %s $%d %s :%d", len(word), word, len(name), name, tally)
}

func TestSubscriptionCommands(t *testing.T) {
	only := func(name string) string {
		return "Can't execute '" + name + "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context"
	}
	subscribed := confirmed("subscribe", "a", 1)
	checkDialogues(t, map[string]dialogue{
		"tallies": {
			"UNSUBSCRIBE", "*3 $11 unsubscribe $-1 :0",
			"PUNSUBSCRIBE a", confirmed("punsubscribe", "a", 0),
			"SUBSCRIBE a a", subscribed + " " + subscribed,
			"PSUBSCRIBE a", confirmed("psubscribe", "a", 2),
			"SSUBSCRIBE a b", confirmed("ssubscribe", "a", 1) + " " + confirmed("ssubscribe", "b", 2),
			"UNSUBSCRIBE", confirmed("unsubscribe", "a", 1),
			"UNSUBSCRIBE", "*3 $11 unsubscribe $-1 :1",
			"SUNSUBSCRIBE x a", confirmed("sunsubscribe", "x", 2) + " " + confirmed("sunsubscribe", "a", 1),
			"PUNSUBSCRIBE", confirmed("punsubscribe", "a", 0),
			"GET a", "-ERR " + only("get"),
			"SUNSUBSCRIBE", confirmed("sunsubscribe", "b", 0),
			"GET a", "$-1",
		},
		"subscribed mode": {
			"SUBSCRIBE a", subscribed,
			"PING", "*2 $4 pong $0 ", "PING x", "*2 $4 pong $1 x", "PING x y", "-ERR wrong number of arguments for 'ping' command",
			"NOPE", "-ERR unknown command 'NOPE'", "CLIENT GETNAME", "-ERR " + only("client|getname"), "MULTI", "-ERR " + only("multi"),
			"EXEC", "-EXECABORT Transaction discarded because of: " + only("exec"),
			"RESET", "+RESET", "PING", "+PONG", "PUBLISH a x", ":0",
		},
		"in a transaction": {
			"MULTI", ok, "SSUBSCRIBE a", queued, "SUBSCRIBE a b", queued, "UNSUBSCRIBE a", queued, "GET a", queued,
			"EXEC", "*4 -ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client " + subscribed + " " +
				confirmed("subscribe", "b", 2) + " " + confirmed("unsubscribe", "a", 1) + " $-1",
		},
		"PUBSUB": {
			"PUBSUB CHANNELS", "*0", "PUBSUB NUMSUB", "*0", "PUBSUB SHARDNUMSUB a", "*2 $1 a :0", "PUBSUB NUMPAT", ":0",
			"PUBSUB Channels a b", "-ERR unknown subcommand or wrong number of arguments for 'Channels'. Try PUBSUB HELP.",
		},
	})
}

// hearsAndIsCounted runs on Tenure and on Redis.
func hearsAndIsCounted(dial func() *testClient) {
	two, three, publisher := dial(), dial(), dial()
	three.do("HELLO 3")
	two.converse("SUBSCRIBE ab", confirmed("subscribe", "ab", 1), "PSUBSCRIBE a*", confirmed("psubscribe", "a*", 2))
	three.converse("SSUBSCRIBE ab", ">3 $10 ssubscribe $2 ab :1", "PSUBSCRIBE a*", ">3 $10 psubscribe $2 a* :1")
	publisher.converse(
		"PUBLISH ab 1", ":3", "SPUBLISH ab 2", ":1", "PUBLISH b 3", ":0",
		"MULTI", ok, "PUBLISH b 4", queued, "INCR n", queued, "PUBLISH a 5", queued, "EXEC", "*3 :0 :1 :2",
		"WATCH n", ok, "MULTI", ok, "SPUBLISH ab 6", queued, "CLIENT GETNAME", queued, "EXEC", "*2 :1 $-1",
		"PUBSUB CHANNELS", "*1 $2 ab", "PUBSUB CHANNELS b*", "*0", "PUBSUB SHARDCHANNELS a?", "*1 $2 ab",
		"PUBSUB NUMSUB ab a", "*4 $2 ab :1 $1 a :0", "PUBSUB SHARDNUMSUB ab", "*2 $2 ab :1", "PUBSUB NUMPAT", ":1",
	)
	wantFields(publisher.tb, publisher, "", "pubsub_clients:2", "pubsub_channels:1", "pubsub_patterns:1", "pubsubshard_channels:1")
	two.expect("*3 $7 message $2 ab $1 1", "*4 $8 pmessage $2 a* $2 ab $1 1", "*4 $8 pmessage $2 a* $1 a $1 5")
	three.expect(">4 $8 pmessage $2 a* $2 ab $1 1", ">3 $8 smessage $2 ab $1 2",
		">4 $8 pmessage $2 a* $1 a $1 5", ">3 $8 smessage $2 ab $1 6")

	// A client's own message follows the reply, and takes the protocol of the moment.
	three.converse("SPUBLISH ab 7", ":1")
	three.expect(">3 $8 smessage $2 ab $1 7")
	three.do("HELLO 2")
	publisher.converse("SPUBLISH ab 8", ":1")
	three.expect("*3 $8 smessage $2 ab $1 8")
}

func TestMessages(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	hearsAndIsCounted(func() *testClient { return server.dial(t) })
	t.Run("Redis", func(t *testing.T) {
		path := startRedis(t)
		hearsAndIsCounted(func() *testClient { return dialRedis(t, path) })
	})
}

func TestCountsStayInStepWithAPipeline(t *testing.T) {
	node := newFakeNode()
	node.atMost = 2
	server := start(t, Config{}, node)
	server.dial(t).converse("SUBSCRIBE a", confirmed("subscribe", "a", 1))
	c := server.dial(t)
	c.send("PUBLISH b x\nMULTI\nPUBLISH a x\nPUBLISH b x\nEXEC\nGET a\nPUBLISH a x\n")
	c.expect(":0", ok, queued, queued, "*2 :1 :0", "$-1", ":1")
	node.failWith("CLUSTERDOWN")
	c.send("MULTI\nPUBLISH a x\nEXEC\nPUBLISH a x\n")
	c.expect(ok, queued, clusterDown, clusterDown)
}

func TestSubscribingNeedsALeaderButLeavingDoesNot(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	c, leaver := server.dial(t), server.dial(t)
	c.converse("SUBSCRIBE a", confirmed("subscribe", "a", 1))
	leaver.converse("PSUBSCRIBE a", confirmed("psubscribe", "a", 1))
	node.failWith("CLUSTERDOWN")
	c.converse("SUBSCRIBE b", clusterDown, "UNSUBSCRIBE", confirmed("unsubscribe", "a", 0), "PING", "+PONG")
	leaver.Close()
	eventually(t, "no subscription is left", func() bool { return server.broker.hub.Stats() == pubsub.Stats{} })
}

// publishAllAlong delivers a burst of numbered messages on channel a at each beat of pace.
func publishAllAlong(t *testing.T, node *fakeNode, pace <-chan struct{}) {
	t.Helper()
	var publisher sync.WaitGroup
	publisher.Go(func() {
		for n := 0; ; {
			select {
			case <-pace:
			case <-t.Context().Done():
				return
			}
			for range 200 {
				n++
				node.subscribers.Deliver([]events.Message{{Channel: "a", Payload: strconv.Itoa(n)}})
			}
		}
	})
	t.Cleanup(publisher.Wait)
}

func TestMessagesStayBetweenConfirmationsAndOutOfReplies(t *testing.T) {
	node, pace := newFakeNode(), make(chan struct{})
	c := start(t, Config{}, node).dial(t)
	value := strings.Repeat("v", 300<<10) // each is written by itself
	c.do("HELLO 3")
	c.send(multibulk("SET", "big", value))
	c.expect(ok)
	publishAllAlong(t, node, pace)

	const subscribed, unsubscribed = ">3 $9 subscribe $1 a :1", ">3 $11 unsubscribe $1 a :0"
	bulk, heard := fmt.Sprintf(" $%d %s", len(value), value), 0
	for round := range 30 {
		pace <- struct{}{}
		c.converse("SUBSCRIBE a", subscribed)
		script := []string{"MGET big big big", "*3" + bulk + bulk + bulk, "UNSUBSCRIBE", unsubscribed}
		if round%2 == 1 {
			script = []string{"MULTI", ok, "GET big", queued, "UNSUBSCRIBE", queued, "EXEC", "*2" + bulk + " " + unsubscribed}
		}
		last := 0
		for i := 0; i < len(script); i += 2 {
			pace <- struct{}{}
			c.send(script[i] + "\n")
			for got := flat(c.read()); got != script[i+1]; got = flat(c.read()) {
				var length, n int
				if _, err := fmt.Sscanf(got, ">3 $7 message $1 a $%d %d", &length, &n); err != nil || last != 0 && n != last+1 {
					t.Fatalf("after message %d, and %s: got %.80s", last, script[i], got)
				}
				last = n
				heard++
			}
		}
		pace <- struct{}{}
		c.converse("PING", "+PONG")
	}
	if heard == 0 {
		t.Error("no message was heard")
	}
}

func TestSlowSubscriberIsDroppedAndSlowsNobody(t *testing.T) {
	const size = 1 << 20
	node := newFakeNode()
	server := start(t, Config{}, node)
	slow, quick := server.dial(t), server.dial(t)
	slow.converse("SUBSCRIBE a", confirmed("subscribe", "a", 1))
	quick.converse("SUBSCRIBE a", confirmed("subscribe", "a", 1))

	payload, sent := strings.Repeat("p", size), 0
	for ; server.broker.hub.Stats().Overflows == 0 && sent < 2*mailbox.MaxBacklog; sent += size {
		node.subscribers.Deliver([]events.Message{{Channel: "a", Payload: payload}})
		quick.expect("*3 $7 message $1 a $1048576 " + payload)
	}
	if sent < mailbox.MaxBacklog || sent >= 2*mailbox.MaxBacklog {
		t.Fatalf("%d bytes were sent to a subscriber that read none", sent)
	}
	eventually(t, "the connection ends", func() bool { return server.clients.count().clients == 1 })
	if n, err := io.Copy(io.Discard, slow); err != nil || n >= mailbox.MaxBacklog {
		t.Errorf("it could still read %d bytes, and then %v", n, err)
	}
	wantFields(t, server.dial(t), "", "pubsub_clients:1", "client_output_buffer_limit_disconnections:1")
}

// A stuckConn holds up the hub at its first message, until release is closed.
type stuckConn struct {
	account *budget.Account
	release chan struct{}
}

func (l stuckConn) Unsent() int {
	<-l.release
	return 0
}

func (l stuckConn) Sever(error)              {}
func (l stuckConn) Account() *budget.Account { return l.account }

func TestOnlyPublishersWaitForAHubThatIsBehind(t *testing.T) {
	for name, tc := range map[string]struct {
		input   string
		replies []string
	}{
		"alone":                    {"PUBLISH news late\n", []string{":1"}},
		"in a guarded transaction": {"WATCH k\nMULTI\nPUBLISH news late\nEXEC\n", []string{"+OK", "+OK", "+QUEUED", "*1 :1"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := startOnPipes(t, Config{}, newFakeNode())
				stuck := stuckConn{server.memory.Common(), make(chan struct{})}
				_, err := server.broker.hub.NewSubscriber(stuck).Subscribe(pubsub.Channel, []string{"news"})
				if err != nil {
					t.Fatal(err)
				}
				publisher, writer := server.dial(t), server.dial(t)
				publisher.converse("PUBLISH news first", ":1")
				publisher.send(multibulk("PUBLISH", "news", strings.Repeat("m", 1<<20)))
				publisher.expect(":1")
				writer.converse("INCR n", ":1")

				publisher.send(tc.input)
				synctest.Wait()
				if stats := writer.do("INFO commandstats"); !strings.Contains(stats, "cmdstat_publish:calls=2,") {
					t.Errorf("the publisher did not wait: %s", stats)
				}
				close(stuck.release)
				publisher.expect(tc.replies...)
			})
		})
	}
}

func TestGapDisconnectsSubscribersOnly(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	former := server.dial(t)
	former.converse("SUBSCRIBE a", confirmed("subscribe", "a", 1), "UNSUBSCRIBE", confirmed("unsubscribe", "a", 0))
	var subscribers []*testClient
	for _, word := range []string{"subscribe", "psubscribe", "ssubscribe"} {
		c := server.dial(t)
		c.converse(word+" a", confirmed(word, "a", 1))
		subscribers = append(subscribers, c)
	}
	node.subscribers.Gap()
	node.subscribers.Deliver([]events.Message{{Channel: "a"}, {Channel: "a", Shard: true}})
	for _, c := range subscribers {
		c.expectEnd()
	}
	former.converse("PING", "+PONG")
}

func TestGoRedisSubscribesAndWatches(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	for _, proto := range []int{2, 3} {
		rdb := redis.NewClient(&redis.Options{Addr: server.addr, Protocol: proto})
		defer rdb.Close()
		ctx := t.Context()
		subscription := rdb.PSubscribe(ctx, "news.*")
		defer subscription.Close()
		if _, err := subscription.Receive(ctx); err != nil {
			t.Fatal(err)
		}
		err := rdb.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Publish(ctx, "news.a", "x").Err() })
			return err
		}, "k")
		if err != nil {
			t.Fatal(err)
		}
		if m, err := subscription.ReceiveMessage(ctx); err != nil || m.Channel != "news.a" || m.Payload != "x" {
			t.Errorf("RESP%d: heard %v, %v", proto, m, err)
		}
	}
}
