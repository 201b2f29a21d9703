package promises

import (
	"fmt"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

func (w *requests) Check(replies []reply.Value) (Counts, error) {
	var ledger []string
	for _, key := range replies[0].Items {
		ledger = append(ledger, key.Text)
	}
	return checkRequests(w.all, ledger)
}

func checkRequests(all []*request, ledger []string) (Counts, error) {
	places := map[string]int64{}
	for i, key := range ledger {
		if places[key] != 0 {
			return nil, fmt.Errorf("the request %s was applied twice", key)
		}
		places[key] = int64(i + 1)
	}
	counts := Counts{}
	for _, r := range all {
		if err := r.check(places[r.key]); err != nil {
			return nil, fmt.Errorf("the request %s, a %s with the attempts %+v, %w", r.key, r.form, r.attempts, err)
		}
		r.count(counts)
	}
	return counts, nil
}

// check takes the request's place in the ledger, or 0 if it has none.
func (r *request) check(place int64) error {
	first, mayBeApplied := "", false
	for _, a := range r.attempts {
		mayBeApplied = mayBeApplied || a.outcome == history.Done || inDoubt(a.outcome)
		switch {
		case a.outcome != history.Done:
		case place == 0:
			return fmt.Errorf("was acknowledged on %s and is lost", a.node)
		case a.place != place:
			return fmt.Errorf("is at %d in the ledger, but %s said %d", place, a.node, a.place)
		case first == "":
			first = a.reply
		case a.reply != first:
			return fmt.Errorf("got two replies: %s and %s", first, a.reply)
		}
	}
	if place != 0 && !mayBeApplied {
		return fmt.Errorf("is at %d in the ledger, although it was always refused", place)
	}
	return nil
}

// count counts only attempts that were followed by a reply from another node.
func (r *request) count(counts Counts) {
	feats := map[history.Outcome]Feat{
		history.Done: r.form.repeated(), history.Refused: resentAfterRefusal, history.Uncertain: ResentAfterUncertain, history.Lost: resentAfterLoss,
	}
	for i, a := range r.attempts {
		if a.fellBack {
			counts[fellBackToEval]++
		}
		for _, later := range r.attempts[i+1:] {
			if later.outcome == history.Done && later.node != a.node && a.outcome != Unsent {
				counts[feats[a.outcome]]++
				break
			}
		}
	}
}
