package simulation

import (
	"fmt"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

// A workload is clients that share some keys for one round, and the check of what they saw.
type workload interface {
	// newClients returns a step for each client that one machine is to have. A client repeats its step.
	newClients() []func(*client)
	// readAll shows what became of the writes that are in doubt. It has a client on each member,
	// and is called again if it fails.
	readAll(readers []*client) error
	// check judges the history. It may leave evidence in dir.
	check(dir string) error
}

func (r *run) newWorkloads(round int) []workload {
	prefix := fmt.Sprint(round, ":")
	workloads := []workload{newRegisters(prefix), newQueue(prefix), newBank(prefix)}
	for _, w := range r.shared.Round(prefix) {
		workloads = append(workloads, &sharedWorkload{Workload: w, tally: r.cluster.tally})
	}
	return workloads
}

// deleteSharedKeys keeps the state small, as a larger one would make snapshots rarer.
func (r *run) deleteSharedKeys(workloads []workload) {
	del := []string{"DEL"}
	for _, w := range workloads {
		if shared, ok := w.(*sharedWorkload); ok {
			del = append(del, shared.Keys()...)
		}
	}
	if len(del) > 1 {
		_, _ = r.cluster.readers()[0].read(del...) // should it fail, they stay
	}
}

// writes has the outcome of each write of a unique value, by that value.
type writes map[string]history.Outcome

// missing returns the acknowledged values that were not found. It fails on a value that was found
// twice, or that must not have been written.
func (w writes) missing(found []string) (missing []string, err error) {
	seen := map[string]bool{}
	for _, value := range found {
		if outcome, sent := w[value]; !sent || outcome == history.Refused {
			return nil, fmt.Errorf("%s was never sent, or was said not to have been written", value)
		}
		if seen[value] {
			return nil, fmt.Errorf("%s comes twice", value)
		}
		seen[value] = true
	}
	for value, outcome := range w {
		if outcome == history.Done && !seen[value] {
			missing = append(missing, value)
		}
	}
	return missing, nil
}
