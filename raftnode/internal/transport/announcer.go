package transport

import (
	"sync"

	"github.com/hashicorp/raft"
)

// An announcer tells followers of a commit when the leader has no further entry for them.
//
// Raft would tell them with its next append, or else after one to two of its CommitTimeouts. Until then,
// their subscribers and blocked clients wait. A shorter timeout would keep an idle cluster busy.
//
// An announcement is an ordinary append without entries. It names the last entry that the follower has
// acknowledged, and no commit index beyond that, so it is true whenever it arrives. One that is lost is
// not sent again, because Raft's own follows.
type announcer struct {
	send    func(raft.ServerID, raft.ServerAddress, *raft.AppendEntriesRequest)
	senders sync.WaitGroup

	mu        sync.Mutex
	term      uint64 // which the fields below are about
	committed uint64
	followers map[raft.ServerID]*follower
	closed    bool
}

// A follower is what a member has acknowledged.
type follower struct {
	address raft.ServerAddress
	// known is an empty append that follows the member's last entry, with the commit index that it was told.
	known   raft.AppendEntriesRequest
	sending bool
}

// announce reports that the entry at index was committed while this node led that term.
func (a *announcer) announce(term, index uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.enter(term) {
		return
	}
	a.committed = max(a.committed, index)
	for id, f := range a.followers {
		a.tell(id, f)
	}
}

// acknowledged reports that a member has accepted an append. The slower of two followers does so only
// after the commit.
func (a *announcer) acknowledged(id raft.ServerID, to raft.ServerAddress, req raft.AppendEntriesRequest) {
	if req.PrevLogEntry == 0 && len(req.Entries) == 0 {
		return // a heartbeat says nothing of the log
	}
	if n := len(req.Entries); n > 0 {
		req.PrevLogEntry, req.PrevLogTerm, req.Entries = req.Entries[n-1].Index, req.Entries[n-1].Term, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.enter(req.Term) {
		return
	}
	if a.followers[id] == nil {
		a.followers[id] = new(follower)
	}
	f := a.followers[id]
	f.address, f.known = to, req
	a.tell(id, f)
}

// enter forgets an earlier term, in which the leader's log may have been another. It reports whether
// there is anything to do in this term.
func (a *announcer) enter(term uint64) bool {
	if term > a.term {
		a.term, a.committed, a.followers = term, 0, map[raft.ServerID]*follower{}
	}
	return term == a.term && !a.closed
}

// tell sends what the follower does not know yet. There is one announcement under way to each, at most.
func (a *announcer) tell(id raft.ServerID, f *follower) {
	commit := min(a.committed, f.known.PrevLogEntry)
	if f.sending || commit <= f.known.LeaderCommitIndex {
		return
	}
	f.sending, f.known.LeaderCommitIndex = true, commit
	to, req := f.address, f.known
	a.senders.Go(func() {
		a.send(id, to, &req)
		a.mu.Lock()
		defer a.mu.Unlock()
		f.sending = false
		if a.enter(req.Term) {
			a.tell(id, f)
		}
	})
}

// close waits for the announcements under way, and allows no more.
func (a *announcer) close() {
	a.mu.Lock()
	a.closed = true
	a.mu.Unlock()
	a.senders.Wait()
}
