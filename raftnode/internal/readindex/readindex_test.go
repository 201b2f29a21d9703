package readindex

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestAReadJoinsOnlyARoundThatHasNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leadership := members.NewLeadership(t.Context(), "self", slog.New(slog.DiscardHandler))
		leadership.Set(peer.Endpoint{ID: "leader"}, 1)
		var round uint64
		rounds := NewRounds(t.Context(), Env{
			Leadership: leadership, StoredTerm: func() uint64 { return 1 },
			AskLeader: func(members.View, wire.TermAck) wire.ReadIndex {
				time.Sleep(10 * time.Millisecond)
				round++
				if round == 2 {
					return wire.ReadIndex{}
				}
				return wire.ReadIndex{Term: 1, Index: round}
			},
		})
		go rounds.Run()
		var got [3]uint64
		var reads sync.WaitGroup
		for i := range got {
			reads.Go(func() {
				index, _ := rounds.Await(t.Context())
				got[i] = index.Index
			})
			time.Sleep(time.Millisecond)
		}
		reads.Wait()
		// The second and third reads wait together, and go on when their round fails.
		if got[0] != 1 || got[1] < 3 || got[2] < 3 {
			t.Errorf("the reads were served by the rounds %v", got)
		}
	})
}

// A testLeader serves term 5.
type testLeader struct {
	view    members.View
	entries int
}

func (l *testLeader) Serving() (members.View, bool) { return l.view, true }

func (l *testLeader) AdvanceTime(context.Context, uint64) bool {
	l.entries++
	return true
}

// A testCaller answers from the terms as they are then.
type testCaller struct {
	terms map[peer.ID]uint64
	to    peer.ID
}

func (testCaller) Send(wire.Nothing) bool { return true }

func (c testCaller) Receive(deadline time.Time) (uint64, error) {
	if term, answers := c.terms[c.to]; answers {
		return term, nil
	}
	time.Sleep(time.Until(deadline))
	return 0, os.ErrDeadlineExceeded
}

// newIssuer returns that of "self", among the voters a and b and the non-voter c. A member that is not in terms is silent.
func newIssuer(t *testing.T, terms map[peer.ID]uint64) (*Issuer, *testLeader) {
	t.Helper()
	leader, c := &testLeader{view: members.View{Term: 5, Ctx: t.Context()}}, clock.New("self", clock.System())
	c.Steer([]string{"self"})
	c.Lead(5, 0, 0)
	var config members.Configuration
	for _, id := range []peer.ID{"self", "a", "b", "c"} {
		config = append(config, members.Member{Endpoint: peer.Endpoint{ID: id}, Voter: id != "c"})
	}
	return &Issuer{
		Self: "self", Leader: leader, Clock: c, Applied: new(notify.Value[fsm.Progress]), PeerTimeout: time.Second,
		CommitIndex: func() uint64 { return 9 }, StoredTerm: func() uint64 { return terms["self"] },
		Configuration: func() members.Configuration { return config },
		NewTermCaller: func(_ context.Context, to peer.Endpoint, _ *sync.WaitGroup) TermCaller {
			return testCaller{terms, to.ID}
		},
		AskTerm: func(ctx context.Context, m members.Member) (uint64, error) {
			if term, answers := terms[m.ID]; answers {
				return term, nil
			}
			<-ctx.Done()
			return 0, ctx.Err()
		},
	}, leader
}

