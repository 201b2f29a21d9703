package compare

import (
	"testing"

	"github.com/tenuredb/tenure/internal/follow/target"
)

// A clock is a side whose time stands still.
type clock int64

func (c clock) HasPassed(deadline int64) bool { return deadline <= int64(c) }
func (clock) HasRedis6() bool                 { return false }

func TestASuspectDiffersOnlyIfASideHoldsStill(t *testing.T) {
	// Each letter is the value at one look, and ? is a key that changed while it was being read.
	for _, c := range []struct {
		name, source, target string
		inStep, differs      bool
	}{
		{"both quiet", "aaaaaaaa", "bbbbbbbb", false, true},
		{"a busy queue that was not copied", "a?c?efgh", "zzzzzzzz", false, true},
		{"written only on the target", "aaaaaaaa", "bcdefghi", false, true},
		{"a counter that stopped at another number", "abcddddddddd", "wxyzzzzzzzzz", false, true},
		{"a hot counter", "acegikmo", "bdfhjlnp", true, false},
		{"a busy queue", "????????", "????????", true, false},
		{"a replica that stalls", "bbbbbbbcdefg", "hijklmnopqrs", false, false},
		{"a slow counter that is off", "aaaabbbbcc", "xxxxyyyyzz", true, true},
		{"the same, which lag may explain", "aaaabbbbcc", "xxxxyyyyzz", false, false},
	} {
		see := func(value byte) sight {
			return sight{kind: "string", digest: digest{sum: uint64(value)}, blurred: value == '?'}
		}
		var s suspect
		for i := range len(c.source) {
			s.note(&rules{}, see(c.source[i]), see(c.target[i]), c.inStep)
		}
		if s.differs() != c.differs {
			t.Errorf("%s: differs is %t", c.name, s.differs())
		}
	}
}

func TestSightsAgreeWithinTheToleranceOrOnceOverdue(t *testing.T) {
	until := func(deadline int64) sight { return sight{kind: "string", deadline: deadline, end: deadline} }
	gone := sight{kind: absent}
	for _, c := range []struct {
		source, target sight
		tolerance      int64
		agree          bool
	}{
		{until(500), until(501), 0, false},
		{until(500), until(510), 10, true},
		{until(511), until(500), 10, false},
		{until(5), until(0), 10, false},
		{until(200), gone, 0, true},
		{until(201), gone, 0, false},
		{gone, until(100), 0, true},
		{gone, until(200), 0, false},
		{gone, until(0), 0, false},
	} {
		r := rules{source: clock(100), target: clock(200), tolerance: c.tolerance}
		if r.agree(c.source, c.target) != c.agree {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}

func TestTheBacklogCoversEveryMasterAndAFailover(t *testing.T) {
	status := target.Status{Mode: target.Following, Sources: map[string]target.Position{"one": {ID: "a", Offset: 10}, "two": {ID: "b", Offset: 50}}}
	if bytes, ok := backlog(status, []position{{id: "new", formerID: "a", offset: 17}, {id: "b", offset: 40}}); bytes != 7 || !ok {
		t.Errorf("got %d, %t", bytes, ok)
	}
	if _, ok := backlog(status, []position{{id: "a"}, {id: "other"}}); ok {
		t.Error("a stream that the cluster does not follow was accepted")
	}
}
