package promises

import (
	"maps"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

func replied(node string, place int64, text string) attempt {
	return attempt{node: node, outcome: history.Done, place: place, reply: text}
}

func TestCheckRequests(t *testing.T) {
	lost, refused := attempt{node: "n1", outcome: history.Lost}, attempt{node: "n1", outcome: history.Refused}
	for _, tc := range []struct {
		name     string
		attempts []attempt
		ledger   string
		want     string
	}{
		{"resent and repeated", []attempt{lost, replied("n2", 2, "a"), replied("n3", 2, "a")}, "other r", ""},
		{"in doubt and applied", []attempt{lost, refused}, "r", ""},
		{"in doubt and not applied", []attempt{lost}, "", ""},

		{"applied twice", []attempt{lost, replied("n2", 2, "a")}, "r r", "applied twice"},
		{"lost", []attempt{replied("n2", 1, "a")}, "", "is lost"},
		{"another's reply", []attempt{replied("n2", 1, "a")}, "other r", "n2 said 1"},
		{"two replies", []attempt{replied("n2", 1, "a"), replied("n3", 1, "b")}, "r", "two replies"},
		{"refused and applied", []attempt{refused}, "r", "always refused"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := checkRequests([]*request{{key: "r", attempts: tc.attempts}}, strings.Fields(tc.ledger))
			expectVerdict(t, err, tc.want)
		})
	}
}

func TestOnlyAResendThatAnotherNodeAnswersCounts(t *testing.T) {
	lost := attempt{node: "n1", outcome: history.Lost}
	counts, err := checkRequests([]*request{
		{key: "a", form: plain, attempts: []attempt{lost, replied("n2", 1, "1")}},
		{key: "b", form: plain, attempts: []attempt{lost, replied("n1", 2, "2")}},
		{key: "c", form: plain, attempts: []attempt{lost, {node: "n2", outcome: history.Refused}}},
	}, []string{"a", "b"})
	if want := (Counts{resentAfterLoss: 1}); err != nil || !maps.Equal(counts, want) {
		t.Errorf("got %v and the error %v, want %v", counts, err, want)
	}
}

func TestAResendGoesToAnotherNode(t *testing.T) {
	var b backlog[string]
	b.put("r", "n1")
	for _, try := range []struct{ node, want string }{{"n1", ""}, {"n2", "r"}, {"n3", ""}} {
		if got, _ := b.take(try.node); got != try.want {
			t.Errorf("%s took %q, want %q", try.node, got, try.want)
		}
	}
}
