package clustertest

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
)

var seed = flag.Uint64("seed", 0, "the seed of the randomised tests; by default, a new one")

const (
	clientsPerNode = 3
	// keptRounds is how long a round's keys stay, for digests and snapshots to cover.
	keptRounds = 50
)

// A trial runs rounds of client load on one cluster, and checks what the clients saw. Each round has
// fresh keys and is checked by itself, so a long run needs no more memory or search than a short one.
type trial struct {
	t       *testing.T
	cluster *harness.Cluster
	// nodes all get clients, even those that are not members at the moment.
	nodes []*harness.Node
	// shards is nil unless the nodes are those of several.
	shards    harness.Shards
	random    *rand.Rand
	clusterID string
	shared    promises.Run
	roles     []role // of the present round

	rounds   int
	outcomes map[history.Outcome]int
	scores   *scoreboard
	feats    promises.Counts
}

// chooseSeed returns the value of -seed or else a random seed, and logs it.
func chooseSeed(t *testing.T) uint64 {
	t.Helper()
	chosen := cmp.Or(*seed, rand.Uint64())
	t.Logf("-seed %d", chosen)
	return chosen
}

// newTrial takes a cluster that is running. The trial logs its counts when the test ends.
func newTrial(t *testing.T, c *harness.Cluster, nodes []*harness.Node, seed uint64) *trial {
	t.Helper()
	tr := &trial{
		t: t, cluster: c, nodes: nodes, random: rand.New(rand.NewPCG(seed, 0)), clusterID: c.Leader().Info()["raft_cluster_id"],
		outcomes: map[history.Outcome]int{}, scores: newScoreboard(), feats: promises.Counts{},
	}
	if harness.Race() { // under which one write can take 100 ms
		tr.shared.LongLease = 600 * time.Millisecond
	}
	began := time.Now()
	t.Cleanup(func() {
		t.Logf("%d rounds in %v", tr.rounds, time.Since(began).Round(time.Second))
		t.Logf("operations: %s", tally(tr.outcomes))
		for _, line := range tr.scores.lines() {
			t.Log(line)
		}
		t.Logf("feats: %s", tally(tr.feats))
	})
	return tr
}

// round calls disturb while clients run on every node, and then checks the clients' history, the
// recipes and the digests. Disturb must leave the cluster healthy, and returns notes on what it did.
func (tr *trial) round(disturb func() []history.Note) {
	number := tr.rounds
	c, keys, recipes := tr.cluster, newKeySet(fmt.Sprint(number)), tr.newRecipes(fmt.Sprint(number))
	var clients []*client
	for _, n := range tr.nodes {
		for i := range clientsPerNode {
			clients = append(clients, &client{caller: tr.newCaller(n), keys: keys, readOnly: i == 0})
		}
	}
	notes := tr.underLoad(clients, recipes, disturb)

	// The last reads show what became of the uncertain writes, on every node.
	for _, n := range c.Nodes {
		reader := &client{caller: caller{node: n}, keys: keys}
		c.WaitFor("the last reads", reader.readAll)
		clients = append(clients, reader)
		for _, r := range recipes {
			if err := tr.checkRecipe(r, n); err != nil {
				tr.t.Fatalf("round %d, as read on %s: %v", number, n, err)
			}
		}
	}
	tr.checkHistory(clients, notes)
	c.WaitEqualDigests()

	// The recipes' lists go at once: a larger state would make snapshots rarer.
	del := []string{"DEL"}
	for _, r := range recipes {
		del = append(del, r.keys()...)
	}
	if number >= keptRounds {
		for _, item := range newKeySet(fmt.Sprint(number - keptRounds)).all() {
			del = append(del, item.Key)
		}
	}
	c.Leader().Do(strings.Join(del, " ")) // should it fail, a few keys stay
	tr.rounds++
}

func (tr *trial) checkHistory(clients []*client, notes []history.Note) {
	histories := make([]history.Client, len(clients))
	for i, client := range clients {
		histories[i] = client.records
		for _, r := range client.records {
			tr.outcomes[r.Outcome]++
		}
	}
	if err := history.Check(histories, notes, filepath.Join(tr.cluster.Dir, "history.html")); err != nil {
		tr.t.Fatalf("round %d: %v", tr.rounds, err)
	}
}

func (tr *trial) newCaller(n *harness.Node) caller {
	return caller{node: n, random: rand.New(rand.NewPCG(tr.random.Uint64(), 0)), shards: tr.shards}
}

func (tr *trial) underLoad(clients []*client, recipes []recipe, disturb func() []history.Note) []history.Note {
	ctx, stop := context.WithCancel(tr.t.Context())
	running, ctx := errgroup.WithContext(ctx)
	for _, client := range clients {
		running.Go(func() error { return client.run(ctx) })
	}
	for _, n := range tr.nodes {
		if tr.shards == nil {
			running.Go(func() error { return tr.watchClusterID(ctx, n) })
		}
	}
	tr.roles = rolesOf(recipes)
	for _, r := range tr.roles {
		for _, n := range tr.nodes {
			c := tr.newCaller(n)
			running.Go(func() error { return r.play(ctx, &c, tr.scores) })
		}
	}
	defer func() {
		stop()
		if err := running.Wait(); err != nil {
			tr.t.Fatal(err)
		}
	}()
	time.Sleep(100 * time.Millisecond) // so that the first fault finds data, and writes in flight
	notes := disturb()
	tr.waitProgress(ctx, tr.roles)
	return notes
}

// watchClusterID fails if the node is ever in another cluster than the first, which could serve beside it.
func (tr *trial) watchClusterID(ctx context.Context, n *harness.Node) error {
	watcher := caller{node: n}
	defer watcher.hangUp()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		v, _, _ := watcher.call([]string{"INFO", "raft"}) // a node that is down or paused has no answer
		id := harness.ParseInfo(v.Text)["raft_cluster_id"]
		if id != "" && id != tr.clusterID {
			return fmt.Errorf("there are two clusters: %s is in %s, not %s", n, id, tr.clusterID)
		}
	}
	return nil
}

// waitProgress waits until every role has succeeded once more, or a client has failed.
// A recipe that did nothing would pass its check.
func (tr *trial) waitProgress(ctx context.Context, roles []role) {
	before := make([]int, len(roles))
	for i, r := range roles {
		before[i] = tr.scores.count(r.name, history.Done)
	}
	tr.cluster.WaitFor("progress after healing", func() error {
		for i, r := range roles {
			if ctx.Err() == nil && tr.scores.count(r.name, history.Done) == before[i] {
				return fmt.Errorf("%s has made none", r.name)
			}
		}
		return nil
	})
}

func (tr *trial) checkRecipe(r recipe, n *harness.Node) error {
	reader := caller{node: n}
	defer reader.hangUp()
	var failure error
	tr.cluster.WaitFor("a recipe's last read", func() error {
		v, outcome, err := reader.call(atomically(r.lastRead()...)...)
		switch {
		case err != nil:
			failure = err
		case outcome != history.Done:
			return fmt.Errorf("on %s it is %s", n, outcome)
		default:
			failure = r.check(v.Items)
		}
		return nil
	})
	return failure
}

// tally writes counts as "total (name count, name count)".
func tally[K ~string](counts map[K]int) string {
	var parts []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
		total += counts[name]
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(parts, ", "))
}
