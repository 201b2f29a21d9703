// Package leader is what a node does while it leads.
//
// One goroutine, the proposer, makes every log entry of a term, one at a time. Each entry carries the
// batches that the members have queued, the time, a budget for deleting what has expired, and keys to evict.
// Between two entries the proposer changes the membership, carries out operators' commands, and hands over
// if another voter is fitter to lead.
package leader

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// Raft is the consensus library, as the proposer uses it.
type Raft interface {
	Apply(entry []byte) (apply.Result, error)
	// AnnounceCommit tells the followers of the latest entry that Apply has committed.
	AnnounceCommit()
	TransferLeadership(to peer.Endpoint) error
	Restart(between func()) bool
}

// A Disk is this node's disk.
type Disk interface {
	// Low reports whether it is nearly full, and Fits whether it has space for an entry of some size.
	Low() bool
	Fits(size int) bool
	// WriteTime is how long it has lately taken for a small write.
	WriteTime() time.Duration
}

// Env is what a Leader needs.
type Env struct {
	Raft    Raft
	Disk    Disk
	Machine *fsm.Machine
	Applied *notify.Value[fsm.Progress]
	Clock   *clock.Clock
	Cluster func() members.Cluster
	// RepairMembers makes the next change of membership that is due, if there is one.
	RepairMembers func() error
	// Rehearsal returns what runs the scripts of one entry. They must stop when ctx ends.
	Rehearsal func(ctx context.Context) command.Rehearsal

	Limits      command.Limits
	MaxMemory   int64
	Policy      eviction.Policy
	MaxVersion  versions.Version // the highest cluster version that this node supports and agrees to
	PeerTimeout time.Duration
	Log         *slog.Logger
}

// A Leader takes batches and commands while its node leads, and refuses them otherwise.
// It is safe for concurrent use.
type Leader struct {
	Env
	state atomic.Pointer[leaderState] // nil unless this node leads
	began notify.Value[*leaderState]  // stored whenever one begins to serve

	deletesPaused atomic.Bool
	leaving       atomic.Bool
	deleteEntries atomic.Uint64
}

// A leaderState is this node's leadership of one term. It is published only once an entry of the term
// has been applied, so the node's state then includes all that earlier leaders committed.
type leaderState struct {
	view  members.View // whose Ctx also ends when the proposer gives up
	end   context.CancelFunc
	queue *queue
	tasks chan task
	// serving is set while the clock has a time, and no hand-over is under way.
	serving atomic.Bool
}

// A task is work that must be done between two entries.
type task struct {
	run  func(*Proposer) error
	done chan error
}

// New returns a Leader that does not lead yet.
func New(env Env) *Leader { return &Leader{Env: env} }

// Lead is the proposer's goroutine. It returns when the view ends, or this node hands over.
func (l *Leader) Lead(view members.View) {
	state := &leaderState{view: view, queue: newQueue(), tasks: make(chan task)}
	state.view.Ctx, state.end = context.WithCancel(view.Ctx)
	defer state.end()
	p := &Proposer{leader: l, state: state, evictor: fsm.Evictor{Machine: l.Machine}}
	if !p.commitFirstEntry() {
		return
	}
	progress := l.Applied.Load()
	l.Clock.Lead(view.Term, progress.Time, progress.Era)
	defer l.Clock.Follow()
	l.state.Store(state)
	defer l.state.Store(nil)
	defer state.stopServing()
	p.run()
}

// stopServing refuses the queued batches, and all that come later.
func (s *leaderState) stopServing() {
	s.serving.Store(false)
	s.queue.close()
}

// Term returns the term that this node leads, whether or not it serves yet, or 0.
func (l *Leader) Term() uint64 {
	if state := l.state.Load(); state != nil {
		return state.view.Term
	}
	return 0
}

func (l *Leader) servingState() *leaderState {
	if state := l.state.Load(); state != nil && state.serving.Load() {
		return state
	}
	return nil
}

// IsServing reports whether this node leads, and takes requests.
func (l *Leader) IsServing() bool { return l.servingState() != nil }

// Serving returns the view in which this node leads and takes requests. Its Ctx ends when that is over.
func (l *Leader) Serving() (members.View, bool) {
	if state := l.servingState(); state != nil {
		return state.view, true
	}
	return members.View{}, false
}

// AwaitServing returns the view of [Leader.Serving] as soon as there is one.
func (l *Leader) AwaitServing(ctx context.Context) (members.View, error) {
	state, err := l.began.Await(ctx, func(s *leaderState) bool { return s != nil && s.serving.Load() && s.view.Ctx.Err() == nil })
	if err != nil {
		return members.View{}, err
	}
	return state.view, nil
}

// The reasons for which a leader refuses a batch.
const (
	NotLeading = "the leader is changing"
	OutOfSpace = "the leader's disk is nearly full, and no other node can take over. Free some space, or delete keys"
	notMember  = "this node is not a member of the cluster"
)

// Propose commits a batch.
//
// With a low disk it takes only batches that cannot grow the data, so that deleting some is a way out.
func (l *Leader) Propose(ctx context.Context, b *fsm.Batch) batch.Result {
	state := l.servingState()
	if state == nil {
		return batch.Refused(NotLeading)
	}
	size := b.Size()
	fits := l.Disk.Fits(size)
	if !fits || l.Disk.Low() && slices.ContainsFunc(b.Pipelines, batch.MayGrowData) {
		refusal := batch.Refused(OutOfSpace)
		refusal.TooLarge = !fits && size > batch.MaxBytes
		return refusal
	}
	return state.queue.propose(ctx, b)
}

// AdvanceTime commits an entry, if this node serves that term, and reports whether it did. State time
// is then no earlier than the leader's clock was at the call.
func (l *Leader) AdvanceTime(ctx context.Context, term uint64) bool {
	state := l.servingState()
	return state != nil && state.view.Term == term && state.queue.propose(ctx, nil).Fate == wire.Applied
}

// ErrNotLeader is the error of a task that was not run.
var ErrNotLeader = reply.ClusterDown.Errorf("not applied: %s", NotLeading)

// Do has the proposer run a task between two entries, and returns its error.
func (l *Leader) Do(run func(*Proposer) error) error {
	state := l.state.Load()
	if state == nil {
		return ErrNotLeader
	}
	t := task{run, make(chan error, 1)}
	select {
	case state.tasks <- t:
		return <-t.done
	case <-state.view.Ctx.Done():
		return ErrNotLeader
	}
}

// IsOutOfSpace reports whether this node leads with a low disk, and has nobody to hand over to.
func (l *Leader) IsOutOfSpace() bool {
	if !l.Disk.Low() || !l.IsServing() {
		return false
	}
	cluster := l.Cluster()
	successor, ok := cluster.Successor()
	return !ok || !cluster.Health[successor.ID].Report.Ready
}

// Leave makes this node hand over whenever it leads, from now on.
func (l *Leader) Leave() { l.leaving.Store(true) }

// IsUnfit reports whether this node would hand over if it were elected.
func (l *Leader) IsUnfit() bool { return l.Disk.Low() || l.leaving.Load() }

// PauseDeletes stops this node from issuing delete entries, or lets it go on.
func (l *Leader) PauseDeletes(paused bool) {
	l.deletesPaused.Store(paused)
	if state := l.state.Load(); state != nil {
		state.queue.wake.Send()
	}
}

// DeleteEntries counts the delete entries that this process has proposed.
func (l *Leader) DeleteEntries() uint64 { return l.deleteEntries.Load() }
