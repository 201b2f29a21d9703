package clustertest

import (
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A sharedRecipe is one of the workloads that the simulation runs too: locks, ONCE or sessions.
type sharedRecipe struct {
	workload promises.Workload
	total    promises.Counts
	counted  bool // its check runs once for each node
}

func (r *sharedRecipe) keys() []string     { return r.workload.Keys() }
func (r *sharedRecipe) lastRead() []string { return r.workload.LastRead() }

func (r *sharedRecipe) roles() (roles []role) {
	for _, shared := range r.workload.Roles() {
		roles = append(roles, role{shared.Name, func(c *caller) (history.Outcome, error) {
			return shared.Step(promises.Client{Node: c.node.Name, Random: c.random, Call: c.follow})
		}})
	}
	return roles
}

func (r *sharedRecipe) check(replies []reply.Value) error {
	counts, err := r.workload.Check(replies)
	if !r.counted {
		r.total.Add(counts)
		r.counted = true
	}
	return err
}
