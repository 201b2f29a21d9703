package replicas

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// pieceMemory is about what a piece takes beside its bytes.
	pieceMemory = 96
	// noEntry is the index of a piece that the link itself has made.
	noEntry = math.MaxUint64
)

// A piece is a part of the stream: the effects of one log entry, or a command such as PING.
type piece struct {
	index uint64
	bytes []byte // shared with other queues
	err   error  // if not nil, why the stream cannot go on
}

func (p piece) memory() int64 { return int64(cap(p.bytes) + pieceMemory) }

// A queue holds the part of one replica's stream that has yet to be sent. It is safe for concurrent use.
type queue struct {
	arrived notify.Signal
	memory  atomic.Int64 // of the pieces that have been added, and not released
	offset  atomic.Int64 // the length of the stream so far

	mu     sync.Mutex
	after  uint64 // the index of the last entry that the snapshot includes
	pieces []piece
}

// add appends a piece, unless the snapshot includes it. It returns the offset at which the piece begins.
func (q *queue) add(p piece) (offset int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	offset = q.offset.Load()
	if p.index > q.after {
		q.pieces = append(q.pieces, p)
		q.memory.Add(p.memory())
		q.offset.Add(int64(len(p.bytes)))
		q.arrived.Send()
	}
	return offset
}

// beginAfter makes the stream begin after the entry at index. That entry may have been added already, along
// with later ones, or may still be on its way.
func (q *queue) beginAfter(index uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.after = index
	q.pieces = slices.DeleteFunc(q.pieces, func(p piece) bool {
		if p.index <= index {
			q.release(p)
			q.offset.Add(-int64(len(p.bytes)))
		}
		return p.index <= index
	})
}

// take removes all pieces. Each counts toward the queue's memory until it is released.
func (q *queue) take() (pieces []piece) {
	q.mu.Lock()
	defer q.mu.Unlock()
	pieces, q.pieces = q.pieces, nil
	return pieces
}

func (q *queue) release(p piece) { q.memory.Add(-p.memory()) }