func TestAReadIndexNeedsAMajorityOfVotersInNoLaterTerm(t *testing.T) {
	type terms = map[peer.ID]uint64
	for name, test := range map[string]struct {
		terms  terms
		ack    wire.TermAck
		issued bool
	}{
		"one voter answers":              {terms{"self": 5, "a": 5}, wire.TermAck{}, true},
		"one is behind, and one ahead":   {terms{"self": 5, "a": 4, "b": 6}, wire.TermAck{}, true},
		"the voter that asks has acked":  {terms{"self": 5}, wire.TermAck{From: "a", Term: 5}, true},
		"it has acked a later term":      {terms{"self": 5}, wire.TermAck{From: "a", Term: 6}, false},
		"only a non-voter confirms":      {terms{"self": 5, "c": 5}, wire.TermAck{From: "c", Term: 5}, false},
		"the leader's own ack is no two": {terms{"self": 5}, wire.TermAck{From: "self", Term: 5}, false},
		"the others have moved on":       {terms{"self": 5, "a": 6, "b": 6}, wire.TermAck{}, false},
		"the leader itself has":          {terms{"self": 6, "a": 5, "b": 5}, wire.TermAck{}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			issuer, _ := newIssuer(t, test.terms)
			defer issuer.Wait()
			if got := issuer.Issue(test.ack); (got.Index == 9) != test.issued {
				t.Errorf("when %s, it issued %+v", name, got)
			}
		})
	}
}

func TestTheQuickestVoterIsAskedDirectlyUntilItFails(t *testing.T) {
	type terms = map[peer.ID]uint64
	for name, test := range map[string]struct {
		later          terms
		issued, direct bool
	}{
		"it confirms":                   {terms{"a": 5}, true, true},
		"it has moved on":               {terms{"a": 6}, false, false},
		"it has, but the other has not": {terms{"a": 6, "b": 5}, true, false},
		"it is silent":                  {terms{}, false, false},
		"it is, but the other is not":   {terms{"b": 5}, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			now := terms{"self": 5, "a": 5}
			issuer, _ := newIssuer(t, now)
			issuer.Issue(wire.TermAck{})
			issuer.Wait()

			delete(now, "a")
			maps.Copy(now, test.later)
			var asked atomic.Bool
			askTerm := issuer.AskTerm
			issuer.AskTerm = func(ctx context.Context, m members.Member) (uint64, error) {
				asked.Store(true)
				return askTerm(ctx, m)
			}
			got := issuer.Issue(wire.TermAck{})
			issuer.Wait()
			if got.IsZero() == test.issued || asked.Load() == test.direct {
				t.Errorf("when %s, it issued %+v, and made other calls: %t", name, got, asked.Load())
			}
		})
	}
}

func TestSettlingCommitsAnEntryOnlyIfStateTimeIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer, leader := newIssuer(t, nil)
		issuer.Applied.Store(fsm.Progress{Index: 12, Time: 100})
		for _, step := range []struct {
			term, index uint64
			time        int64
			entries     int
		}{{5, 12, 100, 0}, {4, 0, 101, 0}, {5, 12, 101, 1}} {
			got := issuer.Settle(t.Context(), wire.ReadIndex{Term: step.term, At: fsm.Moment{Time: step.time}})
			if got.Index != step.index || leader.entries != step.entries {
				t.Errorf("%+v: got %+v after %d entries", step, got, leader.entries)
			}
		}
	})
}

func TestASlowRoundServesItsReadsUntilTheirDeadlines(t *testing.T) {
	const roundTrip = 5 * slowRound
	synctest.Test(t, func(t *testing.T) {
		leadership := members.NewLeadership(t.Context(), "self", slog.New(slog.DiscardHandler))
		leadership.Set(peer.Endpoint{ID: "leader"}, 1)
		rounds := NewRounds(t.Context(), Env{
			Leadership: leadership, StoredTerm: func() uint64 { return 1 },
			AskLeader: func(view members.View, _ wire.TermAck) wire.ReadIndex {
				notify.Sleep(view.Ctx, roundTrip)
				return wire.ReadIndex{Term: 1}
			},
		})
		go rounds.Run()
		for _, allowed := range []time.Duration{2 * roundTrip, roundTrip / 2} {
			began := time.Now()
			_, err := rounds.AwaitUntil(t.Context(), began.Add(allowed))
			if took := time.Since(began); took != min(allowed, roundTrip) || (err == nil) != (allowed > roundTrip) {
				t.Errorf("with a deadline in %v: got %v after %v", allowed, err, took)
			}
		}
	})
}
