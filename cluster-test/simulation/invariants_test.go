package simulation

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/persistence"
)

// An invariant is something that must hold in every run.
type invariant string

const (
	// These are checked after each healing.
	progress  invariant = "a healed cluster makes progress"
	equalData invariant = "the members end with equal data"

	// These are checked at the end of a run.
	legalHistory invariant = "the clients' history is legal"
	noLeak       invariant = "closed nodes leave no goroutine"

	// These are checked all the time.
	noFatalError   invariant = "no node fails, except on a full disk"
	oneCluster     invariant = "there is one cluster ID"
	oneLog         invariant = "an applied entry is never replaced"
	keepsSynced    invariant = "a restarted node has what it had synced, and nothing that it had dropped"
	termAfterSync  invariant = "a node stores no term while an append is unsynced"
	votesWhenReady invariant = "a new voter holds what was applied before it began"

	// These are checked by the scenarios of TestElections.
	quickFailover invariant = "one prompt election replaces a failed leader"
	steadyLeader  invariant = "a false alarm changes no term"

	// These are checked with shards.
	oneOwner     invariant = "no slot has two owners"
	briefFreeze  invariant = "a dead target freezes slots for a second at most"
	agreedClocks invariant = "no slot freezes for a shard whose clock is far off"
	ownSlotsOnly invariant = "a shard that is down costs only its own slots"
	everyStep    invariant = "a move passes through each step"
)

// headline begins the message of a violation.
func (i invariant) headline() string { return "violated: " + string(i) + ": " }

// An auditor checks the invariants that show in what the nodes write to their disks.
type auditor struct {
	*report

	mu           sync.Mutex
	cluster      string
	term         uint64                  // the latest that any node has stored
	applied      map[uint64]appliedEntry // by index
	lastApplied  uint64
	incarnations map[raft.ServerID]*incarnation
}

// An appliedEntry is one that some node has applied.
type appliedEntry struct {
	term        uint64
	committedBy uint64 // the term of the first node to apply it, at that moment
}

// An incarnation is a node with one particular disk.
type incarnation struct {
	disk   *simdisk.Disk
	owes   uint64 // the last entry that any node had applied when this one first started
	votes  bool
	synced *syncedState // of its latest process
}

func newAuditor(rep *report) *auditor {
	return &auditor{report: rep, applied: map[uint64]appliedEntry{}, incarnations: map[raft.ServerID]*incarnation{}}
}

// watch returns the store, wrapped so that the auditor sees what the process does to it.
func (a *auditor) watch(p *process, store *simdisk.Store) persistence.Storage {
	a.mu.Lock()
	defer a.mu.Unlock()
	identity := store.Identity()
	id := raft.ServerID(identity.Name + "/" + identity.Incarnation)
	if a.incarnations[id] == nil {
		a.incarnations[id] = &incarnation{disk: p.disk, owes: a.lastApplied, synced: newSyncedState(store)}
	}
	node, synced := a.incarnations[id], newSyncedState(store)
	if p.alive() { // or else the store has failed to open
		node.synced.check(p, store)
		node.synced = synced
	}
	return &watchedStore{Store: store, auditor: a, process: p, synced: synced}
}

func (a *auditor) checkCluster(node, cluster string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cluster == "" {
		a.cluster = cluster
	}
	if cluster != a.cluster {
		a.violate(oneCluster, "%s appends to the log of %s, not %s", node, cluster, a.cluster)
	}
}

func (a *auditor) checkApplied(node string, currentTerm uint64, entry *raft.Log) {
	a.mu.Lock()
	defer a.mu.Unlock()
	first, ok := a.applied[entry.Index]
	switch {
	case !ok:
		a.applied[entry.Index] = appliedEntry{term: entry.Term, committedBy: currentTerm}
		a.lastApplied = max(a.lastApplied, entry.Index)
	case first.term != entry.Term:
		a.violate(oneLog, "%s applies an entry %d of term %d, after one of term %d was applied", node, entry.Index, entry.Term, first.term)
	}
}

// checkAppended is Raft's leader completeness: no leader after the commit makes another entry at that
// index. A leader from before the commit may have, even in a later term than the committed entry's.
func (a *auditor) checkAppended(node string, entry *raft.Log) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if first, ok := a.applied[entry.Index]; ok && entry.Term > first.committedBy {
		a.violate(oneLog, "%s appends an entry %d of term %d, after another was applied in term %d", node, entry.Index, entry.Term, first.committedBy)
	}
}

func (a *auditor) checkVoters(configuration raft.Configuration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, server := range configuration.Servers {
		node := a.incarnations[server.ID]
		if server.Suffrage != raft.Voter || node == nil || node.votes {
			continue
		}
		node.votes = true
		if node.owes > 0 {
			a.tally.addEffect(newVoter)
		}
		if !node.disk.HasSynced(node.owes) {
			a.violate(votesWhenReady, "%s gets a vote without entry %d", server.ID, node.owes)
		}
	}
}

func (a *auditor) noteTerm(term uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if term > a.term {
		a.term = term
		a.tally.addEffect(newTerm)
	}
}

// A watchedStore reports to the auditor, for as long as its process is alive.
type watchedStore struct {
	*simdisk.Store
	auditor   *auditor
	process   *process
	synced    *syncedState
	appending atomic.Uint64 // the first index of the append that is under way, or 0
}

func (s *watchedStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *watchedStore) StoreLogs(entries []*raft.Log) error {
	s.appending.Store(entries[0].Index)
	s.synced.beginAppend(entries)
	err := s.Store.StoreLogs(entries)
	s.appending.Store(0)
	if !s.process.alive() {
		return err
	}
	s.synced.endAppend(entries)
	s.auditor.checkCluster(s.process.name, s.Identity().Cluster)
	for _, entry := range entries {
		s.auditor.checkAppended(s.process.name, entry)
		if entry.Type == raft.LogConfiguration {
			s.auditor.checkVoters(raft.DecodeConfiguration(entry.Data))
		}
	}
	return err
}

// SetUint64 stores the current term, or that of a vote.
func (s *watchedStore) SetUint64(key []byte, term uint64) error {
	if index := s.appending.Load(); index != 0 && s.process.alive() {
		s.auditor.violate(termAfterSync, "%s stores term %d with entry %d unsynced", s.process.name, term, index)
	}
	s.auditor.noteTerm(term)
	err := s.Store.SetUint64(key, term)
	if s.process.alive() {
		s.synced.setTerm(s.Term())
	}
	return err
}

// DeleteRange drops a tail that conflicts with the leader's log.
func (s *watchedStore) DeleteRange(from, to uint64) error {
	journaled := s.IsJournaled(to)
	s.synced.forget(from)
	err := s.Store.DeleteRange(from, to)
	if !s.process.alive() {
		return err
	}
	s.synced.endTruncation(to)
	s.process.truncated.Send()
	if journaled {
		s.auditor.tally.addEffect(journalConflict)
	}
	return err
}

// Reconcile may drop the whole log.
func (s *watchedStore) Reconcile() {
	s.Store.Reconcile()
	if last, _ := s.LastIndex(); s.process.alive() {
		s.synced.forget(last + 1)
	}
}

func (s *watchedStore) EndApply(index uint64) (cleared bool) {
	var entry raft.Log
	if s.GetLog(index, &entry) == nil && s.process.alive() {
		s.auditor.checkApplied(s.process.name, s.Term(), &entry)
	}
	return s.Store.EndApply(index)
}
