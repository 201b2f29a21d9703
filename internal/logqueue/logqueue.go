// Package logqueue buffers log lines, so that an output that is slow, full or closed cannot hold up the
// goroutines that log.
//
// A line that is still in the queue is lost if the process crashes, and the last lines are the ones that
// explain a crash. So Write does wait for its line to be written, as long as the output keeps up. All
// the writes together wait at most [MaxWait] in a second, and none waits once the output has stalled.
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
	// MaxWait is the total time that writes may wait for the output in one second.
	MaxWait = 50 * time.Millisecond

	// atomicWrite is the most bytes that Linux writes to a pipe without mixing in another process's output.
	atomicWrite = 4096
)

var newline = []byte{'\n'}

// A Queue is an [io.Writer] that never fails. Each write must consist of whole lines. The queue has a
// goroutine, drain, only while there are lines to write.
type Queue struct {
	out     io.Writer
	midLine bool // a failed write has left the output in the middle of a line; only drain uses this

	mu      sync.Mutex
	waiting []byte
	held    int           // the bytes that are waiting or being written
	drained chan struct{} // nil unless drain is running; drain closes it

	budget  time.Duration // what is left of MaxWait
	renewed time.Time     // when the budget was last reset

	dropped    uint64 // lines, ever
	unreported uint64 // dropped lines that report has not yet told of
	report     func(out io.Writer, lines uint64)
}

// New returns an empty queue.
func New(out io.Writer) *Queue { return &Queue{out: out} }

// ReportDrops sets a function that writes a notice of dropped lines. The queue calls it once the output
// accepts lines again.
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

// Write queues lines, or drops them if the queue is full.
func (q *Queue) Write(lines []byte) (int, error) {
	drained, budget := q.add(lines)
	if budget > 0 {
		began := time.Now()
		select {
		case <-drained:
		case <-time.After(budget):
		}
		q.mu.Lock()
		q.budget -= time.Since(began)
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

// add queues or drops lines. It returns a channel that is closed when the queue is empty, and how long
// the caller may wait for that.
func (q *Queue) add(lines []byte) (drained <-chan struct{}, budget time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.drained == nil {
		// The budget is renewed only when the queue is empty, so never while the output is stalled.
		if time.Since(q.renewed) >= time.Second {
			q.budget = MaxWait
			q.renewed = time.Now()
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
	return q.drained, q.budget
}

// drop counts lines as dropped. The caller must hold the lock.
func (q *Queue) drop(lines uint64) {
	q.dropped += lines
	q.unreported += lines
}

// drain writes until the queue is empty. It holds the lock, except during each write to the output.
func (q *Queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		droppedBefore := q.unreported
		accepting := q.sendWaiting()
		if accepting && droppedBefore > 0 && q.report != nil {
			accepting = q.sendReport(droppedBefore)
		}
		reportDue := accepting && q.unreported > 0 && q.report != nil
		if len(q.waiting) == 0 && !reportDue {
			close(q.drained)
			q.drained = nil
			return
		}
	}
}

// sendWaiting writes the lines that are waiting. It reports false if the output refused the last of them.
func (q *Queue) sendWaiting() (accepting bool) {
	batch := q.waiting
	q.waiting = nil
	var lost uint64
	for len(batch) > 0 {
		part := firstLines(batch)
		batch = batch[len(part):]
		lost = q.send(part)
		q.held -= len(part)
		q.drop(lost)
	}
	return lost == 0
}

// sendReport writes a notice that lines were dropped, and reports whether the output accepted it.
func (q *Queue) sendReport(lines uint64) (accepted bool) {
	var notice bytes.Buffer
	q.report(&notice, lines)
	if q.send(notice.Bytes()) > 0 {
		return false
	}
	q.unreported -= lines
	return true
}

// send writes lines, and returns how many of them the output refused. The caller must hold the lock,
// which send releases during the write.
func (q *Queue) send(lines []byte) (lost uint64) {
	q.mu.Unlock()
	defer q.mu.Lock()
	if q.midLine {
		if _, err := q.out.Write(newline); err != nil {
			return countLines(lines)
		}
	}
	n, _ := q.out.Write(lines) // n shows a failure, and there is nowhere to report the error
	q.midLine = n > 0 && n < len(lines) && lines[n-1] != '\n'
	return countLines(lines[n:])
}

// firstLines returns as many whole lines as fit in an atomic write, but at least one line.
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
