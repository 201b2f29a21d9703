package leader

import (
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var errTermEnded = errors.New("the term ended before the entry was appended")

// The proposer waits for another write before it tells the followers of a commit, because that write's entry
// would tell them at no cost. The more clients the commit answers, the later their next writes come.
const (
	announceAfter     = time.Millisecond
	announcePerClient = 100 * time.Microsecond
)

// A Proposer makes the entries of one term. Only its own goroutine may use it; see [Leader.Do].
type Proposer struct {
	leader *Leader
	state  *leaderState

	// version is the highest cluster version that all members support, or 0 if that is unknown.
	version versions.Version
	// deletesAwaitedAt is the time of the latest entry in which a call was deferred until deletes.
	deletesAwaitedAt int64
	evictor          fsm.Evictor
}

// commitFirstEntry begins the term. That entry carries no time, because the clock cannot start before
// state time is known.
func (p *Proposer) commitFirstEntry() bool {
	stuckAt := time.Now().Add(2 * p.leader.PeerTimeout)
	for {
		_, err := p.commit(fsm.Entry{})
		switch {
		case !errors.Is(err, raft.ErrLeadershipTransferInProgress):
			return err == nil
		case time.Now().After(stuckAt):
			// If a transfer overlaps a lost election, the library can take it for in progress for good.
			p.leader.Raft.Restart(func() { p.leader.Log.Warn("restarted Raft, which was stuck in a hand-over") })
			return false
		case !notify.Sleep(p.state.view.Ctx, members.RetryPause):
			return false
		}
	}
}

func (p *Proposer) run() {
	maintenance := time.NewTicker(members.PollInterval / 2)
	defer maintenance.Stop()
	deletesDue := time.NewTimer(0)
	defer deletesDue.Stop()
	announcementDue := time.NewTimer(announceAfter) // of the term's first entry
	defer announcementDue.Stop()
	for ctx := p.state.view.Ctx; ctx.Err() == nil; {
		select {
		case <-p.state.queue.wake:
			p.proposeNext(deletesDue, announcementDue)
		case <-deletesDue.C:
			p.proposeNext(deletesDue, announcementDue)
		case <-announcementDue.C:
			p.leader.Raft.AnnounceCommit()
		case <-maintenance.C:
			p.maintain()
			p.state.queue.wake.Send() // the clock may have started, or jumped
		case t := <-p.state.tasks:
			t.done <- t.run(p)
		case <-ctx.Done():
		}
	}
}

// proposeNext commits one entry, if there is a reason for one, and sets the timers for what follows it.
func (p *Proposer) proposeNext(deletesDue, announcementDue *time.Timer) {
	_, _, hasTime := p.leader.Clock.Now()
	served := p.state.serving.Swap(hasTime)
	if hasTime && !served {
		p.leader.began.Store(p.state)
	}
	if !hasTime {
		return
	}
	progress := p.leader.Applied.Load()
	proposals := p.takeProposals(progress)
	entry := fsm.Entry{ClusterVersion: p.version}
	// The clock is read after the queue, so that no call of AdvanceTime gets a time from before it began.
	entry.Time, _, _ = p.leader.Clock.Now()
	written := 0
	for _, proposal := range proposals {
		if proposal.batch != nil {
			entry.Batches = append(entry.Batches, *proposal.batch)
			written += proposal.size()
		}
	}
	entry.DeleteBudget = p.deleteBudget(progress, entry.Time, written)
	p.evictor.Plan(&entry)
	deletes := entry.DeleteBudget.Items > 0 || len(entry.Victims) > 0
	if len(proposals) > 0 || deletes || p.version > progress.ClusterVersion || !p.leader.flagsAreRecorded(progress) {
		results, err := p.commit(entry)
		p.answer(proposals, results, err)
		if err != nil {
			p.state.end()
			return
		}
		if slices.ContainsFunc(results, awaitsDeletes) {
			p.deletesAwaitedAt = entry.Time
		}
		if len(entry.Batches) == 0 {
			p.leader.Raft.AnnounceCommit() // no client was answered, so none is about to write again
		} else {
			announcementDue.Reset(announcementDelay(entry))
		}
	}
	p.scheduleDeletes(deletesDue)
}

// announcementDelay returns how long after its commit an entry is announced. Raft's own CommitTimeout may be sooner.
func announcementDelay(e fsm.Entry) time.Duration {
	delay := announceAfter
	for _, b := range e.Batches {
		delay += time.Duration(len(b.Pipelines)) * announcePerClient
	}
	return delay
}

// commit stamps an entry with the term and the limits, and waits until it is applied.
func (p *Proposer) commit(e fsm.Entry) ([]fsm.Result, error) {
	l, view := p.leader, p.state.view
	e.Term, e.Limits = view.Term, l.Limits
	l.stampMemory(&e, l.Applied.Load())
	// The previous entry has been applied, so the rehearsal sees the state that this one will.
	e, err := l.Machine.Rehearse(e, l.Rehearsal(view.Ctx))
	if err != nil || view.Ctx.Err() != nil {
		return nil, errors.Join(errTermEnded, err)
	}
	result, err := l.Raft.Apply(e.Encode())
	if err == nil && result.Term != e.Term {
		return nil, errTermEnded // the state machine skips an entry that is stamped with another term
	}
	return result.Batches, err
}

// answer tells each proposal what became of it.
func (p *Proposer) answer(proposals []*proposal, results []fsm.Result, err error) {
	applied := wire.WriteResult{Fate: wire.Applied, Index: p.leader.Applied.Load().Index}
	for _, proposal := range proposals {
		switch {
		case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress), errors.Is(err, errTermEnded):
			proposal.finish(batch.Refused(NotLeading))
		case err != nil:
			proposal.finish(batch.Result{}) // the entry was appended, and the next leader may commit it
		case proposal.batch == nil:
			proposal.finish(batch.Result{WriteResult: applied})
		case results[0].Status == fsm.Refused:
			proposal.finish(batch.Refused(notMember))
			results = results[1:]
		default:
			proposal.finish(batch.Result{WriteResult: applied, Answers: results[0].Answers})
			results = results[1:]
		}
	}
}
