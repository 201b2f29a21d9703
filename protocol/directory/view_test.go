package directory

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/glob"
)

// numbered returns n topics, with a number in place of the # of their name.
func numbered(kind Kind, format string, n int) []Topic {
	topics := make([]Topic, n)
	for i := range topics {
		topics[i] = Topic{kind, strings.Replace(format, "#", strconv.Itoa(i), 1)}
	}
	return topics
}

func mustAdd(t *testing.T, d *Directory, topics ...Topic) {
	t.Helper()
	err := d.Add(topics)
	if err != nil {
		t.Fatal(err)
	}
}

func TestPatternIndexFindsWhatMatches(t *testing.T) {
	text := func(alphabet string) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 4, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		table, subscribers := newTable(), map[string]int{}
		for _, pattern := range rapid.SliceOfN(text(`aab**?[]\`), 0, 60).Draw(t, "toggled") {
			subscribers[pattern] = 1 - subscribers[pattern]
			table.set(Topic{Pattern, pattern}, subscribers[pattern])

			channel := text(`aab*\`).Draw(t, "channel")
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(subscribers)), func(p string) bool {
				return subscribers[p] == 0 || !glob.Match(p, channel)
			})
			var got []string
			for c := range table.Candidates(channel) {
				if c.Match(channel) {
					got = append(got, c.Text)
				}
			}
			slices.Sort(got)
			reach, _ := View{table}.Reach(events.Message{Channel: channel}, MaxSteps)
			if !slices.Equal(got, want) || reach != len(want) {
				t.Fatalf("%q matches %q and reaches %d, want %q", channel, got, reach, want)
			}
		}
		for pattern := range subscribers {
			table.set(Topic{Pattern, pattern}, 0)
		}
		if table.bytes != 0 || table.patterns.tree.Len() != 0 {
			t.Fatalf("an empty table holds %d bytes", table.bytes)
		}
	})
}

func TestReachLeavesOutTheCostlyPatternsPastItsSteps(t *testing.T) {
	d := New(Config{})
	mustAdd(t, d, numbered(Pattern, "*[-#]*", 1000)...)
	m := events.Message{Channel: strings.Repeat("-", 1000)}
	mustAdd(t, d, Topic{Channel, m.Channel}, Topic{Pattern, "*"}, Topic{Pattern, "--*"})

	if got, _ := d.View().Reach(m, MaxSteps); got != 1003 {
		t.Errorf("with steps to spare, it counts %d", got)
	}
	got, spent := d.View().Reach(m, 0)
	if got < 3 || got > 100 || spent > BaseSteps(m.Channel) {
		t.Errorf("with none to spare, it counts %d in %d steps", got, spent)
	}
}

func TestLimitOnTheSizeOfTopics(t *testing.T) {
	// These are few and short, but each compiles to a large table.
	for _, topics := range [][]Topic{
		numbered(Pattern, "#"+strings.Repeat("?", MaxPatternLength-8), 2000),
		numbered(Channel, "#"+strings.Repeat("n", MaxBytes/8), 8),
	} {
		d := New(Config{})
		err := d.Add(topics)
		if err == nil || !strings.Contains(err.Error(), "at most 67108864 bytes") || d.Own().bytes != 0 {
			t.Errorf("got %v, and a table of %d bytes", err, d.Own().bytes)
		}
	}
}
