package pubsub

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

type fakeLink struct {
	unsent  int
	severed int
}

func (l *fakeLink) Unsent() int { return l.unsent }
func (l *fakeLink) Sever()      { l.severed++ }

func (*fakeLink) Account() *budget.Account { return budget.NewPool(1 << 40).Common() }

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

func TestPatternIndexFindsWhatMatches(t *testing.T) {
	text := func(alphabet string) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 4, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		index, present := newPatternIndex(), map[string]bool{}
		for _, pattern := range rapid.SliceOfN(text(`aab**?[]\`), 0, 60).Draw(t, "toggled") {
			if present[pattern] {
				index.remove(pattern)
				delete(present, pattern)
			} else {
				index.add(pattern)
				present[pattern] = true
			}
			channel := text(`aab*\`).Draw(t, "channel")
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(present)), func(p string) bool { return !glob.Match(p, channel) })
			var got []string
			for pattern := range index.matching(channel) {
				got = append(got, pattern)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Fatalf("%q matches %q, want %q", channel, got, want)
			}
		}
		for pattern := range present {
			index.remove(pattern)
		}
		if len(index.byPrefix)+len(index.lengths) > 0 {
			t.Fatalf("an empty index holds %+v", index)
		}
	})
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
		"patterns":       {Pattern, numbered("#*", MaxPatterns), "x", "at most 10000 different patterns"},
		"a long pattern": {Pattern, []string{strings.Repeat("p", MaxPatternLength)}, strings.Repeat("p", MaxPatternLength+1), "at most 1024 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			hub := NewHub()
			s := hub.NewSubscriber(&fakeLink{})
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
				mustSubscribe(t, hub.NewSubscriber(&fakeLink{}), tc.kind, tc.full[0])
				s.UnsubscribeAll()
			}
		})
	}
}

func TestBacklogIsTheMailboxAndTheLink(t *testing.T) {
	hub, link := NewHub(), &fakeLink{}
	s := hub.NewSubscriber(link)
	mustSubscribe(t, s, Channel, "a", "b")
	third := strings.Repeat("p", mailbox.MaxBacklog/3)
	heard := 0
	hear := func(reply.Value) { heard++ }

	hub.Deliver([]command.Message{{Channel: "a", Payload: third}, {Channel: "b", Payload: third}})
	s.Unsubscribe(Channel, []string{"b"})
	s.DiscardUnwanted()
	s.Drain(hear)
	link.unsent = len(third)
	hub.Deliver([]command.Message{{Channel: "a", Payload: third}})
	if heard != 1 || s.Err() != nil {
		t.Fatalf("within the limit, it heard %d messages and got %v", heard, s.Err())
	}

	hub.Deliver([]command.Message{{Channel: "a", Payload: third}, {Channel: "a"}})
	hub.Gap()
	if s.Drain(hear); heard != 1 || s.Err() == nil || link.severed != 1 || hub.Stats().Overflows != 1 {
		t.Errorf("past the limit, it heard %d messages, got %v and was severed %d times", heard, s.Err(), link.severed)
	}
}

func TestSubscribersOfUntriedPatternsAreDropped(t *testing.T) {
	const searches = 16
	hub := NewHub()
	join := func(patterns ...string) *Subscriber {
		s := hub.NewSubscriber(&fakeLink{})
		mustSubscribe(t, s, Pattern, patterns...)
		return s
	}
	// Patterns are tried in order. One that looks only at the ends costs nothing.
	within, beyond, anchored := join(append(numbered("*#*", searches-1), "*a*")...), join("*b*"), join("*c")
	name := strings.Repeat("-", maxSearch/searches-3) + "abc"
	message := command.Message{Channel: name}
	if got := hub.Count(message); got != 2 {
		t.Errorf("the message reaches %d subscriptions, want 2", got)
	}
	hub.Deliver([]command.Message{message})
	for s, want := range map[*Subscriber]error{within: nil, beyond: errUntried, anchored: nil} {
		heard := 0
		if s.Drain(func(reply.Value) { heard++ }); !errors.Is(s.Err(), want) || (heard == 1) != (want == nil) {
			t.Errorf("%q heard %d messages and got %v, want %v", s.Names(Pattern), heard, s.Err(), want)
		}
	}
}

// BenchmarkDeliver is what one expiry event costs the goroutine that applies the log.
func BenchmarkDeliver(b *testing.B) {
	for name, patterns := range map[string][]string{
		"one subscriber":             nil,
		"and patterns with a prefix": numbered("user:#:*", MaxPatterns),
		"and patterns without":       numbered("*:#", MaxPatterns),
	} {
		b.Run(name, func(b *testing.B) {
			hub := NewHub()
			s := hub.NewSubscriber(&fakeLink{})
			event := []command.Message{{Channel: "__keyevent@0__:expired", Payload: "session:123456"}}
			mustSubscribe(b, s, Channel, event[0].Channel)
			mustSubscribe(b, s, Pattern, patterns...)
			for n := 0; b.Loop(); n++ {
				if hub.Deliver(event); n%1000 == 0 {
					s.box.Discard(func(letter) bool { return true })
				}
			}
		})
	}
}
