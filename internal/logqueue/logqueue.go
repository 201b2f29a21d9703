// Package logqueue stands between a log and an output that may be slow, full or closed.
//
// A line that is only queued is lost if the process crashes, and the last lines explain a
// crash. So Write waits for its line while the output keeps up, but for no more than
// [Patience] in a second, and not at all once the output has stalled.
package logqueue

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"
)

const (
	// Limit is the most bytes that a queue holds. Lines that do not fit are dropped.
	Limit = 4 << 20
	// Patience is the longest that writes wait for the output in one second, all together.
	Patience = 50 * time.Millisecond

	// atomicWrite is the most that Linux writes to a pipe without mixing in another process's output.
	atomicWrite = 4096
)

var newline = []byte{'\n'}

// A Queue is an [io.Writer] of whole lines that never fails. Its goroutine runs only while lines wait.
type Queue struct {
	out  io.Writer
	torn bool // the output ends within a line. Only drain uses it

	mu         sync.Mutex
	waiting    []byte
	held       int           // bytes that wait, or are being written
	drained    chan struct{} // nil unless drain runs, which closes it
	patience   time.Duration // what is left of it
	renewed    time.Time     // when patience was last whole
	dropped    uint64
	unreported uint64
	report     func(out io.Writer, lines uint64)
}

// New returns an empty queue.
func New(out io.Writer) *Queue { return &Queue{out: out} }

// ReportDrops sets what writes a line about dropped ones, when the output flows again.
func (q *Queue) ReportDrops(report func(out io.Writer, lines uint64)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.report = report
}

// Dropped counts the lines that did not fit, or that the output refused.
func (q *Queue) Dropped() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

func (q *Queue) Write(lines []byte) (int, error) {
	drained, patience := q.add(lines)
	if patience > 0 {
		began := time.Now()
		select {
		case <-drained:
		case <-time.After(patience):
		}
		q.mu.Lock()
		q.patience -= time.Since(began)
		q.mu.Unlock()
	}
	return len(lines), nil
}

// Flush waits until the queue is empty, or ctx ends.
func (q *Queue) Flush(ctx context.Context) {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-ctx.Done():
		}
	}
}

// add queues or drops lines, and says for what to wait, and how long.
func (q *Queue) add(lines []byte) (drained <-chan struct{}, patience time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.drained == nil {
		if now := time.Now(); now.Sub(q.renewed) >= time.Second {
			q.patience, q.renewed = Patience, now
		}
		q.drained = make(chan struct{})
		go q.drain()
	}
	if q.held+len(lines) > Limit {
		q.drop(countLines(lines))
		return nil, 0
	}
	q.waiting = append(q.waiting, lines...)
	q.held += len(lines)
	return q.drained, q.patience
}

// drop needs the lock.
func (q *Queue) drop(lines uint64) {
	q.dropped += lines
	q.unreported += lines
}

// drain writes until nothing waits. It holds the lock except while it writes.
func (q *Queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		batch, gap, flows := q.waiting, q.unreported, true
		q.waiting = nil
		for len(batch) > 0 {
			part := firstLines(batch)
			batch = batch[len(part):]
			lost := q.send(part)
			q.held -= len(part)
			q.drop(lost)
			flows = lost == 0
		}
		if flows && gap > 0 && q.report != nil {
			var note bytes.Buffer
			q.report(&note, gap)
			if flows = q.send(note.Bytes()) == 0; flows {
				q.unreported -= gap
			}
		}
		if len(q.waiting) == 0 && (!flows || q.unreported == 0 || q.report == nil) {
			close(q.drained)
			q.drained = nil
			return
		}
	}
}

// send gives up the lock to write lines, and counts those that the output refused.
func (q *Queue) send(lines []byte) (lost uint64) {
	q.mu.Unlock()
	defer q.mu.Lock()
	if q.torn {
		if _, err := q.out.Write(newline); err != nil {
			return countLines(lines)
		}
	}
	n, _ := q.out.Write(lines) // n tells of a failure, and there is nowhere to say more
	q.torn = n > 0 && n < len(lines) && lines[n-1] != '\n'
	return countLines(lines[n:])
}

// firstLines returns the whole lines that fit in an atomic write, or else the first line.
func firstLines(text []byte) []byte {
	end := bytes.LastIndexByte(text[:min(len(text), atomicWrite)], '\n')
	if end < 0 {
		end = bytes.IndexByte(text, '\n')
	}
	if end < 0 {
		return text
	}
	return text[:end+1]
}

func countLines(text []byte) uint64 { return uint64(bytes.Count(text, newline)) }
