package admin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/leader"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestARemovalMustLeaveAMajorityThatIsUpToDate(t *testing.T) {
	for _, test := range []struct{ voters, upToDate, remove, refusal string }{
		{"a b c", "a b", "c", ""},
		{"a b c", "a b", "b", "no majority, as c cannot"},
		{"a b c d", "a b", "d", ""},
		{"a", "a", "a", "the only voter"},
		{"a b c", "a b c", "x", `no member called "x", only a, b, c`},
	} {
		var config members.Configuration
		upToDate := map[string]bool{}
		for name := range strings.FieldsSeq(test.voters) {
			config = append(config, members.Member{Endpoint: peer.Endpoint{ID: peer.ID(name)}, Voter: true})
			upToDate[name] = strings.Contains(test.upToDate, name)
		}
		err := checkRemoval(config, test.remove, upToDate)
		if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

// Earlier releases compare the first two of these as text.
func TestFailuresKeepTheirCodesBetweenNodes(t *testing.T) {
	for err, want := range map[error]wire.Failure{
		errAskAgain:               "AGAIN",
		leader.ErrNotLeader:       "CLUSTERDOWN not applied: the leader is changing",
		leader.ErrHandOverPending: "UNCERTAIN the hand-over has not finished in time",
		raft.ErrLeadershipLost:    "UNCERTAIN the leader changed meanwhile: it may or may not have been applied",
		leader.ErrNoSuccessor:     "ERR no other voter is fit to lead",
	} {
		got := failureOf(err)
		if code, _, _ := strings.Cut(string(want), " "); got != want || reply.CodeOf(got.Err()) != reply.Code(code) {
			t.Errorf("%v travels as %q, and arrives as %#v", err, got, got.Err())
		}
	}
}
