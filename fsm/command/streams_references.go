package command

import (
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// A referenceRule says what the removal of an entry has to do with the groups that refer to it. The zero value, for
// a command that names none, acts as KEEPREF.
type referenceRule string

const (
	keepReferences   referenceRule = "KEEPREF" // the entry stays pending wherever it is
	deleteReferences referenceRule = "DELREF"  // it is no longer pending anywhere
	onlyAcknowledged referenceRule = "ACKED"   // it is removed only if every group has read and acknowledged it
)

// take reads an option if it is a rule, and the first one.
func (r *referenceRule) take(arg string) bool {
	rule := referenceRule(Keyword(arg))
	if *r != "" || rule != keepReferences && !rule.visitsGroups() {
		return false
	}
	*r = rule
	return true
}

func (r referenceRule) visitsGroups() bool { return r == deleteReferences || r == onlyAcknowledged }

// references yields each group with those of the IDs, which are sorted, that are pending in it. For each group it goes
// through the IDs or through the pending entries, whichever are fewer. So its work is bounded by the size of the
// stream, however many IDs and groups there are.
func (tx *Tx) references(s keyspace.Stream, ids []streamID) iter.Seq2[keyspace.Group, []streamID] {
	return func(yield func(keyspace.Group, []streamID) bool) {
		if len(ids) == 0 {
			return
		}
		for g := range s.Groups() {
			if !yield(g, tx.pendingAmong(g, ids)) {
				return
			}
		}
	}
}

func (tx *Tx) pendingAmong(g keyspace.Group, ids []streamID) (pending []streamID) {
	first, last := ids[0], ids[len(ids)-1]
	between := g.CountPendingBefore(last) - g.CountPendingBefore(first)
	if between >= len(ids) {
		tx.Spend(keyspace.SeekWork.Times(len(ids)))
		for _, id := range ids {
			if _, ok := g.Pending(id); ok {
				pending = append(pending, id)
			}
		}
		return pending
	}
	for p := range g.PendingFrom(first) {
		if last.Before(p.ID) {
			break
		}
		if _, ok := slices.BinarySearchFunc(ids, p.ID, streamID.Compare); ok {
			pending = append(pending, p.ID)
		}
	}
	return pending
}

// releaseEverywhere removes the IDs, which are sorted, from the pending entries of every group.
func (tx *Tx) releaseEverywhere(s keyspace.Stream, ids []streamID) {
	for g, pending := range tx.references(s, ids) {
		for _, id := range pending {
			g.Release(id)
		}
	}
}

// pendingAnywhere returns the set of those IDs, which are sorted, that are pending in any group.
func (tx *Tx) pendingAnywhere(s keyspace.Stream, ids []streamID) map[streamID]bool {
	found := map[streamID]bool{}
	for _, pending := range tx.references(s, ids) {
		tx.Spend(keyspace.SeekWork.Times(len(pending)))
		for _, id := range pending {
			found[id] = true
		}
	}
	return found
}

// readByAll returns the ID up to which every group has been handed the entries.
func readByAll(s keyspace.Stream) streamID {
	lowest := keyspace.MaxStreamID()
	for g := range s.Groups() {
		if delivered := g.Cursor().Delivered; delivered.Before(lowest) {
			lowest = delivered
		}
	}
	return lowest
}

// oldestIDs returns the IDs of up to count entries, from first to last.
func oldestIDs(s keyspace.Stream, first, last streamID, count int) (ids []streamID) {
	for e := range s.Walk(first, keyspace.Tail) {
		if len(ids) == count || last.Before(e.ID) {
			break
		}
		ids = append(ids, e.ID)
	}
	return ids
}

// oldestAcknowledged returns the IDs of up to count entries, none above last, that every group has read and
// acknowledged. It examines the entries in runs that double in length, so it visits each group only a few times.
func (tx *Tx) oldestAcknowledged(s keyspace.Stream, last streamID, count int) (ids []streamID) {
	if read := readByAll(s); read.Before(last) {
		last = read
	}
	for from, more, length := (streamID{}), true, count; more && len(ids) < count; length *= 2 {
		run := oldestIDs(s, from, last, length)
		if len(run) == 0 {
			break
		}
		from, more = run[len(run)-1].Next()
		pending := tx.pendingAnywhere(s, run)
		ids = append(ids, slices.DeleteFunc(run, func(id streamID) bool { return pending[id] })...)
	}
	return ids[:min(len(ids), count)]
}
