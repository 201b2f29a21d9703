package simulation

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// largeJobBytes makes an entry so large that Raft is given only a stub of it.
const largeJobBytes = 64 << 10

// A queue is the workload of blocked clients: unique jobs go in by RPUSH, and come out by BLPOP.
// No job may be delivered twice, and only a BLPOP whose outcome is in doubt may lose one.
type queue struct {
	key string

	mu          sync.Mutex
	pushes      writes // by job
	delivered   []string
	popsInDoubt int
	waiting     []string // at the end
}

func newQueue(prefix string) *queue {
	return &queue{key: prefix + "queue", pushes: writes{}}
}

// newClients returns one that pops more often than it pushes, so that it is mostly blocked.
func (q *queue) newClients() []func(*client) {
	return []func(*client){func(c *client) { pick(c.random, q.push, q.push, q.pop, q.pop, q.pop)(c) }}
}

func (q *queue) push(c *client) {
	job := fmt.Sprint("job", c.random.Uint64())
	padding := ""
	if c.random.IntN(40) == 0 {
		padding = strings.Repeat(" ", largeJobBytes)
	}
	a := c.pipeline([]string{"RPUSH", q.key, job + padding})[0]
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pushes[job] = a.outcome
}

func (q *queue) pop(c *client) {
	// The short timeout races with pushes, and the long one spans elections.
	a := c.block("BLPOP", q.key, pick(c.random, "0.01", "0.3"))
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case a.outcome == history.Uncertain || a.outcome == history.Lost:
		q.popsInDoubt++
	case a.outcome == history.Done && a.reply.Kind == reply.KindError:
		c.violate(legalHistory, "BLPOP: %s", a.reply.Text)
	case len(a.reply.Items) == 2:
		q.delivered = append(q.delivered, strings.TrimSpace(a.reply.Items[1].Text))
	}
}

func (q *queue) readAll(readers []*client) error {
	jobs, err := readers[0].read("LRANGE", q.key, "0", "-1")
	for _, job := range jobs.Items {
		q.waiting = append(q.waiting, strings.TrimSpace(job.Text))
	}
	return err
}

func (q *queue) check(string) error {
	lost, err := q.pushes.missing(slices.Concat(q.delivered, q.waiting))
	if err != nil {
		return fmt.Errorf("among the jobs delivered and waiting, %w", err)
	}
	if len(lost) > q.popsInDoubt {
		return fmt.Errorf("the queue lost %q, but only %d BLPOPs are in doubt", lost, q.popsInDoubt)
	}
	return nil
}
