package clustertest

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A queue carries unique jobs. It has twice as many consumers as producers, so they mostly
// wait. BLMOVE keeps a copy, so only a BLPOP whose outcome is in doubt may lose a job.
type queue struct {
	waiting, taken string
	serial         atomic.Int64

	mu          sync.Mutex
	pushes      journal
	pops, moves receipts
}

// Receipts are what the consumers of one kind were told.
type receipts struct {
	jobs    []string
	inDoubt int
}

func newQueue(round string) *queue {
	return &queue{waiting: fmt.Sprint(round, ":waiting"), taken: fmt.Sprint(round, ":taken"), pushes: journal{}}
}

func (q *queue) keys() []string { return []string{q.waiting, q.taken} }

func (q *queue) roles() []role {
	return []role{
		{"queue RPUSH", q.push},
		{"queue BLPOP", q.consume("BLPOP "+q.waiting, &q.pops)},
		{"queue BLMOVE", q.consume("BLMOVE "+q.waiting+" "+q.taken+" LEFT RIGHT", &q.moves)},
	}
}

func (q *queue) push(c *caller) (history.Outcome, error) {
	job := fmt.Sprint("job", q.serial.Add(1))
	_, outcome, err := c.call([]string{"RPUSH", q.waiting, job})
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pushes[job] = outcome
	return outcome, err
}

func (q *queue) consume(command string, r *receipts) func(*caller) (history.Outcome, error) {
	return func(c *caller) (history.Outcome, error) {
		// The short timeout races with pushes, and the long one spans elections.
		v, outcome, err := c.call(resptest.Split(command + pick(c.random, " 0.01", " 0.5"))...)
		q.mu.Lock()
		defer q.mu.Unlock()
		switch {
		case inDoubt(outcome):
			r.inDoubt++
		case outcome != history.Done:
		case isNull(v):
			outcome = timedOut
		case len(v.Items) == 2:
			r.jobs = append(r.jobs, v.Items[1].Text)
		default:
			r.jobs = append(r.jobs, v.Text)
		}
		return outcome, err
	}
}

func (q *queue) lastRead() []string {
	return []string{"LRANGE " + q.waiting + " 0 -1", "LRANGE " + q.taken + " 0 -1"}
}

func (q *queue) check(replies []reply.Value) error {
	waiting, taken := texts(replies[0]), texts(replies[1])
	lost, err := q.pushes.missing(slices.Concat(q.pops.jobs, taken, waiting))
	if err != nil {
		return fmt.Errorf("among the jobs popped, moved and waiting, %w", err)
	}
	if len(lost) > q.pops.inDoubt {
		return fmt.Errorf("the jobs %q are lost, but only %d BLPOPs are in doubt", lost, q.pops.inDoubt)
	}

	copies := journal{}
	for _, job := range taken {
		copies[job] = history.Done
	}
	undelivered, err := copies.missing(q.moves.jobs)
	if err != nil {
		return fmt.Errorf("among the jobs that BLMOVE delivered, %w", err)
	}
	if len(undelivered) > q.moves.inDoubt {
		return fmt.Errorf("the jobs %q were moved for nobody, but only %d BLMOVEs are in doubt", undelivered, q.moves.inDoubt)
	}
	return nil
}
