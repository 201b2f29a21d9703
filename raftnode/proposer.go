package raftnode

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// The budget of one delete entry. Clients' writes share the entry, so the budget grows
// with them: deleting keeps up with writing, and neither waits long for the other.
const (
	reapItems        = 2048
	reapBytes        = 32 << 20
	writtenPerDelete = 16 // bytes
)

var errTermEnded = errors.New("the term ended before the entry was appended")

// A proposer makes every entry of one term, one at a time.
type proposer struct {
	*Node
	raft    *raft.Raft
	office  *office
	version versions.Version // the cluster version that all members support
	// awaitedAt is the time of the latest entry in which a call was deferred for deletes.
	awaitedAt int64
}

// lead serves as leader until the term of v ends, or this node hands over.
func (n *Node) lead(r *raft.Raft, v view) {
	ctx, end := context.WithCancel(v.ctx)
	defer end()
	o := newOffice(ctx, v.term)
	p := &proposer{Node: n, raft: r, office: o}
	if !p.begin() {
		return
	}
	state := n.applied.load()
	n.clock.Lead(v.term, state.Time, state.Era)
	defer n.clock.Follow()
	n.office.Store(o)
	defer n.office.Store(nil)
	defer o.close()

	chores := time.NewTicker(pollInterval / 2)
	defer chores.Stop()
	due := time.NewTimer(0)
	defer due.Stop()
	for going := true; going; {
		select {
		case <-o.wake:
			going = p.proposeNext(due)
		case <-due.C:
			going = p.proposeNext(due)
		case <-chores.C:
			going = p.doChores()
			o.wake.ring() // the clock may have started, or jumped
		case order := <-o.orders:
			var err error
			going, err = order.carryOut(p)
			order.done <- err
		case <-o.ctx.Done():
			return
		}
	}
}

// begin commits the term's first entry. It carries no time, as the clock cannot start
// before state time is known.
func (p *proposer) begin() bool {
	stuckAt := time.Now().Add(2 * p.peerTimeout())
	for {
		_, err := p.commit(fsm.Entry{})
		switch {
		case !errors.Is(err, raft.ErrLeadershipTransferInProgress):
			return err == nil
		case time.Now().After(stuckAt):
			// A hand-over that overlaps a lost election can leave this flag set for good.
			p.restartRaft(func() { p.log.Warn("restarted Raft, which was stuck in a hand-over") })
			return false
		case !sleep(p.office.ctx, retryPause):
			return false
		}
	}
}

// proposeNext commits one entry, if there is a call for one, and sets due to the next
// deadline. It reports false if the term is over.
func (p *proposer) proposeNext(due *time.Timer) bool {
	now, _, known := p.clock.Now()
	if p.office.open.Store(known); !known {
		return true
	}
	proposals := p.office.take()
	// A tick promises a time no earlier than the moment when it was asked for.
	entry := fsm.Entry{ClusterVersion: p.version}
	entry.Time, _, _ = p.clock.Now()
	written := 0
	for _, proposal := range proposals {
		if proposal.batch != nil {
			entry.Batches = append(entry.Batches, *proposal.batch)
			written += proposal.batch.Size()
		}
	}
	state := p.applied.load()
	if p.isReaping(state) && state.Overdue(entry.Time) || p.canRelease(state) {
		entry.Reap = fsm.Budget{Items: reapItems + min(written, maxEntryBytes)/writtenPerDelete, Bytes: reapBytes}
		p.deleteEntries.Add(1)
	}
	if len(proposals) > 0 || entry.Reap.Items > 0 || p.version > state.ClusterVersion {
		results, err := p.commit(entry)
		if p.answer(proposals, results, err); err != nil {
			return false
		}
		if slices.ContainsFunc(results, awaitsDeletes) {
			p.awaitedAt = entry.Time
		}
		state = p.applied.load()
		now, _, _ = p.clock.Now()
	}
	if wait := state.NextDeadline - now; p.isReaping(state) && state.HasDeadline && wait < pollInterval.Milliseconds() {
		due.Reset(time.Duration(wait+1) * time.Millisecond)
	}
	if p.canRelease(state) {
		due.Reset(0)
	}
	return true
}

// isReaping reports whether to issue delete entries. A call that waits for them gets them even
// while they are turned off.
func (p *proposer) isReaping(state fsm.Progress) bool {
	return !p.holdDeletes.Load() || state.Overdue(p.awaitedAt)
}

func awaitsDeletes(r fsm.Result) bool { return slices.ContainsFunc(r.Replies, command.AwaitsDeletes) }

// canRelease reports whether workers have made room in a feed for which expiries are held.
func (p *proposer) canRelease(state fsm.Progress) bool {
	return state.Held > 0 && p.machine.CanRelease(p.cfg.MaxMemory)
}

// commit stamps an entry with the term and the limits, and waits until it is applied.
func (p *proposer) commit(e fsm.Entry) ([]fsm.Result, error) {
	e.Term, e.Limits = p.office.term, p.cfg.Limits
	if state := p.applied.load(); state.ClusterVersion >= versions.Operations {
		e.MaxMemory = p.cfg.MaxMemory
	} else {
		e.OverMemory = p.cfg.MaxMemory > 0 && state.Bytes > p.cfg.MaxMemory
	}
	e, err := p.rehearse(e)
	if err != nil || p.office.ctx.Err() != nil {
		return nil, errors.Join(errTermEnded, err)
	}
	future := p.raft.Apply(e.Encode(), 0)
	if err := future.Error(); err != nil {
		return nil, err
	}
	out := future.Response().(outcome)
	if out.err == nil && out.term != e.Term {
		return nil, errTermEnded
	}
	return out.results, out.err
}

// answer tells each proposal what became of it.
func (p *proposer) answer(proposals []*proposal, results []fsm.Result, err error) {
	applied := wire.Receipt{Fate: wire.Applied, Index: p.applied.load().Index}
	for _, proposal := range proposals {
		switch {
		case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress), errors.Is(err, errTermEnded):
			proposal.finish(refused(notLeading))
		case err != nil:
			proposal.finish(verdict{}) // it was appended, and the next leader may commit it
		case proposal.batch == nil:
			proposal.finish(verdict{Receipt: applied})
		case results[0].Verdict == fsm.Refused:
			proposal.finish(refused("this node is not a member of the cluster"))
			results = results[1:]
		default:
			proposal.finish(verdict{applied, results[0].Replies})
			results = results[1:]
		}
	}
}

// doChores reports false if the term is over.
func (p *proposer) doChores() bool {
	p.version = p.supportedVersion()
	if successor, ok := p.successor(); ok {
		own, theirs := p.store.WriteTime(), p.members.health(successor.ID).report
		slow := theirs.Ready && p.isFarSlower(own, theirs.WriteTime)
		if slow {
			p.log.Warn("this node's disk is slow, and another voter's is not", "write_time", own.Round(time.Millisecond))
		}
		if slow || theirs.Ready && p.lowDisk.Load() || p.leaving.Load() {
			_ = p.handOver(successor)
			return false
		}
	}
	return p.mendMembers() == nil
}
