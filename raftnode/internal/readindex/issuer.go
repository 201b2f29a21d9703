package readindex

import (
	"context"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A Leader is the part of this node that proposes entries.
type Leader interface {
	// Serving returns the view in which this node leads and takes requests.
	Serving() (members.View, bool)
	// AdvanceTime commits an entry in a term, and reports whether it did.
	AdvanceTime(ctx context.Context, term uint64) bool
}

// An Issuer gives out read indexes while this node leads. It is safe for concurrent use.
type Issuer struct {
	Self          peer.ID
	Leader        Leader
	Clock         *clock.Clock
	Applied       *notify.Value[fsm.Progress]
	CommitIndex   func() uint64
	StoredTerm    func() uint64
	Configuration func() members.Configuration
	// AskTerm returns another member's current term.
	AskTerm func(context.Context, members.Member) (uint64, error)
	// NewTermCaller returns a shortcut for AskTerm that lasts until the context ends, and counts its goroutines.
	NewTermCaller func(context.Context, peer.Endpoint, *sync.WaitGroup) TermCaller
	PeerTimeout   time.Duration

	quorum quorum
	direct termCallers
	asking sync.WaitGroup // the calls of AskTerm, which may outlast their quorum, and the dials of direct calls
}

// Wait returns when all calls of AskTerm and all dials have.
func (i *Issuer) Wait() { i.asking.Wait() }

// Issue returns a read index, or the zero ReadIndex if this node cannot confirm that it leads.
//
// The commit index covers every write that was acknowledged in this term or before, because a node serves
// only once it has committed an entry of its own. The quorum shows that no later term had acknowledged any.
func (i *Issuer) Issue(ack wire.TermAck) wire.ReadIndex {
	view, serving := i.Leader.Serving()
	if !serving {
		return wire.ReadIndex{}
	}
	now, era, hasTime := i.Clock.Now()
	// Raft's own no-op comes before the term's first command. Every later entry reaches the state
	// machine, so readers can wait for the commit index to be applied.
	index := wire.ReadIndex{Term: view.Term, Index: i.CommitIndex(), At: fsm.Moment{Time: now, Era: era}}
	if still, _ := i.Leader.Serving(); still != view || !hasTime || i.StoredTerm() != view.Term {
		return wire.ReadIndex{}
	}
	if !i.confirmQuorum(view, ack) {
		return wire.ReadIndex{}
	}
	return index
}

// confirmQuorum reports whether a majority of the voters are in no later term than the view's.
//
// Raft's VerifyLeader would not do. It counts non-voters, and answers to heartbeats that were sent
// before the read arrived.
func (i *Issuer) confirmQuorum(view members.View, ack wire.TermAck) bool {
	voters := i.Configuration().Voters()
	unconfirmed := voters.Where(func(m members.Member) bool {
		return m.ID != i.Self && (m.ID != ack.From || ack.Term > view.Term)
	})
	missing := len(voters)/2 + 1 - (len(voters) - len(unconfirmed))
	if missing <= 0 || i.confirmDirectly(view, unconfirmed, missing) {
		return true
	}
	ctx, cancel := context.WithTimeout(view.Ctx, i.PeerTimeout)
	defer cancel()
	return i.quorum.gather(ctx, unconfirmed, missing, func(m members.Member, answers chan<- answer) {
		i.asking.Go(func() {
			term, err := i.AskTerm(ctx, m)
			answers <- answer{m.ID, err == nil && term <= view.Term}
		})
	})
}

// Settle makes state time reach the time of a read index, and returns that read index with the log index
// at which it has. It returns the zero ReadIndex if this node no longer serves its term.
//
// Within a term the leader's clock never goes back, so its next entry will do.
func (i *Issuer) Settle(ctx context.Context, index wire.ReadIndex) wire.ReadIndex {
	if view, serving := i.Leader.Serving(); !serving || view.Term != index.Term {
		return wire.ReadIndex{}
	}
	progress := i.Applied.Load()
	behind := progress.Time < index.At.Time && progress.Era == index.At.Era
	if behind && !i.Leader.AdvanceTime(ctx, index.Term) {
		return wire.ReadIndex{}
	}
	index.Index = i.Applied.Load().Index
	return index
}
