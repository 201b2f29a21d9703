package leader

import (
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

// The leader alone deletes what has expired. It does not name the items: an entry carries a budget, and
// each node deletes that much of what is overdue at the entry's time, in the order of the deadlines.
//
// Clients' writes share the entry, and the budget grows with them. So deleting keeps up with writing,
// and neither waits long for the other.
const (
	// DeleteItems and deleteBytes are the budget of an entry without writes.
	DeleteItems = 2048
	deleteBytes = 32 << 20
	// writtenPerDelete is the bytes of writes for which the budget has one more item.
	writtenPerDelete = 16
)

// deleteBudget returns that of an entry with so many bytes of writes. It is zero if nothing is due.
func (p *Proposer) deleteBudget(progress fsm.Progress, now int64, written int) fsm.Budget {
	due := p.mayDelete(progress) && progress.Overdue(now)
	if !due && !p.canReleaseHeld(progress) {
		return fsm.Budget{}
	}
	p.leader.deleteEntries.Add(1)
	return fsm.Budget{Items: DeleteItems + min(written, batch.MaxBytes)/writtenPerDelete, Bytes: deleteBytes}
}

// scheduleDeletes sets the timer for the next entry without writes, if that is due before the proposer's
// maintenance would wake it anyway.
func (p *Proposer) scheduleDeletes(due *time.Timer) {
	progress := p.leader.Applied.Load()
	now := p.leader.Clock.Read().Time
	wait := progress.NextDeadline - now.Milliseconds()
	switch {
	case p.canReleaseHeld(progress), p.mayDelete(progress) && progress.Overdue(now.Milliseconds()), !p.leader.flagsAreRecorded(progress):
		due.Reset(0)
	case p.evictor.IsDue(progress):
		due.Reset(evictionPause)
	case p.mayDelete(progress) && progress.HasDeadline && wait < members.PollInterval.Milliseconds():
		// An item is overdue from the start of the millisecond after its deadline.
		due.Reset(time.Duration(wait+1)*time.Millisecond - now%time.Millisecond)
	}
}

// mayDelete reports whether to issue delete entries. While they are paused, a call that waits for
// them still gets them.
func (p *Proposer) mayDelete(progress fsm.Progress) bool {
	return !p.leader.deletesPaused.Load() || progress.Overdue(p.deletesAwaitedAt)
}

// canReleaseHeld reports whether workers have made room in a feed for which expiries are held.
func (p *Proposer) canReleaseHeld(progress fsm.Progress) bool {
	return progress.Held > 0 && p.leader.Machine.CanRelease(progress.MemorySettings(p.leader.MaxMemory).MaxMemory)
}

func awaitsDeletes(r fsm.Result) bool {
	return slices.ContainsFunc(r.Answers, func(a fsm.Answer) bool { return a.Deferred == command.UntilDeletes })
}
