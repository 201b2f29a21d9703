package promises

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

// expectVerdict requires an error with the phrase or, for "", none.
func expectVerdict(t *testing.T, err error, phrase string) {
	t.Helper()
	if (err == nil) != (phrase == "") || err != nil && !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want %q", err, phrase)
	}
}

// grant is a lease of 10 ms.
func grant(key string, at int64, acts ...act) *tenure {
	return &tenure{key: key, token: at * tokensPerMs, ms: 10, acts: acts}
}

func resent(t *tenure) *tenure {
	t.resent = true
	return t
}

func wrote(serial string) act {
	return act{verb: write, outcome: history.Done, serial: serial, held: true}
}
func wasStale(serial string) act { return act{verb: write, outcome: history.Done, serial: serial} }
func held(v verb, at, deadline int64) act {
	return act{verb: v, outcome: history.Done, held: true, at: at, deadline: deadline}
}
func notHeld(v verb, at int64) act { return act{verb: v, outcome: history.Done, at: at} }

func TestCheckLocks(t *testing.T) {
	type tenures = []*tenure
	failed := func(v verb, o history.Outcome) act { return act{verb: v, outcome: o, serial: "x"} }
	for _, tc := range []struct {
		name    string
		tenures tenures
		ledger  []line
		want    string
	}{
		{"a hand-over at the release", tenures{grant("a", 100, wrote("x"), held(release, 105, 110)), grant("a", 105)}, []line{{"x", 101}}, ""},
		{"a hand-over after the deadline", tenures{grant("a", 100, wrote("x"), wasStale("y"), notHeld(release, 111)), grant("a", 111)}, []line{{"x", 110}}, ""},
		{"a hand-over after a release in doubt", tenures{grant("a", 100, failed(release, history.Lost)), grant("a", 101)}, nil, ""},
		{"two leases at once", tenures{grant("a", 100), grant("b", 101)}, nil, ""},
		{"a write after a renewal", tenures{grant("a", 100, held(renew, 108, 110), wrote("x"))}, []line{{"x", 118}}, ""},
		{"a write after a resent ACQUIRE", tenures{resent(grant("a", 100, wrote("x")))}, []line{{"x", 150}}, ""},
		{"a write in doubt", tenures{grant("a", 100, failed(write, history.Uncertain))}, []line{{"x", 110}}, ""},

		{"a grant in the last millisecond", tenures{grant("a", 100), grant("a", 110)}, nil, "two holders"},
		{"a grant before the release", tenures{grant("a", 100, held(release, 105, 110)), grant("a", 104)}, nil, "two holders"},
		{"a grant despite a renewal", tenures{grant("a", 100, held(renew, 108, 110)), grant("a", 115)}, nil, "two holders"},
		{"a grant after a refused release", tenures{grant("a", 100, failed(release, history.Refused)), grant("a", 105)}, nil, "two holders"},
		{"a grant before a resender's write", tenures{resent(grant("a", 100, wrote("x"))), grant("a", 140)}, []line{{"x", 150}}, "two holders"},
		{"one token for two keys", tenures{grant("a", 100), grant("b", 100)}, nil, "given out twice"},
		{"a falling token", tenures{grant("a", 100), {key: "b", token: 99 * tokensPerMs, floor: 100 * tokensPerMs}}, nil, "fell"},

		{"a lease lost early", tenures{grant("a", 100, notHeld(renew, 110))}, nil, "had lost the lease"},
		{"a lease kept late", tenures{grant("a", 100, held(renew, 111, 110))}, nil, "outside the lease"},
		{"a deadline that moved", tenures{grant("a", 100, held(release, 105, 112))}, nil, "gave the deadline"},
		{"STALE for the holder", tenures{grant("a", 100, wasStale("x"), held(release, 105, 110))}, nil, "reply that it was stale"},

		{"a write after the deadline", tenures{grant("a", 100, wrote("x"))}, []line{{"x", 111}}, "outside the lease"},
		{"a late write in doubt", tenures{grant("a", 100, failed(write, history.Lost))}, []line{{"x", 111}}, "outside the lease"},
		{"a write after the release", tenures{grant("a", 100, held(release, 105, 110), wrote("x"))}, []line{{"x", 105}}, "after a release"},
		{"a write after the next holder's", tenures{resent(grant("a", 100, wrote("x"))), grant("a", 120, wrote("y"))}, []line{{"y", 120}, {"x", 120}}, "wrote under a after"},
		{"a write despite STALE", tenures{grant("a", 100, wasStale("x"))}, []line{{"x", 105}}, "refused took effect"},
		{"a write despite CLUSTERDOWN", tenures{grant("a", 100, failed(write, history.Refused))}, []line{{"x", 105}}, "refused took effect"},
		{"a lost write", tenures{grant("a", 100, wrote("x"))}, nil, "is lost"},
		{"a doubled write", tenures{grant("a", 100, wrote("x"))}, []line{{"x", 101}, {"x", 102}}, "more often"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := checkLocks(tc.tenures, tc.ledger)
			expectVerdict(t, err, tc.want)
		})
	}
}
