package leader

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A testNode is a Leader's surroundings. Its Raft applies each entry at once, unless it has been told to fail.
type testNode struct {
	*Leader
	t     *testing.T
	ended chan struct{} // closed when Lead has returned
	seq   uint64

	mu         sync.Mutex
	failure    error
	lowDisk    bool
	other      members.Health
	transferTo peer.ID
	announced  []announcement
}

func (n *testNode) Apply(data []byte) (apply.Result, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	entry, err := fsm.DecodeEntry(data)
	if err := errors.Join(err, n.failure); err != nil {
		return apply.Result{}, err
	}
	out := n.Machine.Apply(n.Machine.Progress().Index+1, 1, entry, func(fsm.BatchID) bool { return true })
	n.Applied.Store(out.Progress)
	return apply.Result{Term: 1, Batches: out.Results}, nil
}

// An announcement is the index that the followers were told of, and when.
type announcement struct {
	index uint64
	at    time.Time
}

func (n *testNode) AnnounceCommit() {
	n.change(func() { n.announced = append(n.announced, announcement{n.Applied.Load().Index, time.Now()}) })
}

func (n *testNode) TransferLeadership(to peer.Endpoint) error {
	n.change(func() { n.transferTo = to.ID })
	return nil
}

func (n *testNode) Low() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lowDisk
}

func (*testNode) Restart(func()) bool      { return true }
func (*testNode) Fits(int) bool            { return true }
func (*testNode) WriteTime() time.Duration { return 0 }

func (n *testNode) cluster() members.Cluster {
	n.mu.Lock()
	defer n.mu.Unlock()
	other := members.Member{Endpoint: peer.Endpoint{ID: "other"}, Voter: true}
	return members.Cluster{Self: "self", Members: members.Configuration{other}, Health: map[peer.ID]members.Health{"other": n.other}}
}

func (n *testNode) change(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func lead(t *testing.T, test func(*testNode)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		n := &testNode{t: t, ended: make(chan struct{})}
		n.Leader = New(Env{
			Raft: n, Disk: n, Machine: fsm.New(), Applied: new(notify.Value[fsm.Progress]), Clock: clock.New("self", clock.System()),
			Cluster: n.cluster, RepairMembers: func() error { return nil }, Limits: command.DefaultLimits(), Log: slog.New(slog.DiscardHandler),
			MaxVersion: command.LatestVersion(),
			Rehearsal:  func(context.Context) command.Rehearsal { return command.Rehearsal{} },
		})
		n.Machine.SetMembers(1, []string{"self"})
		n.Clock.Steer([]string{"self"})
		go func() {
			defer close(n.ended)
			n.Lead(members.View{Term: 1, Local: true, Ctx: t.Context()})
		}()
		synctest.Wait()
		test(n)
	})
}

func (n *testNode) expectFate(line string, want wire.Fate) {
	n.t.Helper()
	n.seq++
	b := fsm.Batch{ID: fsm.BatchID{Node: "self", Boot: 1, Seq: n.seq}, Pipelines: []fsm.Pipeline{{Calls: simcluster.Calls(n.t, line)}}}
	if got := n.Propose(n.t.Context(), &b); got.Fate != want {
		n.t.Fatalf("%s: got %+v, want the fate %d", line, got, want)
	}
}

func TestAKeyIsDeletedAMillisecondAfterItsDeadlineAndAnIdleLeaderProposesNothing(t *testing.T) {
	lead(t, func(n *testNode) {
		n.expectFate("SET k v PX 1234", wire.Applied)
		written, began := n.Applied.Load().Index, time.Now()
		_, _ = n.Applied.Await(n.t.Context(), func(p fsm.Progress) bool { return p.Expired == 1 })
		if took := time.Since(began); took != 1235*time.Millisecond {
			n.t.Errorf("it was deleted after %v", took)
		}
		time.Sleep(time.Minute)
		if entries := n.Applied.Load().Index - written; entries != 1 {
			n.t.Errorf("there were %d entries", entries)
		}
	})
}

