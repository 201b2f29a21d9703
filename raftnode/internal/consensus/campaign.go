package consensus

import (
	"context"

	"github.com/hashicorp/raft"
)

// Leads reports whether this node is the leader of a term.
func (r *Raft) Leads(term uint64) bool { return r.isLeader() && r.Library().CurrentTerm() == term }

// LastEntry returns the end of the log, once the library has dealt with all messages that have arrived.
func (r *Raft) LastEntry(ctx context.Context) (index, term uint64, err error) {
	index, err = r.transport.Load().LastIndex(ctx)
	if err != nil {
		return 0, 0, err
	}
	if snapshot := r.store.Snapshot(); snapshot.Index >= index {
		return snapshot.Index, snapshot.Term, nil
	}
	var entry raft.Log
	err = r.Log.GetLog(index, &entry)
	return index, entry.Term, err
}

// Campaign starts an election without a pre-vote, unless ctx has ended or term is over.
func (r *Raft) Campaign(ctx context.Context, term uint64) error {
	return r.transport.Load().Campaign(ctx, term)
}
