package readindex

import (
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// hedgeAfter is how long a quorum waits for the quickest voters before it asks the rest.
const hedgeAfter = 2 * time.Millisecond

// A quorum gathers enough voters' confirmations. It remembers which voters answered first when all were
// last asked, and for a while asks only those. That spares a cluster of three half of the messages.
type quorum struct {
	quickest notify.Value[quickest]
}

type quickest struct {
	ids   []peer.ID
	until time.Time
}

type answer struct {
	from peer.ID
	yes  bool
}

// quickestOf returns those of the voters that are known to be quick.
func (q *quorum) quickestOf(voters members.Configuration, now time.Time) members.Configuration {
	known := q.quickest.Load()
	if !now.Before(known.until) {
		return nil
	}
	return voters.Where(func(m members.Member) bool { return slices.Contains(known.ids, m.ID) })
}

func (q *quorum) forgetQuickest() { q.quickest.Store(quickest{}) }

// gather reports whether so many of the voters say yes before ctx ends. It asks none twice.
func (q *quorum) gather(ctx context.Context, voters members.Configuration, wanted int, ask func(members.Member, chan<- answer)) bool {
	began, known := time.Now(), q.quickest.Load()
	answers := make(chan answer, len(voters))
	var unasked members.Configuration
	for _, m := range voters {
		if began.Before(known.until) && !slices.Contains(known.ids, m.ID) {
			unasked = append(unasked, m)
		} else {
			ask(m, answers)
		}
	}
	askTheRest := func() {
		for _, m := range unasked {
			ask(m, answers)
		}
		unasked = nil
	}
	hedge := time.After(hedgeAfter)
	var agreed []peer.ID
	for possible := len(voters); len(agreed) < wanted; {
		if possible < wanted {
			return false
		}
		if possible-len(unasked) < wanted {
			askTheRest()
		}
		select {
		case a := <-answers:
			if a.yes {
				agreed = append(agreed, a.from)
			} else {
				possible--
			}
		case <-hedge:
			askTheRest()
		case <-ctx.Done():
			return false
		}
	}
	switch {
	case time.Since(began) >= hedgeAfter:
		q.forgetQuickest()
	case len(unasked) == 0:
		q.quickest.Store(quickest{agreed, began.Add(members.PollInterval)})
	}
	return true
}
