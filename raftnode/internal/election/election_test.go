package election

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

const (
	timeout = 200 * time.Millisecond
	round   = timeout / roundsPerTimeout
	term    = 7
)

// A testNode is a follower of "leader", whose Raft only notes when it is told to campaign.
type testNode struct {
	*Campaigner
	members members.Configuration
	closed  notify.Signal

	term, lastIndex, lastTerm atomic.Uint64
	connected                 atomic.Bool
	redial                    atomic.Pointer[func(context.Context) (leads bool, err error)]
	oldRelease, stalled       atomic.Bool
	campaigns                 atomic.Int64
}

func (n *testNode) HasRaftConnFrom(peer.ID) bool         { return n.connected.Load() }
func (n *testNode) RaftConnClosed() <-chan struct{}      { return n.closed }
func (n *testNode) Configuration() members.Configuration { return n.members }

func (n *testNode) LastEntry(ctx context.Context) (index, term uint64, err error) {
	if n.stalled.Load() {
		<-ctx.Done()
	}
	return n.lastIndex.Load(), n.lastTerm.Load(), ctx.Err()
}

func (n *testNode) Campaign(_ context.Context, term uint64) error {
	n.campaigns.Add(1)
	n.term.Store(term + 1)
	n.Recorder.Campaigning(term+1, true)
	return nil
}

func (n *testNode) hear() { n.Detector.Heard(n.term.Load(), []byte("leader@host:1")) }

func (n *testNode) onRedial(answer func(context.Context) (bool, error)) { n.redial.Store(&answer) }

// disconnect closes the leader's last connection.
func (n *testNode) disconnect() {
	n.connected.Store(false)
	n.closed.Send()
}

func refuse(context.Context) (bool, error) { return false, syscall.ECONNREFUSED }

type testCluster struct {
	t     *testing.T
	nodes map[peer.ID]*testNode
}

// run starts a follower for each name. One in capitals has no vote. They have just heard the leader,
// which will refuse a redial.
func run(t *testing.T, names string, test func(testCluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := testCluster{t, map[peer.ID]*testNode{}}
		var configuration members.Configuration
		for name := range strings.FieldsSeq("leader " + names) {
			configuration = append(configuration, members.Member{Endpoint: peer.Endpoint{ID: peer.ID(name)}, Voter: name == strings.ToLower(name)})
		}
		for _, m := range configuration[1:] {
			c.nodes[m.ID] = c.newNode(m.ID, configuration)
		}
		var running sync.WaitGroup
		t.Cleanup(running.Wait)
		for _, n := range c.nodes {
			running.Go(func() { n.Run(t.Context()) })
		}
		synctest.Wait()
		test(c)
	})
}

func (c testCluster) newNode(id peer.ID, configuration members.Configuration) *testNode {
	n := &testNode{members: configuration, closed: notify.NewSignal()}
	askLeads := func(ctx context.Context, _ peer.Endpoint, _ uint64) (bool, error) { return (*n.redial.Load())(ctx) }
	n.Campaigner = &Campaigner{
		Self: id, Raft: n, Recorder: &Recorder{Log: slog.New(slog.DiscardHandler)}, Ask: c.ask,
		Detector: NewDetector(DetectorEnv{Connections: n, Term: n.term.Load, AskLeads: askLeads, ElectionTimeout: timeout}),
	}
	n.term.Store(term)
	n.connected.Store(true)
	n.onRedial(refuse)
	n.hear()
	return n
}

func (c testCluster) ask(ctx context.Context, voter peer.Endpoint, term uint64) (wire.Suspicion, error) {
	n := c.nodes[voter.ID]
	if n.oldRelease.Load() {
		return wire.Suspicion{}, errors.New("no such call")
	}
	return n.Answer(ctx, term), nil
}

func (c testCluster) disconnect(names ...peer.ID) {
	for _, name := range names {
		c.nodes[name].disconnect()
	}
}

// expectCandidates waits, and checks who has campaigned so far.
func (c testCluster) expectCandidates(after time.Duration, want ...peer.ID) {
	c.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	var got []peer.ID
	for _, id := range slices.Sorted(maps.Keys(c.nodes)) {
		got = append(got, slices.Repeat([]peer.ID{id}, int(c.nodes[id].campaigns.Load()))...)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("%q have campaigned, want %q", got, want)
	}
}

func (c testCluster) expectCause(id peer.ID, want Cause) {
	c.t.Helper()
	if counts := c.nodes[id].Recorder.Counts(); counts[want] != 1 {
		c.t.Errorf("%s counts %v, want one %q", id, counts, want)
	}
}

func TestTheMostUpToDateLogGoesFirstAndThenTheLowestID(t *testing.T) {
	type end struct{ index, term uint64 }
	for want, logs := range map[peer.ID]map[peer.ID]end{
		"a": {"a": {9, 7}, "b": {9, 7}, "c": {9, 7}, "d": {9, 7}},
		"b": {"a": {8, 7}, "b": {9, 7}, "c": {9, 7}, "d": {8, 7}},
		"d": {"a": {20, 6}, "b": {9, 7}, "c": {9, 7}, "d": {10, 7}},
	} {
		run(t, "a b c d", func(c testCluster) {
			for id, log := range logs {
				c.nodes[id].lastIndex.Store(log.index)
				c.nodes[id].lastTerm.Store(log.term)
			}
			c.disconnect("a", "b", "c", "d")
			c.expectCandidates(0, want)
			c.expectCause(want, Refused)
		})
	}
}

