package reshard

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

func parse(text string) (set slots.Set) {
	if err := set.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return set
}

// reportOf gives each text of slots to a shard, from s1 on.
func reportOf(owned ...string) (report sharding.Report) {
	for i, text := range owned {
		report.Shards = append(report.Shards, sharding.ShardReport{Name: fmt.Sprint("s", i+1), Slots: parse(text)})
	}
	return report
}

func summary(moves []Move, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, m := range moves {
		part := fmt.Sprintf("%s>%s %s", m.From, m.To, m.Slots)
		if m.UnderWay {
			part = "(" + part + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestPlans(t *testing.T) {
	thirds := []string{"0-5461", "5462-10922", "10923-16383"}
	resumed := reportOf("0-16383", "", "")
	resumed.Shards[0].Move = &sharding.MoveReport{To: "s2", Slots: parse(thirds[1])}
	for _, c := range []struct{ name, got, want string }{
		{"a first division", summary(PlanRebalance(reportOf("0-16383", "", ""))), "s1>s2 5462-10922; s1>s3 10923-16383"},
		{"an even cluster", summary(PlanRebalance(reportOf("0-5460", "5461-10922", "10923-16383"))), ""},
		{"a stray range goes home", summary(PlanRebalance(reportOf("0-99,200-8191", "100-199,8192-16383"))), "s2>s1 100-199"},
		{"a rebalance is resumed", summary(PlanRebalance(resumed)), "(s1>s2 5462-10922); s1>s3 10923-16383"},
		{"a move spans sources", summary(PlanMove(reportOf(thirds...), parse("5000-11000"), "s3")), "s1>s3 5000-5461; s2>s3 5462-10922"},
		{"a move follows another", summary(PlanMove(resumed, parse("6000"), "s3")), "(s1>s2 5462-10922); s2>s3 6000"},
		{"a move ignores another", summary(PlanMove(resumed, parse("0"), "s3")), "s1>s3 0"},
		{"a drain extends the neighbours", summary(PlanDrain(reportOf(thirds...), "s2")), "s2>s1 5462-8191; s2>s3 8192-10922"},
		{"a drain fills the emptiest", summary(PlanDrain(reportOf("0-16283", "16284-16383", ""), "s2")), "s2>s3 16284-16383"},
		{"a slot without an owner", summary(PlanRebalance(reportOf("1-16383", ""))), errUnsettled.Error()},
		{"a slot with two owners", summary(PlanRebalance(reportOf("0-16383", "0"))), errUnsettled.Error()},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, c.got, c.want)
		}
	}
}

func TestARebalanceEvensOutWithTheFewestSlots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 9).Draw(t, "shards")
		report := reportOf(make([]string, count)...)
		starts := append(rapid.SliceOfN(rapid.Uint16Range(1, slots.Count-1), 0, 20).Draw(t, "starts"), 0, slots.Count)
		slices.Sort(starts)
		starts = slices.Compact(starts)
		for i, end := range starts[1:] {
			report.Shards[rapid.IntRange(0, count-1).Draw(t, "owner")].Slots.Add(slots.Range{First: slots.Slot(starts[i]), Last: slots.Slot(end - 1)})
		}
		// Every shard gives up what it has above the quotient, except that one slot each may stay up to the remainder.
		owned, least, above := map[string]slots.Set{}, 0, 0
		for _, s := range report.Shards {
			owned[s.Name] = s.Slots
			if surplus := s.Slots.Len() - slots.Count/count; surplus > 0 {
				least, above = least+surplus, above+1
			}
		}
		least -= min(above, slots.Count%count)

		moves, err := PlanRebalance(report)
		if err != nil {
			t.Fatal(err)
		}
		moved := 0
		for _, m := range moves {
			if !m.Slots.Without(owned[m.From]).IsEmpty() {
				t.Fatalf("the source does not own %s", m)
			}
			owned[m.From], owned[m.To] = owned[m.From].Without(m.Slots), owned[m.To].Union(m.Slots)
			moved += m.Slots.Len()
		}
		for name, set := range owned {
			if extra := set.Len() - slots.Count/count; extra != 0 && extra != 1 {
				t.Fatalf("%s is left with %d slots", name, set.Len())
			}
		}
		if moved != least || len(moves) >= count {
			t.Fatalf("%d moves take %d slots, and %d would do", len(moves), moved, least)
		}
	})
}
