package pubsub

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

type fakeConn struct {
	unsent  int
	severed int
	why     error
}

func (c *fakeConn) Unsent() int     { return c.unsent }
func (c *fakeConn) Sever(why error) { c.severed, c.why = c.severed+1, why }

func (*fakeConn) Account() *budget.Account { return budget.NewPool(1 << 40).Common() }

func numbered(format string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strings.Replace(format, "#", strconv.Itoa(i), 1)
	}
	return names
}

func mustSubscribe(tb testing.TB, s *Subscriber, kind Kind, names ...string) {
	tb.Helper()
	if _, err := s.Subscribe(kind, names); err != nil {
		tb.Fatal(err)
	}
}

func newHub() *Hub { return NewHub(directory.New(directory.Config{})) }

// run starts the hub's goroutine, which ends with the test.
func run(tb testing.TB, hub *Hub) *Hub {
	tb.Helper()
	go hub.Run(tb.Context())
	tb.Cleanup(func() { <-hub.stopped })
	return hub
}

// A joined is a Subscriber together with its connection.
type joined struct {
	*Subscriber
	conn *fakeConn
}

func join(tb testing.TB, hub *Hub, kind Kind, names ...string) joined {
	tb.Helper()
	conn := &fakeConn{}
	s := hub.NewSubscriber(conn)
	mustSubscribe(tb, s, kind, names...)
	return joined{s, conn}
}

// expectHeard wants a number of messages, and then why the subscriber was dropped, if it was.
func expectHeard(t *testing.T, s joined, want int, dropped error) {
	t.Helper()
	heard := 0
	s.Drain(func(reply.Value) { heard++ })
	if heard != want || !errors.Is(s.conn.why, dropped) {
		t.Errorf("it heard %d messages and got %v, want %d and %v", heard, s.conn.why, want, dropped)
	}
}

func TestSubscribeAddsAllOrNothingWithinTheLimits(t *testing.T) {
	for name, tc := range map[string]struct {
		kind   Kind
		full   []string
		excess string
		want   string
	}{
		"subscriptions":  {Channel, numbered("#", MaxSubscriptions), "x", "at most 100000 subscriptions"},
		"names":          {Shard, []string{strings.Repeat("n", MaxNameBytes)}, "x", "at most 16777216 bytes in all"},
		"patterns":       {Pattern, numbered("#*", directory.MaxPatterns), "x", "at most 10000 different patterns"},
		"a long pattern": {Pattern, []string{strings.Repeat("p", directory.MaxPatternLength)}, strings.Repeat("p", directory.MaxPatternLength+1), "at most 1024 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			hub := newHub()
			s := hub.NewSubscriber(&fakeConn{})
			if _, err := s.Subscribe(tc.kind, append(tc.full, tc.excess)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Fatalf("got %v, want %q", err, tc.want)
			}
			if s.Len() != 0 || hub.Stats() != (Stats{}) {
				t.Fatalf("the refusal left %d subscriptions, and %+v", s.Len(), hub.Stats())
			}
			// A repeated name takes no room, and leaving gives the room back.
			for range 2 {
				mustSubscribe(t, s, tc.kind, append(tc.full, tc.full[0])...)
				mustSubscribe(t, s, tc.kind, tc.full[0])
				mustSubscribe(t, hub.NewSubscriber(&fakeConn{}), tc.kind, tc.full[0])
				s.UnsubscribeAll()
			}
		})
	}
}

func TestBacklogIsTheMailboxAndTheConnection(t *testing.T) {
	hub, conn := run(t, newHub()), &fakeConn{}
	s := hub.NewSubscriber(conn)
	mustSubscribe(t, s, Channel, "a", "b")
	third := strings.Repeat("p", mailbox.MaxBacklog/3)
	heard := 0
	hear := func(reply.Value) { heard++ }

	hub.Deliver([]events.Message{{Channel: "a", Payload: third}, {Channel: "b", Payload: third}})
	hub.Flush()
	s.Unsubscribe(Channel, []string{"b"})
	s.DiscardUnwanted()
	s.Drain(hear)
	conn.unsent = len(third)
	hub.Deliver([]events.Message{{Channel: "a", Payload: third}})
	hub.Flush()
	if heard != 1 || conn.why != nil {
		t.Fatalf("within the limit, it heard %d messages and got %v", heard, conn.why)
	}

	hub.Deliver([]events.Message{{Channel: "a", Payload: third}, {Channel: "a"}})
	hub.Gap()
	hub.Flush()
	if s.Drain(hear); heard != 1 || conn.why == nil || conn.severed != 1 || hub.Stats().Overflows != 1 {
		t.Errorf("past the limit, it heard %d messages, got %v and was severed %d times", heard, conn.why, conn.severed)
	}
}