func TestSilenceCountsAfterExactlyOneTimeout(t *testing.T) {
	run(t, "a b", func(c testCluster) {
		time.Sleep(timeout / 3)
		c.nodes["b"].hear()
		c.expectCandidates(timeout - time.Nanosecond)
		c.expectCandidates(time.Nanosecond, "a")
		c.expectCause("a", Silent)
	})
}

func TestWhatARedialShows(t *testing.T) {
	for name, test := range map[string]struct {
		redial func(context.Context) (bool, error)
		want   Cause
	}{
		"the port is closed":     {refuse, Refused},
		"another node has it":    {func(context.Context) (bool, error) { return false, &peer.RefusedError{} }, Refused},
		"the leader restarted":   {func(context.Context) (bool, error) { return false, nil }, NotLeading},
		"the leader still leads": {func(context.Context) (bool, error) { return true, nil }, Silent},
		"a proxy hangs up":       {func(context.Context) (bool, error) { return false, syscall.ECONNRESET }, Silent},
		"nothing answers":        {func(ctx context.Context) (bool, error) { <-ctx.Done(); return false, ctx.Err() }, Silent},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "a b", func(c testCluster) {
				for _, n := range c.nodes {
					n.onRedial(test.redial)
					n.disconnect()
				}
				if test.want == Silent {
					c.expectCandidates(timeout - time.Nanosecond)
					time.Sleep(time.Nanosecond)
				}
				c.expectCandidates(0, "a")
				c.expectCause("a", test.want)
			})
		})
	}
}

func TestARedialThatADyingProcessResetsIsRepeated(t *testing.T) {
	run(t, "a b", func(c testCluster) {
		b := c.nodes["b"]
		b.onRedial(func(context.Context) (bool, error) {
			b.onRedial(refuse)
			return false, syscall.ECONNRESET
		})
		c.disconnect("a", "b")
		c.expectCandidates(firstRedialPause, "a")
	})
}

func TestALeaderWithAConnectionLeftIsNotSuspectedForTheOneThatClosed(t *testing.T) {
	run(t, "a b", func(c testCluster) {
		for _, n := range c.nodes {
			n.closed.Send()
		}
		c.expectCandidates(timeout / 2)
	})
}

func TestAReportEndsWhenTheLeaderIsHeardAgain(t *testing.T) {
	run(t, "a b", func(c testCluster) {
		c.disconnect("b")
		c.expectCandidates(round / 4)
		c.nodes["b"].connected.Store(true)
		c.nodes["b"].hear()
		c.disconnect("a")
		c.expectCandidates(timeout / 2)
	})
}

func TestALateMessageOfADeadLeaderDelaysNothing(t *testing.T) {
	run(t, "a b", func(c testCluster) {
		c.disconnect("b")
		c.expectCandidates(round / 4)
		c.nodes["b"].hear()
		c.disconnect("a")
		c.expectCandidates(0, "a")
	})
}

func TestOnlyAMajorityOfVotersInOneTermCounts(t *testing.T) {
	for name, test := range map[string]struct {
		followers string
		spoil     func(b *testNode)
	}{
		"two of five":               {"a b c d", func(*testNode) {}},
		"two of four":               {"a b c", func(*testNode) {}},
		"one is of an old release":  {"a b", func(b *testNode) { b.oldRelease.Store(true) }},
		"one has a disk that hangs": {"a b", func(b *testNode) { b.stalled.Store(true) }},
		"one is in another term": {"a b", func(b *testNode) {
			b.term.Add(1)
			b.hear()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.followers, func(c testCluster) {
				test.spoil(c.nodes["b"])
				c.disconnect("a", "b")
				c.expectCandidates(timeout / 2)
			})
		})
	}
}

func TestANonvoterNeitherCountsNorStands(t *testing.T) {
	run(t, "A b c", func(c testCluster) {
		c.nodes["A"].lastIndex.Store(100)
		c.disconnect("A", "b")
		c.expectCandidates(timeout / 2)
		c.disconnect("c")
		c.expectCandidates(round, "b")
	})
}

func TestTheOthersWaitOneRoundForAVoterThatDoesNotSuspect(t *testing.T) {
	run(t, "a b c d", func(c testCluster) {
		c.disconnect("b", "c", "d")
		c.expectCandidates(round - time.Nanosecond)
		c.expectCandidates(2*time.Nanosecond, "b")
		c.disconnect("a")
		c.expectCandidates(round/2, "b")
	})
}

func TestEachElectionIsCountedOnce(t *testing.T) {
	var log strings.Builder
	r := Recorder{Log: slog.New(slog.NewTextHandler(&log, nil))}
	r.expect(suspicion{contact: contact{leader: peer.Endpoint{ID: "n1/x"}, term: 3}, cause: Silent})
	for _, election := range []struct {
		term           uint64
		skippedPreVote bool
	}{{2, false}, {2, false}, {4, true}, {4, true}, {5, true}, {6, false}} {
		r.Campaigning(election.term, election.skippedPreVote)
	}
	want := map[Cause]uint64{Timeout: 2, Silent: 1, HandOver: 1, Refused: 0, NotLeading: 0}
	if got := r.Counts(); !maps.Equal(got, want) || strings.Count(log.String(), "was=n1 ") != 1 {
		t.Errorf("got %v, and the log:\n%s", got, &log)
	}
}
