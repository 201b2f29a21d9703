package inspect

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const maxHistoryBytes = 8 << 10

// These follow the alerts in docs/monitoring.md.
const (
	troubleWindow  = 5 * time.Minute
	electionWindow = 10 * time.Minute
	manyElections  = 6
	manyHeld       = 1000 // expiries
)

// A history is what [Cluster] remembers from one call to the next. The page holds it, so the node keeps
// nothing for those who watch. Its times are the node's wall clock, in Unix milliseconds.
type history struct {
	Counters Counters `json:"counters"`
	// Troubles has those of the troubles that have happened at all, by ID.
	Troubles map[string]sighting `json:"troubles,omitempty"`
	// Elections has the times of the latest rises of Term.
	Term      int64   `json:"term"`
	Elections []int64 `json:"elections,omitempty"`
	// OverSince is when the data passed maxmemory, or 0 while it is within it.
	OverSince int64 `json:"over_since,omitempty"`
	// Held counts the expiries that wait for their feeds. HeldSince is when they were last seen to drain.
	Held      int64 `json:"held,omitempty"`
	HeldSince int64 `json:"held_since,omitempty"`
}

// A sighting is when a count was first seen to have its value.
type sighting struct {
	Count int64 `json:"count"`
	At    int64 `json:"at"`
	// Rose is set if it is known to have risen at about that time, rather than at any time before.
	Rose bool `json:"rose,omitempty"`
}

func parseHistory(text string) (h history, err error) {
	if text != "" && (len(text) > maxHistoryBytes || json.Unmarshal([]byte(text), &h) != nil) {
		return h, fmt.Errorf("%w: the history is not one from an earlier result", ErrQuery)
	}
	return h, nil
}

func (h *history) String() string {
	text, err := json.Marshal(h)
	if err != nil {
		panic(err) // it holds only strings, integers and booleans
	}
	return string(text)
}

func (h *history) update(fields info, c Counters) {
	now, term, continues := c.TimeMS, fields.number("raft_term"), h.Counters.RunID == c.RunID
	if !continues {
		*h = history{Term: term}
	}
	h.Counters = c

	isYoung := fields.number("uptime_in_seconds") < int64(troubleWindow.Seconds())
	seen := map[string]sighting{}
	for _, t := range troubles {
		count, before := t.count(fields), h.Troubles[t.id]
		if count == before.Count && count > 0 {
			seen[t.id] = before
		} else if count > 0 {
			seen[t.id] = sighting{count, now, continues || isYoung}
		}
	}
	h.Troubles = seen

	for range min(term-h.Term, manyElections) {
		h.Elections = append(h.Elections, now)
	}
	h.Elections = slices.DeleteFunc(h.Elections[max(len(h.Elections)-manyElections, 0):], func(at int64) bool { return h.age(at) > electionWindow })
	h.Term = term

	held := max(fields.number("feed_held_expiries"), fields.number("shard_held_expiries")) // the second includes the first
	if h.Held == 0 || held < min(h.Held, manyHeld) {
		h.HeldSince = now
	}
	h.Held = held

	limit := fields.number("maxmemory")
	if limit == 0 || fields.number("used_memory_dataset") <= limit {
		h.OverSince = 0
	} else if h.OverSince == 0 {
		h.OverSince = now
	}
}

// age returns how long before the latest update a time was.
func (h *history) age(at int64) time.Duration {
	return time.Duration(h.Counters.TimeMS-at) * time.Millisecond
}
