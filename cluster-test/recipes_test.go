package clustertest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A recipe is something that users build from several commands, and an invariant that
// it must keep under faults. One value serves one round, with keys of its own.
type recipe interface {
	roles() []role
	// lastRead is read as one transaction, once the clients have stopped.
	lastRead() []string
	// check compares the replies to lastRead with what the clients saw.
	check(replies []reply.Value) error
	keys() []string
}

// newRecipes returns those that the cluster's version allows.
func (tr *trial) newRecipes(round string) []recipe {
	recipes := []recipe{newBank(round), newQueue(round), newFeed(round)}
	if tr.cluster.Leader().Info().Int("raft_cluster_version") >= int64(versions.Leases) {
		for _, w := range tr.shared.Round(round + ":") {
			recipes = append(recipes, &sharedRecipe{workload: w, total: tr.feats})
		}
	}
	return recipes
}

func rolesOf(recipes []recipe) (roles []role) {
	for _, r := range recipes {
		roles = append(roles, r.roles()...)
	}
	return roles
}

// A role is what one client of each node does, over and over.
type role struct {
	name string
	step func(c *caller) (history.Outcome, error)
}

// Besides those of history, a step has these outcomes. In each it changed nothing.
const (
	conflict history.Outcome = "conflict" // a watch broke, or a renewal came too late
	timedOut history.Outcome = "timed-out"
	unsent                   = promises.Unsent
)

func (r role) play(ctx context.Context, c *caller, scores *scoreboard) error {
	defer c.hangUp()
	for ctx.Err() == nil {
		outcome, err := r.step(c)
		if err != nil {
			return fmt.Errorf("%s on %s: %w", r.name, c.node, err)
		}
		scores.add(r.name, c.node, outcome)
		longestPause := 30
		if c.conn == nil || c.movedTo != "" && outcome != history.Done {
			longestPause = 200 // the node is down or lacks the slot, and asking it only costs CPU
		}
		time.Sleep(time.Duration(1+c.random.IntN(longestPause)) * time.Millisecond)
	}
	return nil
}

// A scoreboard counts the outcomes of each role.
type scoreboard struct {
	mu     sync.Mutex
	counts map[string]map[history.Outcome]int
	// successes counts the Done outcomes again, by node.
	successes map[roleOnNode]int
}

type roleOnNode struct {
	role string
	node *harness.Node
}

func newScoreboard() *scoreboard {
	return &scoreboard{counts: map[string]map[history.Outcome]int{}, successes: map[roleOnNode]int{}}
}

func (s *scoreboard) add(role string, n *harness.Node, outcome history.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts[role] == nil {
		s.counts[role] = map[history.Outcome]int{}
	}
	s.counts[role][outcome]++
	if outcome == history.Done {
		s.successes[roleOnNode{role, n}]++
	}
}

func (s *scoreboard) count(role string, outcome history.Outcome) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[role][outcome]
}

// successesByNode returns a copy of the counts so far.
func (s *scoreboard) successesByNode() map[roleOnNode]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.successes)
}

func (s *scoreboard) lines() (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, role := range slices.Sorted(maps.Keys(s.counts)) {
		lines = append(lines, role+": "+tally(s.counts[role]))
	}
	return lines
}

// A journal holds what became of writes that each leave a unique text in a list.
type journal map[string]history.Outcome

// missing returns the acknowledged texts that were not found. It fails if one was found
// twice, or found although it cannot have been written.
func (j journal) missing(found []string) (missing []string, err error) {
	seen := map[string]bool{}
	for _, text := range found {
		if seen[text] {
			return nil, fmt.Errorf("%q occurs twice", text)
		}
		if outcome := j[text]; outcome != history.Done && !inDoubt(outcome) {
			return nil, fmt.Errorf("%q occurs, although the outcome of its write was %q", text, outcome)
		}
		seen[text] = true
	}
	for text, outcome := range j {
		if outcome == history.Done && !seen[text] {
			missing = append(missing, text)
		}
	}
	return missing, nil
}

func texts(list reply.Value) []string {
	items := make([]string, len(list.Items))
	for i, item := range list.Items {
		items[i] = item.Text
	}
	return items
}
