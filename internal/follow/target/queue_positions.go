package target

import (
	"maps"

	"github.com/tenuredb/tenure/fsm/command"
)

// Shards get their writes independently, so each is at a position of its own when a link breaks or a run ends. The next
// link continues from the earliest. A queue therefore drops the part of a stream that it, or its shard, has had.

// hasHad reports whether a source's stream has been given up to a position. The caller holds the lock.
func (q *queue) hasHad(source string, position Position) bool {
	given, known := q.given[source]
	return known && position.ID != "" && position.Offset <= given.Offset
}

// inherit notes the positions that the shard has from an earlier run.
func (q *queue) inherit(positions map[string]Position) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.Copy(q.given, positions)
}

// resume notes that a master has agreed to continue from the position asked, and that its stream is now at start. It
// reports false if the queue has had more than was asked for, under another replication ID: the master may lack those writes.
func (q *queue) resume(source string, asked, start Position) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch given := q.given[source]; {
	case given.ID == asked.ID && given.Offset == asked.Offset: // the master has vouched for just what the queue has had
		q.advance(source, start)
	case given.ID == start.ID: // the queue is further on in the same stream
		q.advance(source, given)
	default:
		return false
	}
	return true
}

// pass notes that a source's stream has no further write up to a position.
func (q *queue) pass(source string, position Position) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.hasHad(source, position) {
		q.advance(source, position)
	}
}

func (q *queue) advance(source string, position Position) {
	q.given[source] = position
	if position.DB < command.Databases { // a PUBLISH may have selected one that the cluster cannot store
		q.bare[source] = position
	}
	if i := q.newest(source); i >= 0 {
		q.batches[i].passed = position.Offset
		return
	}
	q.applied[source] = position.Offset
	q.wake()
}

// appliedOffset returns that up to which a source's writes have been applied. There is none until its copy is whole.
func (q *queue) appliedOffset(source string) (offset int64, whole bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	offset, whole = q.applied[source]
	return offset, whole
}

func (q *queue) forgetPositions() {
	q.mu.Lock()
	defer q.mu.Unlock()
	clear(q.given)
	clear(q.bare)
	clear(q.applied)
}