func TestAKeyIsDeletedAsSoonAsTheMillisecondOfItsDeadlineEnds(t *testing.T) {
	lead(t, func(n *testNode) {
		began := time.Now()
		time.Sleep(700 * time.Microsecond)
		n.expectFate("SET k v PX 3", wire.Applied)
		_, _ = n.Applied.Await(n.t.Context(), func(p fsm.Progress) bool { return p.Expired == 1 })
		if took := time.Since(began); took != 4*time.Millisecond {
			n.t.Errorf("it was deleted after %v", took)
		}
	})
}

func TestFollowersAreToldOfACommitThatNoWriteFollows(t *testing.T) {
	lead(t, func(n *testNode) {
		time.Sleep(time.Second)
		n.change(func() { n.announced = nil })
		for range 5 {
			time.Sleep(announceAfter / 2)
			n.expectFate("SET k v PX 100", wire.Applied)
		}
		written, writtenAt := n.Applied.Load().Index, time.Now()
		_, _ = n.Applied.Await(n.t.Context(), func(p fsm.Progress) bool { return p.Expired == 1 })
		want := []announcement{{written, writtenAt.Add(announceAfter + announcePerClient)}, {written + 1, time.Now()}}
		time.Sleep(time.Minute)
		n.change(func() {
			if !slices.Equal(n.announced, want) {
				n.t.Errorf("the announcements were %v, want %v", n.announced, want)
			}
		})
	})
}

func TestAnAnnouncementWaitsForAllTheClientsOfAnEntryToWriteAgain(t *testing.T) {
	lead(t, func(n *testNode) {
		time.Sleep(time.Second)
		n.change(func() { n.announced = nil })
		clients := slices.Repeat([]fsm.Pipeline{{Calls: simcluster.Calls(n.t, "SET k v")}}, 50)
		n.Propose(n.t.Context(), &fsm.Batch{ID: fsm.BatchID{Node: "self", Boot: 1, Seq: 1}, Pipelines: clients})
		want := []announcement{{n.Applied.Load().Index, time.Now().Add(6 * time.Millisecond)}}
		time.Sleep(time.Second)
		n.change(func() {
			if !slices.Equal(n.announced, want) {
				n.t.Errorf("the announcements were %v, want %v", n.announced, want)
			}
		})
	})
}

func TestABatchIsRefusedOnlyIfItWasNotAppended(t *testing.T) {
	for failure, want := range map[error]wire.Fate{raft.ErrNotLeader: wire.Refused, raft.ErrLeadershipLost: wire.Unknown} {
		lead(t, func(n *testNode) {
			n.change(func() { n.failure = failure })
			n.expectFate("SET k v", want)
			<-n.ended
			n.expectFate("SET k v", wire.Refused)
		})
	}
}

func TestALowDiskTakesOnlyDeletesUntilAnotherVoterIsReady(t *testing.T) {
	lead(t, func(n *testNode) {
		n.change(func() { n.lowDisk, n.other.Reachable = true, true })
		time.Sleep(time.Second)
		n.expectFate("SET k v", wire.Refused)
		n.expectFate("DEL k", wire.Applied)
		if !n.IsOutOfSpace() {
			n.t.Error("it does not say that it is out of space")
		}
		n.change(func() { n.other.Report.Ready = true })
		<-n.ended
		if n.transferTo != "other" || !errors.Is(n.Do((*Proposer).StepDown), ErrNotLeader) {
			n.t.Errorf("it handed over to %q, or still takes tasks", n.transferTo)
		}
	})
}

func TestTheClusterVersionRisesToWhatAllMembersSupport(t *testing.T) {
	lead(t, func(n *testNode) {
		for _, step := range []struct {
			other members.Health
			want  versions.Version
		}{
			{members.Health{Report: wire.Report{Version: command.LatestVersion()}}, 1},
			{members.Health{Reachable: true, Report: wire.Report{Version: 2}}, 2},
			{members.Health{Reachable: true, Report: wire.Report{Version: command.LatestVersion() + 1}}, command.LatestVersion()},
		} {
			n.change(func() { n.other = step.other })
			time.Sleep(time.Second)
			if got := n.Applied.Load().ClusterVersion; got != step.want {
				n.t.Errorf("with %+v, the version is %d", step.other, got)
			}
		}
	})
}
