package promises

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

func (w *sessions) Check([]reply.Value) (Counts, error) { return checkSessions(w.all) }

func checkSessions(all []*session) (Counts, error) {
	counts := Counts{}
	for _, s := range all {
		for i, v := range s.visits[1:] {
			if err := s.check(i + 1); err != nil {
				return nil, fmt.Errorf("%s, created at %d with IDLE %d LIFETIME %d, %w:%s", s.key, s.created, idle, lifetime, err, s.describeUpTo(v))
			}
		}
		s.count(counts)
	}
	return counts, nil
}

// describeUpTo has a line for a visit, and then one for each of the last uses that began before it ended.
func (s *session) describeUpTo(v visit) string {
	uses := slices.DeleteFunc(slices.Clone(s.visits), func(u visit) bool { return !u.uses || u.called > v.returned })
	slices.SortFunc(uses, func(a, b visit) int { return cmp.Compare(b.called, a.called) })
	var text strings.Builder
	for _, shown := range append([]visit{v}, uses[:min(len(uses), 10)]...) {
		fmt.Fprintf(&text, "\n%+v", shown)
	}
	return text.String()
}

// check compares one visit with what the others allow.
func (s *session) check(i int) error {
	v := s.visits[i]
	if !v.answered {
		return nil
	}
	least, most, ended := s.bounds(i)
	switch end := s.created + lifetime; {
	case !v.found && v.to <= least, v.deadline != 0 && v.deadline < least:
		return fmt.Errorf("ends while in use, before %d", least)
	case !v.found:
	case max(v.from, v.deadline) > end:
		return fmt.Errorf("outlives its lifetime, which ends at %d", end)
	case max(v.from, v.deadline) > most:
		return fmt.Errorf("lives on unused, past %d", most)
	case ended:
		return fmt.Errorf("is back after it had ended, by %d", v.from)
	}
	return nil
}

// bounds returns the least and the most that the session's deadline can have been before a visit, and whether an
// earlier visit had found it gone.
func (s *session) bounds(i int) (least, most int64, ended bool) {
	v := s.visits[i]
	for j, other := range s.visits {
		earlier := other.returned < v.called
		switch {
		case j == i || other.called > v.returned:
		case earlier && other.answered && !other.found:
			ended = true
		case other.uses:
			// Even a use that finds nothing may have renewed the session. HGETALL reads after its renewal, and
			// a fault can come between the two.
			most = max(most, other.to+idle)
			if earlier && other.answered {
				// A renewal that would gain under 1% of IDLE is skipped, even one that would reach the lifetime.
				least = max(least, min(other.from+idle, s.created+lifetime)-idle/100)
			}
		}
	}
	return least, most, ended
}

func (s *session) count(counts Counts) {
	some := func(is func(visit) bool) bool { return slices.ContainsFunc(s.visits[1:], is) }
	end := s.created + lifetime
	if s.usedFor == never && !s.overwrites && some(func(v visit) bool { return v.found && v.from > s.created+idle }) {
		counts[map[bool]Feat{false: keptByGet, true: keptByHGetAll}[s.hash]]++
	}
	switch {
	case !some(func(v visit) bool { return v.answered && !v.found }):
	case some(func(v visit) bool { return v.deadline == end }):
		counts[endedInUse]++
		if some(func(v visit) bool { return v.command == "SET" && v.found }) {
			counts[endedWritten]++
		}
	case s.usedFor != never && some(func(v visit) bool { return v.found && !v.uses && v.from > s.created+idle/2 }):
		counts[endedIdle]++
	}
}