func TestDeliverLeavesMatchingToTheHub(t *testing.T) {
	hub := newHub()
	s := join(t, hub, Pattern, "*a*")
	mustSubscribe(t, s.Subscriber, Channel, "b")

	// Not even the lock that a slow SUBSCRIBE holds keeps the log waiting.
	hub.registry.mu.Lock()
	hub.Deliver([]events.Message{{Channel: "a", Payload: "1"}, {Channel: "b", Payload: "2"}})
	hub.Deliver([]events.Message{{Channel: "a", Payload: "3"}})
	hub.registry.mu.Unlock()
	expectHeard(t, s, 0, nil)

	run(t, hub).Flush()
	order := ""
	s.Drain(func(v reply.Value) { order += v.Items[len(v.Items)-1].Text })
	if order != "123" {
		t.Errorf("it heard %q", order)
	}
}

func TestCostliestSubscriberIsDroppedFromAMessageThatTakesTooMuch(t *testing.T) {
	const searches = 16
	hub := run(t, newHub())
	costly, modest := join(t, hub, Pattern, numbered("*#*", searches)...), join(t, hub, Pattern, "*0*", "*b*", "*c")
	hub.Deliver([]events.Message{{Channel: strings.Repeat("-", directory.MaxSteps/searches) + "0bc"}})
	hub.Flush()
	expectHeard(t, costly, 0, errCostly)
	expectHeard(t, modest, 3, nil)

	costly.UnsubscribeAll()
	if got, want := hub.Stats(), (Stats{Subscribers: 1, Patterns: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCostlySubscriberIsDroppedBeforeOthersSuffer(t *testing.T) {
	// Each message takes a quarter of what one may. They pile up, as the hub has yet to run.
	for name, tc := range map[string]struct {
		messages, payload int
		maxSteps          int64
	}{
		"messages wait too long": {1000, 0, maxWaitSteps + directory.MaxSteps},
		"the queue is half full": {100, maxQueueBytes / 180, 2 * directory.MaxSteps},
	} {
		t.Run(name, func(t *testing.T) {
			hub := newHub()
			channel := strings.Repeat("-", directory.MaxSteps/4/1000)
			costly, modest := join(t, hub, Pattern, numbered("*#*!", 1000)...), join(t, hub, Pattern, "*--*")
			plain := join(t, hub, Channel, "news")
			hub.Deliver(slices.Repeat([]events.Message{{Channel: channel}}, tc.messages))
			hub.Deliver([]events.Message{{Channel: "unheard", Payload: strings.Repeat("p", tc.messages*tc.payload)}, {Channel: "news"}})
			run(t, hub).Flush()

			expectHeard(t, costly, 0, errCostly)
			expectHeard(t, modest, tc.messages, nil)
			expectHeard(t, plain, 1, nil)
			if steps := hub.queue.steps.Load(); steps > tc.maxSteps {
				t.Errorf("matching took %d steps, want at most %d", steps, tc.maxSteps)
			}
		})
	}
}

func TestFullQueueDropsSubscribersRatherThanSkipMessages(t *testing.T) {
	hub := newHub()
	s := join(t, hub, Channel, "news")
	large := events.Message{Channel: "other", Payload: strings.Repeat("p", maxBatchBytes)}
	for range 3 {
		hub.Deliver(slices.Repeat([]events.Message{large}, maxQueueBytes/maxBatchBytes))
	}
	if held := hub.queue.bytes.Load(); held > maxQueueBytes+2*maxBatchBytes {
		t.Errorf("the queue holds %d bytes", held)
	}
	run(t, hub).Flush()
	later := join(t, hub, Channel, "news")
	hub.Deliver([]events.Message{{Channel: "news"}})
	hub.Flush()
	expectHeard(t, s, 0, errQueueFull)
	expectHeard(t, later, 1, nil)
}

func TestOnlyTheNodeIsHeardOnSentinelsChannels(t *testing.T) {
	hub := run(t, newHub())
	s := join(t, hub, Pattern, "+*")
	hub.Deliver([]events.Message{{Channel: events.SwitchChannel}, {Channel: "+other"}, {Channel: "+reboot"}})
	hub.Announce(events.Message{Channel: events.SwitchChannel})
	hub.Flush()
	expectHeard(t, s, 2, nil)
}

func TestSubscriptionsOfANodeAreLimited(t *testing.T) {
	hub := newHub()
	hub.registry.subscriptions.Store(MaxNodeSubscriptions - 1)
	s := join(t, hub, Channel, "a")
	_, err := s.Subscribe(Channel, []string{"b"})
	if err == nil || !strings.Contains(err.Error(), "at most 1000000 subscriptions") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkDeliver is what one expiry event costs the hub's goroutine.
func BenchmarkDeliver(b *testing.B) {
	for name, patterns := range map[string][]string{
		"one subscriber":             nil,
		"and patterns with a prefix": numbered("user:#:*", directory.MaxPatterns),
		"and patterns without":       numbered("*:#", directory.MaxPatterns),
	} {
		b.Run(name, func(b *testing.B) {
			hub := newHub()
			event := events.Message{Channel: "__keyevent@0__:expired", Payload: "session:123456"}
			s := join(b, hub, Channel, event.Channel)
			mustSubscribe(b, s.Subscriber, Pattern, patterns...)
			for n := 0; b.Loop(); n++ {
				hub.post(event, false)
				if n%1000 == 0 {
					s.box.Discard(func(delivery) bool { return true })
				}
			}
		})
	}
}
