package promises

import "testing"

func used(at int64) visit   { return visit{from: at, to: at, uses: true, answered: true, found: true} }
func seen(at int64) visit   { return visit{from: at, to: at, answered: true, found: true} }
func missed(at int64) visit { return visit{from: at, to: at, answered: true} }

func endsAt(at, deadline int64) visit {
	v := seen(at)
	v.deadline = deadline
	return v
}

// visited returns a session that was created at 0, and then had the visits one after another.
func visited(visits ...visit) *session {
	s := &session{visits: append([]visit{used(0)}, visits...)}
	for i := range s.visits {
		s.visits[i].called, s.visits[i].returned = int64(2*i), int64(2*i+1)
	}
	return s
}

func TestCheckSessions(t *testing.T) {
	const promised = idle - idle/100
	doubt := visit{from: 100, to: never, uses: true}
	overlapping := visited(used(idle), missed(idle+1))
	overlapping.visits[2].called = overlapping.visits[1].called
	heldUp := visited(visit{from: 100, to: 101 + idle, uses: true, answered: true}, endsAt(100, 100+idle))
	heldUp.visits[1].returned = heldUp.visits[2].returned + 1
	for _, tc := range []struct {
		name    string
		session *session
		want    string
	}{
		{"idle", visited(seen(idle), missed(idle+1)), ""},
		{"used to the end", visited(used(idle), used(2*idle), endsAt(2*idle, lifetime), used(lifetime), missed(lifetime+1)), ""},
		{"a skipped renewal", visited(used(100), endsAt(100, 100+promised), missed(101+promised)), ""},
		{"a skipped last renewal", visited(used(idle), used(2*idle), endsAt(2*idle, lifetime-idle/100)), ""},
		{"a renewal in doubt that landed late", visited(doubt, seen(lifetime)), ""},
		{"a renewal in doubt that did not land", visited(doubt, missed(idle+1)), ""},
		{"a use that had yet to be answered", overlapping, ""},
		{"a read that came long after its renewal", heldUp, ""},

		{"gone before IDLE", visited(missed(promised)), "ends while in use"},
		{"gone although read", visited(used(100), missed(100+promised)), "ends while in use"},
		{"not renewed", visited(used(100), endsAt(100, idle)), "ends while in use"},
		{"read after its lifetime", visited(used(idle), used(2*idle), used(lifetime+1)), "outlives"},
		{"renewed past its lifetime", visited(used(idle), used(2*idle), endsAt(2*idle, lifetime+1)), "outlives"},
		{"without a deadline", visited(endsAt(1, never)), "outlives"},
		{"kept by polling", visited(seen(100), seen(idle+1)), "unused"},
		{"renewed by a look", visited(seen(100), endsAt(100, 100+idle)), "unused"},
		{"revived by a read", visited(used(idle + 1)), "unused"},
		{"revived by a late renewal", visited(doubt, missed(idle+1), seen(idle+2)), "is back"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := checkSessions([]*session{tc.session})
			expectVerdict(t, err, tc.want)
		})
	}
}

func TestAnEmptyHistoryPassesButFallsShort(t *testing.T) {
	counts, err := checkSessions([]*session{visited()})
	if err != nil || len(counts.Missing()) != len(minimums) {
		t.Errorf("got the error %v, and only %q are missing", err, counts.Missing())
	}
}
